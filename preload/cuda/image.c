#include "preload/cuda/image.h"

#include <elf.h>
#include <fcntl.h>
#include <stdbool.h>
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
    } else if (facts.kind == IMAGE_CUBIN) {
        facts.bytes = cubin_bytes(image);
    } else if (facts.kind == IMAGE_PTX) {
        facts.bytes = strlen(image);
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
