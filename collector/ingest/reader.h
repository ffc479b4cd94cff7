/* The collector's side of the spool. The program may have written anything into it, so every
 * offset and size is checked, on a copy. */
#pragma once

#include "schema/records.h"
#include "schema/spool.h"

#include <stdbool.h>

union record {
    struct record_head head;
    struct record_op op;
    struct record_launch launch;
    unsigned char bytes[RECORD_BYTES_MAX + 8]; /* a NUL always follows the record */
};

/* Whether a record of this type can have this size. */
bool record_size_is_valid(unsigned type, size_t bytes);

/* The record is at least as large as its type's struct. */
typedef void record_handler(void *context, uint32_t tid, const union record *record);

struct reader {
    struct spool_header *spool;
    uint32_t chunk_count;
    int fd;
    bool damaged;
    bool pids_are_foreign; /* the spool's are from another PID namespace */
    uint32_t commits;
    uint64_t newest_ticks;
    struct cursor {
        uint32_t offset;
        uint32_t end; /* of what this round may read */
        uint32_t tid;
        uint32_t generation; /* of the chunk */
        uint64_t ticks;      /* of the record at `offset` */
    } cursors[SPOOL_CHUNKS_MAX];
    uint32_t chunks_in_round; /* that the program had begun since the round before */
    bool is_prepared[SPOOL_CHUNKS_MAX];
    uint16_t heap[SPOOL_CHUNKS_MAX];
    union record record;
};

/* Returns NULL, or why the file can't be read as a spool. */
const char *reader_open(struct reader *reader, const char *path);

/* Reads a spool in memory that stays the caller's. */
void reader_adopt(struct reader *reader, struct spool_header *spool, uint32_t chunk_count);

void reader_close(struct reader *reader);

/* Hands over the published records stamped up to `until_ticks`, in time order, and returns how many
 * there were. Stops soon after `most`, but never within one call's records.
 *
 * With `until_ticks` read just before, no record comes ahead of a definition that it uses, even
 * another thread's: that was published before the record was stamped. */
size_t reader_drain(struct reader *reader, uint64_t until_ticks, size_t most,
                    record_handler *handle, void *context);

/* How many chunks are sealed and read to the end. */
uint32_t reader_count_spent(const struct reader *reader);

/* Gives those back to the program. Only once their records are safe. */
void reader_recycle(struct reader *reader);

/* Gives pages to the chunks that the program will take next, so that it need not. */
void reader_prepare_chunks(struct reader *reader);

/* After `cursors` have been restored: starts again in each chunk that was emptied since. */
void reader_resume(struct reader *reader);

/* Whether the process that writes the spool has neither ended nor called exec. */
bool reader_program_is_alive(const struct reader *reader);
