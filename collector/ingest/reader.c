#include "collector/ingest/reader.h"

#include "common/peer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { PREPARED_FEWEST = 4, PREPARED_MAX = 128 };

static const uint8_t smallest_record[RECORD_TYPE_END] = {
    [RECORD_THREAD] = sizeof(struct record_head),
    [RECORD_FACT] = sizeof(struct record_text),
    [RECORD_CALL_NAME] = sizeof(struct record_text),
    [RECORD_TIMING] = sizeof(struct record_text),
    [RECORD_OBJECT] = sizeof(struct record_object),
    [RECORD_MODULE] = sizeof(struct record_module),
    [RECORD_SYMBOL] = sizeof(struct record_symbol),
    [RECORD_STREAM] = sizeof(struct record_stream),
    [RECORD_STREAM_END] = sizeof(struct record_head),
    [RECORD_DETAIL] = sizeof(struct record_detail),
    [RECORD_PHASE] = sizeof(struct record_phase),
    [RECORD_LAUNCH] = sizeof(struct record_launch),
    [RECORD_COPY] = sizeof(struct record_copy),
    [RECORD_CALL] = sizeof(struct record_call),
    [RECORD_OVERHEAD] = sizeof(struct record_overhead),
    [RECORD_DEVICE_KERNEL] = sizeof(struct record_device_kernel),
    [RECORD_DEVICE_COPY] = sizeof(struct record_device_copy),
    [RECORD_SPAN] = sizeof(struct record_span),
    [RECORD_SCRIPT_PLACE] = sizeof(struct record_script_place),
    [RECORD_BEGIN] = sizeof(struct record_interval),
    [RECORD_END] = sizeof(struct record_interval),
    [RECORD_SAMPLE] = sizeof(struct record_sample),
    [RECORD_REPEAT] = sizeof(struct record_head),
    [RECORD_DEVICE] = sizeof(struct record_device),
    [RECORD_RESOURCES] = sizeof(struct record_resources),
};

bool record_size_is_valid(unsigned type, size_t bytes) {
    return type >= RECORD_THREAD && type < RECORD_TYPE_END && bytes >= smallest_record[type] &&
           bytes <= RECORD_BYTES_MAX;
}

static const char *map_spool(struct reader *reader) {
    struct stat status;
    struct {
        char magic[8];
        uint32_t version;
        uint32_t chunk_count;
    } start;
    if (fstat(reader->fd, &status) != 0 ||
        pread(reader->fd, &start, sizeof start, 0) != sizeof start ||
        memcmp(start.magic, SPOOL_MAGIC, sizeof start.magic) != 0)
        return "it is not an accspy spool";
    if (start.version == 0 || start.version > SPOOL_VERSION)
        return "libaccspy.so and accspy are from different versions";
    if (start.chunk_count > SPOOL_CHUNKS_MAX ||
        (size_t)status.st_size < spool_file_bytes(start.chunk_count))
        return "it is damaged or cut short";

    size_t bytes = spool_file_bytes(start.chunk_count);
    void *mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, reader->fd, 0);
    if (mapping == MAP_FAILED)
        return strerror(errno);
    madvise(mapping, bytes, MADV_RANDOM);
    reader->spool = mapping;
    reader->chunk_count = start.chunk_count;
    reader->pids_are_foreign = reader->spool->pid_namespace != peer_namespace();
    return NULL;
}

const char *reader_open(struct reader *reader, const char *path) {
    memset(reader, 0, sizeof *reader);
    reader->fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (reader->fd < 0)
        return strerror(errno);
    const char *problem = map_spool(reader);
    if (problem)
        close(reader->fd);
    return problem;
}

void reader_adopt(struct reader *reader, struct spool_header *spool, uint32_t chunk_count) {
    memset(reader, 0, sizeof *reader);
    reader->spool = spool;
    reader->chunk_count = chunk_count;
    reader->fd = -1;
}

void reader_close(struct reader *reader) {
    if (reader->fd < 0)
        return;
    munmap(reader->spool, spool_file_bytes(reader->chunk_count));
    close(reader->fd);
}

bool reader_program_is_alive(const struct reader *reader) {
    if (reader->spool->lock_held && flock(reader->fd, LOCK_SH | LOCK_NB) == 0)
        return false;
    if (reader->pids_are_foreign)
        return reader->spool->lock_held;
    return peer_inspect(reader->spool->pid, NULL) != PEER_GONE;
}

