#include "collector/ingest/pauses.h"

#include "collector/base/memory.h"
#include "schema/stalls.h"

enum { PAUSES_MAX = 1024, KEPT_BEFORE_DOUBLING = 5000 };

#define DISORDER_NS INT64_C(1000000000)

void pauses_see(struct pauses *pauses, struct pause pause, const struct op *op) {
    int64_t ns = pause.end_ns - pause.start_ns;
    if (pauses->copying_from_ns && ns > 0) {
        ns = pauses->copying_paused_ns += ns;
        pause.start_ns = pauses->copying_from_ns;
    }
    if (ns >= SMALLEST_STALL_NS && pauses->count < PAUSES_MAX)
        *ARRAY_APPEND(pauses->items, pauses->count) = pause;
    bool goes_on = op->kind == OP_CALL ? pauses->copying_from_ns > 0
                                       : op->kind == OP_COPY && op->direction == COPY_D2H;
    if (!goes_on || !pauses->copying_from_ns || ns >= SMALLEST_STALL_NS) {
        pauses->copying_from_ns = goes_on ? op->start_ns : 0;
        pauses->copying_paused_ns = 0;
    }
}

static bool waits(const struct sample *sample) {
    return (sample->state == STATE_WAITING || sample->state == STATE_ASLEEP) && !sample->collects;
}

static bool is_wanted(const struct pauses *pauses, const struct sample *sample,
                      struct pause pause) {
    return sample->tid && sample->start_ns < pause.end_ns && sample->end_ns > pause.start_ns &&
           (!waits(sample) || sample->tid == pause.tid) &&
           (pause.end_ns - pause.start_ns) >>
               (pauses->kept[waits(sample)] / KEPT_BEFORE_DOUBLING) >= SMALLEST_STALL_NS;
}

/* A long wait becomes one sample. */
static void join_later(struct sample *first, const struct sample *end, struct pause pause) {
    for (struct sample *later = first + 1; later < end && first->end_ns < pause.end_ns; later++) {
        if (later->tid != first->tid)
            continue;
        if (!sample_continues(first, later))
            return;
        sample_extend(first, later);
        later->tid = 0;
    }
}

void pauses_release(struct pauses *pauses, int64_t until_ns, struct sample *samples, size_t count,
                    void (*keep)(void *argument, const struct sample *sample), void *argument) {
    size_t left = 0;
    for (size_t i = 0; i < pauses->count; i++) {
        struct pause pause = pauses->items[i];
        if (pause.end_ns > until_ns) {
            pauses->items[left++] = pause;
            continue;
        }
        pause.start_ns += pauses->origin_ns;
        pause.end_ns += pauses->origin_ns;
        size_t at = count;
        while (at > 0 && samples[at - 1].end_ns > pause.start_ns - DISORDER_NS)
            at--;
        for (; at < count; at++) {
            struct sample *sample = &samples[at];
            if (!is_wanted(pauses, sample, pause))
                continue;
            if (waits(sample))
                join_later(sample, samples + count, pause);
            pauses->kept[waits(sample)]++;
            keep(argument, sample);
            sample->tid = 0;
        }
    }
    pauses->count = left;
}
