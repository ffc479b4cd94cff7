/* Once a program is warm, its samples are kept only where its calls paused. A loop may pause in
 * every pass for weeks, so each time that many samples have been kept, only pauses twice as long
 * count. */
#pragma once

#include "collector/ingest/op.h"
#include "collector/observe/sample.h"

struct pause {
    int64_t start_ns;
    int64_t end_ns;
    uint32_t tid; /* whose call ended it */
};

struct pauses {
    struct pause *items;
    size_t count;
    int64_t origin_ns;       /* of their times, on the samples' clock */
    int64_t kept[2];         /* samples of threads at work, and of those that wait */
    int64_t copying_from_ns; /* since when it has only copied to the host, or 0 */
    int64_t copying_paused_ns;
};

/* For each op, with the time since the one before. Pauses amid copies to the host add up, as a
 * checkpoint writes one small tensor after another. */
void pauses_see(struct pauses *pauses, struct pause pause, const struct op *op);

/* Gives `keep` the samples of the pauses that had ended by a moment, and forgets those pauses. The
 * samples are roughly in order of time. Those that it has given get a tid of 0. */
void pauses_release(struct pauses *pauses, int64_t until_ns, struct sample *samples, size_t count,
                    void (*keep)(void *argument, const struct sample *sample), void *argument);