/* Reads the head at the cursor. Past a bad one, the rest of what was published is unreadable. */
static inline bool read_head(struct reader *reader, uint32_t chunk, struct record_head *head) {
    struct cursor *cursor = &reader->cursors[chunk];
    if (cursor->offset >= cursor->end)
        return false;
    size_t left = cursor->end - cursor->offset;
    if (left >= sizeof *head) {
        memcpy(head, spool_chunk_data(reader->spool, chunk) + cursor->offset, sizeof *head);
        size_t bytes = (size_t)head->words * 8;
        if (record_size_is_valid(head->type, bytes) && bytes <= left)
            return true;
    }
    reader->damaged = true;
    cursor->offset = cursor->end;
    return false;
}

/* `sealed` is read first: once it is set, `used` is final. */
static bool is_spent(const struct reader *reader, uint32_t index) {
    struct spool_chunk *chunk = &reader->spool->chunks[index];
    return atomic_load_explicit(&chunk->sealed, memory_order_acquire) &&
           atomic_load_explicit(&chunk->used, memory_order_relaxed) ==
               reader->cursors[index].offset;
}

uint32_t reader_count_spent(const struct reader *reader) {
    uint32_t count = 0;
    for (uint32_t index = 0; index < reader->chunk_count; index++)
        count += is_spent(reader, index);
    return count;
}

/* We may be killed between any two of these steps. The chunk is emptied before its generation says
 * so, or its records would be read twice. */
void reader_recycle(struct reader *reader) {
    for (uint32_t index = 0; index < reader->chunk_count; index++) {
        if (!is_spent(reader, index))
            continue;
        struct spool_chunk *chunk = &reader->spool->chunks[index];
        atomic_store(&chunk->used, 0);
        uint32_t generation = atomic_fetch_add(&chunk->generation, 1) + 1;
        reader->cursors[index] = (struct cursor){.generation = generation};
        if (index >= SPOOL_CHUNKS_KEPT) {
            reader->is_prepared[index] = false;
            chunk->backed = 0;
            madvise(spool_chunk_data(reader->spool, index), SPOOL_CHUNK_BYTES, MADV_REMOVE);
        }
        atomic_store(&chunk->sealed, 0);
        spool_offer_chunk(reader->spool, index);
    }
}

/* Written in one piece, a chunk's pages cost the program a tenth of what holes do to map. It is
 * taken meanwhile, as a thread would take it. */
static void set_prepared(struct reader *reader, uint32_t index, bool prepared) {
    static char zeros[SPOOL_CHUNK_BYTES];
    uint64_t bit = UINT64_C(1) << index % 64;
    if (!(atomic_fetch_and(&reader->spool->available[index / 64], ~bit) & bit))
        return;
    bool is_unused = !reader->spool->chunks[index].backed;
    if (is_unused && prepared)
        prepared = pwrite(reader->fd, zeros, sizeof zeros, (off_t)spool_file_bytes(index)) != 0;
    else if (is_unused)
        madvise(spool_chunk_data(reader->spool, index), SPOOL_CHUNK_BYTES, MADV_REMOVE);
    reader->is_prepared[index] = prepared;
    spool_offer_chunk(reader->spool, index);
}

void reader_prepare_chunks(struct reader *reader) {
    uint32_t wanted = PREPARED_FEWEST + 2 * reader->chunks_in_round;
    wanted = wanted < PREPARED_MAX ? wanted : PREPARED_MAX;
    for (uint32_t index = 0; index < reader->chunk_count; index++) {
        if (!(atomic_load(&reader->spool->available[index / 64]) >> index % 64 & 1))
            continue;
        bool is_spare = !wanted && index >= SPOOL_CHUNKS_KEPT && reader->chunks_in_round == 0;
        if (reader->is_prepared[index] ? is_spare : wanted > 0)
            set_prepared(reader, index, wanted > 0);
        wanted -= wanted > 0;
    }
}

static void unmap_if_spare(struct reader *reader, uint32_t index) {
    if (index >= SPOOL_CHUNKS_KEPT && reader->fd >= 0)
        madvise(spool_chunk_data(reader->spool, index), SPOOL_CHUNK_BYTES, MADV_DONTNEED);
}

void reader_resume(struct reader *reader) {
    for (uint32_t index = 0; index < reader->chunk_count; index++) {
        struct spool_chunk *chunk = &reader->spool->chunks[index];
        uint32_t generation = atomic_load(&chunk->generation);
        if (reader->cursors[index].generation != generation || atomic_load(&chunk->used) == 0)
            reader->cursors[index] = (struct cursor){.generation = generation};
    }
}

/* Moves to the chunk's next record. False if this round has none there. */
static bool advance(struct reader *reader, uint32_t chunk, uint64_t until_ticks,
                    struct record_head *head) {
    struct cursor *cursor = &reader->cursors[chunk];
    while (read_head(reader, chunk, head)) {
        if (head->type != RECORD_THREAD) {
            cursor->ticks = head->ticks;
            return head->ticks <= until_ticks;
        }
        cursor->tid = head->id;
        cursor->offset += head->words * 8U;
    }
    return false;
}

