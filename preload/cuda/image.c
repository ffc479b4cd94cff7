#include "preload/cuda/image.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FATBIN_MAGIC UINT32_C(0xba55ed50)
#define WRAPPER_MAGIC UINT32_C(0x466243b1)

struct fatbin_header {
    uint32_t magic;
    uint16_t version;
    uint16_t header_bytes;
    uint64_t content_bytes;
};

enum { ENTRY_PTX = 1, ENTRY_CUBIN = 2, ENTRIES_READ_MAX = 64, SEARCHED_BYTES = 64 << 10 };

struct fatbin_entry {
    uint16_t kind;
    uint16_t version;
    uint32_t header_bytes;
    uint64_t content_bytes;
    uint32_t compressed_bytes; /* 0 if it is not compressed */
    uint32_t unknown[2];
    uint32_t architecture;
};

/* What nvcc embeds, and the runtime passes to the driver. */
struct fatbin_wrapper {
    uint32_t magic;
    uint32_t version;
    const void *fatbin;
};

static uint32_t magic_of(const void *image) {
    uint32_t magic;
    memcpy(&magic, image, sizeof magic);
    return magic;
}

static bool is_text(const unsigned char *start) {
    for (int i = 0; i < 4; i++)
        if ((start[i] < ' ' || start[i] > '~') && (start[i] < '\t' || start[i] > '\r'))
            return false;
    return true;
}

static enum image_kind kind_of(const void *image) {
    if (magic_of(image) == FATBIN_MAGIC)
        return IMAGE_FATBIN;
    if (memcmp(image, ELFMAG, SELFMAG) == 0)
        return IMAGE_CUBIN;
    return is_text(image) ? IMAGE_PTX : IMAGE_UNKNOWN;
}

/* A cubin ends with its section headers or its program headers. */
static uint64_t cubin_bytes(const void *image) {
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_shnum == 0)
        return 0;
    uint64_t sections = header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize;
    uint64_t segments = header.e_phoff + (uint64_t)header.e_phnum * header.e_phentsize;
    return sections > segments ? sections : segments;
}

static void add_architecture(struct image_facts *facts, const char *prefix, unsigned long number) {
    char word[32];
    size_t length = (size_t)snprintf(word, sizeof word, " %s_%lu", prefix, number);
    char *list = facts->architectures;
    size_t used = strlen(list);
    for (const char *at = list; (at = strstr(at, word + 1)); at++)
        if (at[length - 1] == ' ' || at[length - 1] == '\0')
            return;
    if (number && used + length < sizeof facts->architectures)
        strcpy(list + used, used ? word : word + 1);
}

/* A cubin's symbol names, and the declarations in PTX, come first. */
static bool names_printf(const void *code, uint64_t bytes) {
    static const struct {
        const char *text;
        size_t bytes;
    } names[] = {{"\0vprintf", 9}, {"\0malloc", 8}, {") vprintf", 9}, {") malloc", 8}};
    bytes = bytes < SEARCHED_BYTES ? bytes : SEARCHED_BYTES;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (memmem(code, bytes, names[i].text, names[i].bytes))
            return true;
    return false;
}

static void read_entries(struct image_facts *facts, const unsigned char *at, uint64_t left) {
    bool searched = false; /* every entry is the same source */
    for (int i = 0; i < ENTRIES_READ_MAX && left >= sizeof(struct fatbin_entry); i++) {
        struct fatbin_entry entry;
        memcpy(&entry, at, sizeof entry);
        if (entry.header_bytes < sizeof entry || entry.header_bytes > left ||
            entry.content_bytes > left - entry.header_bytes)
            return;
        if (entry.kind == ENTRY_PTX || entry.kind == ENTRY_CUBIN)
            add_architecture(facts, entry.kind == ENTRY_PTX ? "compute" : "sm", entry.architecture);
        if (!entry.compressed_bytes && !searched) {
            facts->has_printf = names_printf(at + entry.header_bytes, entry.content_bytes);
            searched = true;
        }
        at += entry.header_bytes + entry.content_bytes;
        left -= entry.header_bytes + entry.content_bytes;
    }
}

static void read_target(struct image_facts *facts, const char *ptx) {
    const char *target = strstr(ptx, ".target sm_");
    if (target)
        add_architecture(facts, "compute", strtoul(target + strlen(".target sm_"), NULL, 10));
}

struct image_facts image_describe(const void *image) {
    if (image && magic_of(image) == WRAPPER_MAGIC) {
        struct fatbin_wrapper wrapper;
        memcpy(&wrapper, image, sizeof wrapper);
        image = wrapper.fatbin;
    }
    struct image_facts facts = {.kind = image ? kind_of(image) : IMAGE_UNKNOWN};
    if (facts.kind == IMAGE_FATBIN) {
        struct fatbin_header header;
        memcpy(&header, image, sizeof header);
        facts.bytes = header.header_bytes + header.content_bytes;
        read_entries(&facts, (const unsigned char *)image + header.header_bytes,
                     header.content_bytes);
    } else if (facts.kind == IMAGE_CUBIN) {
        facts.bytes = cubin_bytes(image);
        facts.has_printf = names_printf(image, facts.bytes);
    } else if (facts.kind == IMAGE_PTX) {
        facts.bytes = strlen(image);
        facts.has_printf = names_printf(image, facts.bytes);
        read_target(&facts, image);
    }
    return facts;
}

struct image_facts image_describe_file(const char *path) {
    struct image_facts facts = {0};
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return facts;
    facts.bytes = (uint64_t)status.st_size;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return facts;
    unsigned char start[4];
    if (read(fd, start, sizeof start) == sizeof start)
        facts.kind = kind_of(start);
    close(fd);
    return facts;
}
