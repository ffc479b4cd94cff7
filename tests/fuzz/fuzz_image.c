/* The shim reads no more of an image than the driver must have, to accept it: a header of 64
 * bytes, or text up to its NUL. */
#include "preload/cuda/image.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    const uint32_t wrapper_magic = 0x466243b1;
    if (bytes >= 4 && memcmp(data, &wrapper_magic, 4) == 0)
        return 0; /* its pointer would be the fuzzer's */
    char *image = calloc(1, bytes < 64 ? 64 : bytes + 1);
    memcpy(image, data, bytes);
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
