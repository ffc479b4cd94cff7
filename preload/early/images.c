#include "preload/early/images.h"

#include "common/hash.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FATBIN_MAGIC UINT32_C(0xba55ed50)
#define WRAPPER_MAGIC UINT32_C(0x466243b1)

/* What nvcc embeds, and the runtime passes to the driver. */
struct wrapper {
    uint32_t magic;
    uint32_t version;
    const void *fatbin;
};

struct object {
    const char *path;
    uintptr_t bias;
    const ElfW(Phdr) * segments;
    size_t segment_count;
};

static struct object object_of(const struct dl_phdr_info *info) {
    return (struct object){info->dlpi_name, info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum};
}

static size_t round_up(size_t bytes, size_t unit) {
    return (bytes + unit - 1) / unit * unit;
}

static bool read_build_id(struct object object, const ElfW(Phdr) * segment, char *id) {
    const unsigned char *notes = (const unsigned char *)(object.bias + segment->p_vaddr);
    size_t unit = segment->p_align == 8 ? 8 : 4;
    ElfW(Nhdr) note;
    for (size_t at = 0; at + sizeof note <= segment->p_filesz;) {
        memcpy(&note, notes + at, sizeof note);
        size_t content = round_up(at + sizeof note + note.n_namesz, unit);
        if (content + note.n_descsz > segment->p_filesz)
            break;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" && note.n_descsz &&
            memcmp(notes + at + sizeof note, "GNU", sizeof "GNU") == 0) {
            static const char digits[] = "0123456789abcdef";
            char *end = id;
            for (size_t i = 0; i < note.n_descsz && i * 2 + 2 < OBJECT_ID_BYTES; i++) {
                *end++ = digits[notes[content + i] >> 4];
                *end++ = digits[notes[content + i] & 15];
            }
            *end = '\0';
            return true;
        }
        at = round_up(content + note.n_descsz, unit);
    }
    return false;
}

/* The segment that has these bytes from the file, or NULL. */
static const ElfW(Phdr) * find_segment(struct object object, uintptr_t address, size_t bytes) {
    for (size_t i = 0; i < object.segment_count; i++) {
        const ElfW(Phdr) *each = &object.segments[i];
        uintptr_t offset = address - object.bias - each->p_vaddr;
        if (each->p_type == PT_LOAD && each->p_flags & PF_R && offset < each->p_filesz &&
            bytes <= each->p_filesz - offset)
            return each;
    }
    return NULL;
}

static void identify(struct object object, char id[OBJECT_ID_BYTES]) {
    uint64_t layout = 0;
    for (size_t i = 0; i < object.segment_count; i++) {
        const ElfW(Phdr) *each = &object.segments[i];
        if (each->p_type == PT_NOTE &&
            find_segment(object, object.bias + each->p_vaddr, each->p_filesz) &&
            read_build_id(object, each, id))
            return;
        layout = hash_number(hash_number(layout + each->p_vaddr) + each->p_filesz);
    }
    snprintf(id, OBJECT_ID_BYTES, "layout-%016llx", (unsigned long long)layout);
}

/* A wrapper is writable only as the loader has to fill its pointer in. */
static bool is_fixed_image(struct object object, uintptr_t address) {
    struct wrapper head;
    const ElfW(Phdr) *segment = find_segment(object, address, sizeof head);
    if (!segment)
        return false;
    memcpy(&head, (const void *)address, sizeof head);
    if (head.magic == WRAPPER_MAGIC) {
        address = (uintptr_t)head.fatbin;
        if (!(segment = find_segment(object, address, sizeof head)))
            return false;
        memcpy(&head, (const void *)address, sizeof head);
    }
    return !(segment->p_flags & PF_W) &&
           (head.magic == FATBIN_MAGIC || memcmp(&head, ELFMAG, SELFMAG) == 0);
}

struct search {
    uintptr_t address;
    const char *id;
    struct object found;
    char *path;
};

static int visit_for_address(struct dl_phdr_info *info, size_t size, void *argument) {
    (void)size;
    struct search *search = argument;
    search->found = object_of(info);
    return find_segment(search->found, search->address, 1) != NULL;
}

bool image_locate(const void *image, struct image_place *place, const char **file) {
    struct search search = {(uintptr_t)image};
    if (!dl_iterate_phdr(visit_for_address, &search) ||
        !is_fixed_image(search.found, search.address))
        return false;
    identify(search.found, place->object);
    place->offset = search.address - search.found.bias;
    *file = search.found.path[0] ? basename(search.found.path) : "the program";
    return true;
}

static int visit_for_id(struct dl_phdr_info *info, size_t size, void *argument) {
    (void)size;
    struct search *search = argument;
    char id[OBJECT_ID_BYTES];
    search->found = object_of(info);
    identify(search->found, id);
    if (strcmp(id, search->id) != 0)
        return 0;
    search->path = strdup(info->dlpi_name);
    return 1;
}

/* An object is listed before it is relocated. Opening it waits for that, and loads nothing. It
 * could have been unloaded meanwhile, so it is then looked for again. */
const void *image_find(const struct image_place *place) {
    struct search first = {.id = place->object};
    struct search again = first;
    bool is_kept = dl_iterate_phdr(visit_for_id, &first) && first.path &&
                   dlopen(first.path[0] ? first.path : NULL, RTLD_LAZY | RTLD_NOLOAD) &&
                   dl_iterate_phdr(visit_for_id, &again) && again.path &&
                   strcmp(first.path, again.path) == 0;
    free(first.path);
    free(again.path);
    uintptr_t address = again.found.bias + place->offset;
    return is_kept && is_fixed_image(again.found, address) ? (const void *)address : NULL;
}

static int visit_for_counts(struct dl_phdr_info *info, size_t size, void *counts) {
    (void)size;
    *(struct object_counts *)counts = (struct object_counts){info->dlpi_adds, info->dlpi_subs};
    return 1;
}

struct object_counts image_count_objects(void) {
    struct object_counts counts = {0};
    dl_iterate_phdr(visit_for_counts, &counts);
    return counts;
}
