/* The shim reads no more of an image than the driver must have, to accept it: as much as its header
 * declares, or text up to its NUL. */
#include "preload/cuda/image.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

static bool is_cut_short(const char *image, size_t bytes) {
    Elf64_Ehdr elf;
    uint16_t header_bytes;
    uint64_t content_bytes;
    memcpy(&elf, image, sizeof elf);
    memcpy(&header_bytes, image + 6, sizeof header_bytes);
    memcpy(&content_bytes, image + 8, sizeof content_bytes);
    if (memcmp(image, "\x50\xed\x55\xba", 4) == 0)
        return content_bytes > bytes || header_bytes + content_bytes > bytes;
    return memcmp(image, ELFMAG, SELFMAG) == 0 &&
           (elf.e_shoff + (uint64_t)elf.e_shnum * elf.e_shentsize > bytes ||
            elf.e_phoff + (uint64_t)elf.e_phnum * elf.e_phentsize > bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    const uint32_t wrapper_magic = 0x466243b1;
    if (bytes >= 4 && memcmp(data, &wrapper_magic, 4) == 0)
        return 0; /* its pointer would be the fuzzer's */
    char *image = calloc(1, bytes < 64 ? 64 : bytes + 1);
    memcpy(image, data, bytes);
    if (is_cut_short(image, bytes)) {
        free(image);
        return 0;
    }
    const struct {
        uint32_t magic;
        uint32_t version;
        const void *image;
    } wrapper = {wrapper_magic, 1, image};

    struct image_facts bare = image_describe(image);
    struct image_facts wrapped = image_describe(&wrapper);
    if (bare.kind != wrapped.kind || bare.bytes != wrapped.bytes ||
        (bare.kind == IMAGE_PTX && bare.bytes > bytes))
        abort();
    free(image);
    return 0;
}
