/* Lays a fuzzer's bytes out as a spool. Each chunk is a 16-bit length, a byte of flags, and data.
 */
#pragma once

#include "collector/ingest/reader.h"

#include <stdlib.h>
#include <string.h>

static inline struct reader *open_input(const uint8_t *data, size_t bytes) {
    enum { CHUNKS = 3 };
    static struct spool_header *spool;
    static struct reader reader;
    if (!spool)
        spool = aligned_alloc(64, spool_file_bytes(CHUNKS));
    memset(spool, 0, offsetof(struct spool_header, chunks[CHUNKS]));
    spool->rough_ns_per_tick = 0.4;
    spool->max_trace_bytes = 1 << 30;

    for (uint32_t chunk = 0; chunk < CHUNKS && bytes >= 3; chunk++) {
        size_t length = data[0] | data[1] << 8;
        uint8_t flags = data[2];
        data += 3;
        bytes -= 3;
        length = length < bytes ? length : bytes;
        memset(spool_chunk_data(spool, chunk), 0, SPOOL_CHUNK_BYTES);
        memcpy(spool_chunk_data(spool, chunk), data, length);
        spool->chunks[chunk].used = (uint32_t)length << (flags >> 3);
        spool->chunks[chunk].sealed = flags & 1;
        data += length;
        bytes -= length;
    }
    reader_adopt(&reader, spool, CHUNKS);
    return &reader;
}
