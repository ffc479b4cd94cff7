#include "collector/analysis/stalls/excess.h"

#include "schema/stalls.h"

#include <stdlib.h>

/* The order in which shares are given the excess. From OWN_CODE on they may be ordinary work. */
enum sureness { COLD_WORK, SEEN, NO_PROCESSOR, OWN_CODE, NOTHING_SEEN };

enum { FEWEST_LOOKS = 2, TRIFLE_SHARE = 50 };

static enum sureness sureness_of(const struct share *share) {
    enum cause cause = share->longest.cause;
    if (cause == CAUSE_UNEXPLAINED)
        return NOTHING_SEEN;
    if (cause == CAUSE_CPU_WAIT)
        return NO_PROCESSOR;
    if (share->longest.wall_ns)
        return COLD_WORK;
    return cause == CAUSE_GC || cause == CAUSE_WORKER_START || cause == CAUSE_RUNTIME_COMPILE ||
                   cause == CAUSE_PLAN_BUILD || cause == CAUSE_AUTOTUNE ||
                   cause == CAUSE_FILE_READ || cause == CAUSE_SLEEP || share->is_checkpoint
               ? SEEN
               : OWN_CODE;
}

static int by_sureness(const void *left, const void *right) {
    const struct share *a = left;
    const struct share *b = right;
    if (sureness_of(a) != sureness_of(b))
        return (int)sureness_of(a) - (int)sureness_of(b);
    return a->ns != b->ns ? (a->ns < b->ns) - (a->ns > b->ns)
                          : (a->longest.start_ns > b->longest.start_ns) -
                                (a->longest.start_ns < b->longest.start_ns);
}

static int64_t mean_ns(const struct shares *usual, size_t count, enum cause cause,
                       const char *subject) {
    const struct share *share = count ? shares_find(usual, cause, subject) : NULL;
    return share ? share->ns / (int64_t)count : 0;
}

/* What like turns did unseen may have been this very code, and a wait for a processor may have
 * been in it. */
static void take_off_usual(struct share *share, const struct shares *usual, size_t usual_count,
                           int64_t queued_ns) {
    enum sureness sureness = sureness_of(share);
    share->ns -= mean_ns(usual, usual_count, share->longest.cause, share->longest.subject);
    if (sureness == OWN_CODE && share->looks != UNKNOWN) {
        share->ns -= queued_ns + mean_ns(usual, usual_count, CAUSE_UNEXPLAINED, NULL);
        if (share->looks < FEWEST_LOOKS || share->ns < FEWEST_LOOKS * SPARSE_PERIOD_NS)
            share->ns = 0; /* a busy machine slows any code by that much */
    }
    if (share->longest.wording == wording_of_unseen_plan)
        share->ns -= queued_ns;
    if (sureness == NOTHING_SEEN)
        share->ns = 0;
}

static bool is_a_stall_in_itself(const struct share *share) {
    return sureness_of(share) <= SEEN && share->longest.cause != CAUSE_SLEEP;
}

/* Takes out what may only be more work, and returns the excess that is left. Where most of that is
 * a stall in itself, the rest of the host's time came with it. Extra copies that take nearly all
 * of it are work, and otherwise serve what the host did, as for a checkpoint. */
static struct excess drop_work(struct shares *shares, const struct turn *turn,
                               struct excess excess) {
    int64_t sure_ns = 0;
    int64_t device_ns = 0;
    for (const struct share *share = shares->items; share < shares->items + shares->count;
         share++) {
        sure_ns += is_a_stall_in_itself(share) ? max_ns(share->ns, 0) : 0;
        device_ns += share->longest.cause == CAUSE_DEVICE_WORK ? max_ns(share->ns, 0) : 0;
    }
    excess.may_be_work |= excess.may_be_copies && device_ns * 4 > excess.ns * 3;
    bool drops_device = turn->has_graph || excess.may_be_work;
    excess.may_be_work &= excess.may_be_lead || sure_ns * 2 <= excess.ns;
    for (struct share *share = shares->items; share < shares->items + shares->count; share++) {
        bool is_devices = drops_device && share->longest.cause == CAUSE_DEVICE_WORK;
        if (is_devices && !excess.may_be_work)
            excess.ns -= min_ns(max_ns(share->ns, 0), excess.ns);
        if (is_devices || (excess.may_be_work && !is_a_stall_in_itself(share)))
            share->ns = 0;
    }
    return excess;
}

/* Samples place each end of a stall only to a look, so that much of the rest is the largest's. */
void excess_share_out(struct shares *shares, const struct turn *turn, struct excess excess,
                      const struct shares *usual, size_t usual_count) {
    int64_t queued_ns = mean_ns(shares, 1, CAUSE_CPU_WAIT, NULL) -
                        mean_ns(usual, usual_count, CAUSE_CPU_WAIT, NULL);
    for (struct share *share = shares->items; share < shares->items + shares->count; share++) {
        share->is_checkpoint = excess.adds_downloads && share->longest.wording == wording_of_save;
        take_off_usual(share, usual, usual_count, max_ns(queued_ns, 0));
    }
    excess = drop_work(shares, turn, excess);
    int64_t excess_ns = excess.ns;
    if (shares->count)
        qsort(shares->items, shares->count, sizeof *shares->items, by_sureness);
    int64_t trifle_ns = excess_ns / TRIFLE_SHARE;
    size_t kept = 0;
    size_t largest = 0;
    for (size_t i = 0; i < shares->count; i++) {
        struct share share = shares->items[i];
        share.ns = min_ns(share.ns, excess_ns);
        if (share.ns <= trifle_ns)
            continue;
        excess_ns -= share.ns;
        largest = kept && shares->items[largest].ns >= share.ns ? largest : kept;
        shares->items[kept++] = share;
    }
    shares->count = kept;
    if (excess.may_be_work)
        return;
    struct share *most = kept ? &shares->items[largest] : NULL;
    int64_t vague_ns = most && most->looks != UNKNOWN ? min_ns(shares->look_ns, most->ns / 2) : 0;
    if (most && excess_ns <= max_ns(vague_ns, trifle_ns))
        most->ns += excess_ns;
    else
        shares_add_unexplained(shares, turn->span.start_ns, excess_ns);
}
