/* The reader hands over only whole records, whatever the spool holds. */
#include "tests/fuzz/spool_input.h"

static void check(void *context, uint32_t tid, const union record *record) {
    (void)context, (void)tid;
    size_t bytes = (size_t)record->head.words * 8;
    if (!record_size_is_valid(record->head.type, bytes) || record->bytes[bytes] != '\0')
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    struct reader *reader = open_input(data, bytes);
    reader_drain(reader, UINT64_MAX / 2, 3, check, NULL);
    reader_recycle(reader);
    reader_resume(reader);
    reader_drain(reader, UINT64_MAX, SIZE_MAX, check, NULL);
    return 0;
}