static void sift_down(struct reader *reader, size_t at, size_t count) {
    uint16_t *heap = reader->heap;
    for (size_t child; (child = at * 2 + 1) < count; at = child) {
        if (child + 1 < count &&
            reader->cursors[heap[child + 1]].ticks < reader->cursors[heap[child]].ticks)
            child++;
        if (reader->cursors[heap[at]].ticks <= reader->cursors[heap[child]].ticks)
            return;
        uint16_t parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

/* A chunk whose first record has been seen is not looked at again until its turn. */
static size_t begin_round(struct reader *reader, uint64_t until_ticks) {
    size_t count = 0;
    reader->chunks_in_round = 0;
    for (uint32_t chunk = 0; chunk < reader->chunk_count; chunk++) {
        struct cursor *cursor = &reader->cursors[chunk];
        uint32_t used =
            atomic_load_explicit(&reader->spool->chunks[chunk].used, memory_order_acquire);
        if (used > SPOOL_CHUNK_BYTES || used < cursor->offset) {
            reader->damaged = true;
            continue;
        }
        bool was_seen = cursor->offset < cursor->end && cursor->offset < used && cursor->ticks;
        reader->chunks_in_round += cursor->end == 0 && used > 0;
        cursor->end = used;
        struct record_head head;
        if (was_seen ? cursor->ticks <= until_ticks : advance(reader, chunk, until_ticks, &head))
            reader->heap[count++] = (uint16_t)chunk;
        if (!was_seen && cursor->offset < used)
            unmap_if_spare(reader, chunk);
    }
    for (size_t at = count / 2; at-- > 0;)
        sift_down(reader, at, count);
    return count;
}

static bool expand_repeat(struct reader *reader, uint32_t chunk, struct record_head head) {
    const unsigned char *data = spool_chunk_data(reader->spool, chunk);
    uint32_t offset = reader->cursors[chunk].offset;
    size_t earlier = (head.id & ((1U << REPEAT_WORD_BITS) - 1)) * (size_t)8;
    struct record_launch *launch = &reader->record.launch;
    if (earlier + sizeof *launch > offset)
        return false;
    memcpy(launch, data + earlier, sizeof *launch);
    if (launch->op.head.type != RECORD_LAUNCH)
        return false;
    struct record_repeat repeat = {0};
    if (head.words * (size_t)8 >= sizeof repeat)
        memcpy(&repeat, data + offset, sizeof repeat);
    launch->op.head.words = sizeof *launch / 8;
    launch->op.head.ticks = head.ticks;
    launch->op.start_ticks = head.ticks - (head.id >> REPEAT_WORD_BITS << 8 | head.flags);
    launch->op.correlation = (uint32_t)repeat.correlation;
    reader->record.bytes[sizeof *launch] = '\0';
    return true;
}

static bool take_record(struct reader *reader, uint32_t chunk, struct record_head head) {
    struct cursor *cursor = &reader->cursors[chunk];
    uint32_t bytes = head.words * 8U;
    bool is_whole = true;
    if (head.type == RECORD_REPEAT) {
        is_whole = expand_repeat(reader, chunk, head);
    } else {
        memcpy(reader->record.bytes, spool_chunk_data(reader->spool, chunk) + cursor->offset,
               bytes);
        reader->record.head = head;
        reader->record.bytes[bytes] = '\0';
    }
    cursor->offset += bytes;
    reader->damaged |= !is_whole;
    if (head.ticks > reader->newest_ticks)
        reader->newest_ticks = head.ticks;
    return is_whole;
}

size_t reader_drain(struct reader *reader, uint64_t until_ticks, size_t most,
                    record_handler *handle, void *context) {
    size_t handled = 0;
    for (size_t count = begin_round(reader, until_ticks); count > 0;) {
        uint32_t chunk = reader->heap[0];
        struct cursor *cursor = &reader->cursors[chunk];
        struct record_head head;
        if (handled >= most && cursor->ticks != reader->record.head.ticks)
            break;
        if (read_head(reader, chunk, &head) && take_record(reader, chunk, head)) {
            handle(context, cursor->tid, &reader->record);
            if (++handled % 256 == 0 || head.type == RECORD_DETAIL) /* symbols may take a while */
                atomic_fetch_add_explicit(&reader->spool->progress, 1, memory_order_relaxed);
        }
        if (!advance(reader, chunk, until_ticks, &head)) {
            reader->heap[0] = reader->heap[--count];
            unmap_if_spare(reader, chunk);
        }
        sift_down(reader, 0, count);
    }
    return handled;
}
