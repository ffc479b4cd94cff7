/* The shim's writer against the collector's reader, in one process and under ThreadSanitizer. The
 * spool is tiny, threads come and go, and the reader keeps dying and starting again. */
#include "collector/ingest/reader.h"
#include "preload/core/spool.h"
#include "tests/unit/unit.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>

enum { CHUNKS = 12, WRITERS = 4, LIVES = 40, RECORDS_EACH_LIFE = 300 };

struct writer {
    uint64_t seed;
    uint32_t index;
    uint32_t written;
};

/* What has been read. A commit keeps a copy, and a crash goes back to that. */
struct progress {
    uint32_t last[WRITERS];
    uint64_t count;
};

static _Atomic int writers_left;

static char letter_for(uint32_t number) {
    return (char)('a' + number % 26);
}

static void *write_for_one_life(void *argument) {
    struct writer *writer = argument;
    char text[RECORD_TEXT_MAX + 1];
    for (int i = 0; i < RECORDS_EACH_LIFE; i++) {
        uint64_t draw = next_random(&writer->seed);
        size_t length = (draw >> 8) % (draw % 50 ? 200 : sizeof text);
        memset(text, letter_for(++writer->written), length);
        text[length] = '\0';
        struct record_symbol record = {
            .head = {.type = RECORD_SYMBOL, .flags = writer->index, .id = writer->written},
            .module = (uint32_t)length,
            .padding = spool_thread_id(),
        };
        spool_write_text(&record, sizeof record, text);
        if (draw % 16 == 0)
            sched_yield();
    }
    return NULL;
}

static void *write_for_many_lives(void *writer) {
    for (int life = 0; life < LIVES; life++) {
        pthread_t self;
        pthread_create(&self, NULL, write_for_one_life, writer);
        pthread_join(self, NULL);
    }
    writers_left--;
    return NULL;
}

static void check_record(void *context, uint32_t tid, const union record *any) {
    struct progress *progress = context;
    const struct record_symbol *record = (const void *)any;
    assert_int_equal(tid, record->padding);
    assert_true(record->head.id > progress->last[record->head.flags]);
    assert_int_equal(strspn(record->text, (char[]){letter_for(record->head.id), 0}),
                     record->module);
    assert_int_equal(strlen(record->text), record->module);
    progress->last[record->head.flags] = record->head.id;
    progress->count++;
}

static struct progress read_with_crashes(uint64_t seed) {
    static struct reader reader;
    static struct reader committed_reader;
    struct progress progress = {0};
    struct progress committed = {0};
    reader_adopt(&reader, spool, CHUNKS);
    committed_reader = reader;
    while (writers_left > 0) {
        reader_drain(&reader, clock_now(), 1 + next_random(&seed) % 500, check_record, &progress);
        uint64_t fate = next_random(&seed) % 8;
        if (fate < 5) {
            committed = progress;
            memcpy(committed_reader.cursors, reader.cursors, CHUNKS * sizeof *reader.cursors);
        }
        if (fate < 4)
            reader_recycle(&reader);
        assert_false(reader.damaged);
        if (fate >= 3 && fate < 6) { /* after recycling, before it, or before the commit */
            progress = committed;
            memcpy(reader.cursors, committed_reader.cursors, CHUNKS * sizeof *reader.cursors);
            reader_resume(&reader);
        }
    }
    reader_drain(&reader, UINT64_MAX, SIZE_MAX, check_record, &progress);
    return progress;
}

static void each_record_is_read_once_and_in_order_or_counted_as_lost(void **unused) {
    clock_mark_origin();
    struct rlimit limit = {spool_file_bytes(CHUNKS), spool_file_bytes(CHUNKS)};
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
    for (uint64_t seed = 1; seed <= 3; seed++) {
        assert_int_equal(spool_create("test.spool", 0), 0);
        assert_int_equal(spool->chunk_count, CHUNKS);
        struct writer writers[WRITERS];
        pthread_t threads[WRITERS];
        writers_left = WRITERS;
        for (uint32_t i = 0; i < WRITERS; i++) {
            writers[i] = (struct writer){seed * 1000 + i, i, 0};
            assert_int_equal(pthread_create(&threads[i], NULL, write_for_many_lives, &writers[i]),
                             0);
        }
        struct progress progress = read_with_crashes(seed);
        for (int i = 0; i < WRITERS; i++)
            pthread_join(threads[i], NULL);
        assert_int_equal(progress.count + spool->lost_records, WRITERS * LIVES * RECORDS_EACH_LIFE);
        assert_true(spool->chunks[0].generation > 0);
        spool_discard("test.spool");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_record_is_read_once_and_in_order_or_counted_as_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
