#include "collector/analysis/passes/odd.h"

#include "collector/base/memory.h"

/* The pass that has the model's anchor. */
struct usual {
    const struct sequence *sequence;
    const struct candidate *loop;
    size_t from;
    size_t to;
    int64_t launches;
    int64_t waits;
    size_t closing; /* the first of the waits with which it ends, or else `to` */
};

static enum kin kin_at(const struct usual *usual, size_t place) {
    return usual->loop->kin[call_at(usual->sequence, place)->key];
}

static bool is_loops_own(const struct usual *usual, size_t place) {
    return kin_at(usual, place) == OF_MODEL || kin_at(usual, place) == STANDS_IN;
}

/* The place after so many waits, or 0 if there are fewer, or a fold comes first. */
static size_t after_waits(const struct sequence *sequence, size_t from, int64_t waits) {
    size_t place = from;
    while (place < sequence->count && waits_in(sequence, from, place) < waits)
        place++;
    return waits_in(sequence, from, place) == waits && !has_fold(sequence, from, place) ? place : 0;
}

static bool may_begin_at(const struct usual *usual, size_t place) {
    const struct sequence *sequence = usual->sequence;
    return call_at(sequence, place - 1)->waits &&
           (call_at(sequence, place)->key == call_at(sequence, usual->from)->key ||
            kin_at(usual, place) == STANDS_IN);
}

/* A cut goes back over no wait, as a pass that tunes has more than usual. */
static void move_between(const struct usual *usual, struct cut *cut) {
    const struct sequence *sequence = usual->sequence;
    if (!cut->is_sure || cut->number != cut[-1].number + 1 || may_begin_at(usual, cut->place))
        return;
    size_t place = after_waits(sequence, cut[-1].place, usual->waits);
    if (place > cut[-1].anchor && place <= cut->anchor && may_begin_at(usual, place) &&
        waits_in(sequence, place, cut->place) <= 0)
        cut->place = place;
}

/* The next call with a key, or the end. */
static size_t find_key(const struct sequence *sequence, size_t place, uint32_t key) {
    while (place < sequence->count && call_at(sequence, place)->key != key)
        place++;
    return place;
}

static int64_t pause_before(const struct sequence *sequence, size_t place) {
    return call_at(sequence, place)->start_ns - call_at(sequence, place - 1)->end_ns;
}

/* A library may wait too as it shuts down, but much later. */
static bool waits_likewise(const struct sequence *sequence, size_t own, size_t usual) {
    return own < sequence->count && call_at(sequence, own)->key == call_at(sequence, usual)->key &&
           pause_before(sequence, own) <= pause_before(sequence, usual) * 2 + MS_NS;
}

/* The last pass lasts until the wait that closes a usual one, and keeps the loop's launches that it
 * has. A lone wait may really open the next pass, so much work before it is taken to follow the
 * loop. Returns 0 then, or if there is no such wait. */
static size_t find_closing(const struct usual *usual, size_t from, size_t to) {
    const struct sequence *sequence = usual->sequence;
    uint32_t key = call_at(sequence, usual->closing)->key;
    size_t own = find_key(sequence, from, key);
    for (size_t at = usual->from; at < usual->closing; at++)
        if (call_at(sequence, at)->key == key && own < sequence->count)
            own = find_key(sequence, own + 1, key);
    for (size_t place = own; place < to; place++)
        if (is_loops_own(usual, place))
            own = find_key(sequence, place, key);
    if (own == sequence->count || has_fold(sequence, from, own) ||
        (usual->closing + 1 == usual->to &&
         launches_in(sequence, from, own) > usual->launches * 2 + RICH_KERNELS))
        return 0;
    size_t end = own + 1;
    for (size_t at = usual->closing + 1; at < usual->to && waits_likewise(sequence, end, at); at++)
        end++;
    return end;
}

/* Reads an odd pass from one of its ends, forwards or backwards, and returns how many calls it has,
 * or 0. It has the usual copies and waits, and about as many launches. Those are all the loop's,
 * and one at least stands in for another. */
static size_t read_odd_pass(const struct usual *usual, size_t edge, int step) {
    const struct sequence *sequence = usual->sequence;
    size_t first = step > 0 ? edge : edge - 1;
    size_t own = first;
    bool has_stand_in = false;
    for (size_t at = step > 0 ? usual->from : usual->to - 1; at >= usual->from && at < usual->to;
         at += (size_t)step) {
        const struct call *call = call_at(sequence, at);
        for (; call->kind == IS_LAUNCH && own < sequence->count && is_loops_own(usual, own);
             own += (size_t)step)
            has_stand_in |= kin_at(usual, own) == STANDS_IN;
        if (call->kind == IS_LAUNCH)
            continue;
        if (own >= sequence->count || call_at(sequence, own)->key != call->key)
            return 0;
        own += (size_t)step;
    }
    size_t calls = step > 0 ? own - first : first - own;
    size_t from = step > 0 ? edge : edge - calls;
    return has_stand_in && !has_fold(sequence, from, from + calls) &&
                   launches_are_near(launches_in(sequence, from, from + calls), usual->launches)
               ? calls
               : 0;
}

static void recut_end(const struct usual *usual, struct cut *cuts, size_t *count) {
    struct cut *last = &cuts[*count - 1];
    size_t from = last[-1].place;
    size_t end = usual->closing < usual->to ? find_closing(usual, from, last->place)
                                            : from + read_odd_pass(usual, from, 1);
    if (end > from && end > last[-1].anchor && last->number == last[-1].number + 1)
        last->place = end;
    size_t calls = last->is_sure ? read_odd_pass(usual, last->place, 1) : 0;
    if (calls)
        cuts[(*count)++] = (struct cut){last->place + calls, last->number + 1, true, last->anchor,
                                        .ends_odd_pass = true};
}

static void recut_beginning(const struct usual *usual, struct cut *cuts, size_t *count) {
    size_t calls = read_odd_pass(usual, cuts[0].place, -1);
    if (!calls || has_fold(usual->sequence, cuts[0].place, cuts[1].place))
        return;
    memmove(cuts + 1, cuts, (*count)++ * sizeof *cuts);
    cuts[0] = (struct cut){cuts[1].place - calls, cuts[1].number - 1, true};
}

static bool only_launches(const struct usual *usual) {
    size_t place = usual->from;
    while (place < usual->to && call_at(usual->sequence, place)->kind == IS_LAUNCH)
        place++;
    return place == usual->to;
}

struct cut *odd_passes_recut(const struct sequence *sequence, const struct candidate *loop,
                             struct cut *cuts, size_t *count) {
    size_t model = 1;
    while (model < *count && cuts[model].place <= loop->anchors[loop->model].place)
        model++;
    if (*count <= 3 || model == *count)
        return cuts;
    struct usual usual = {sequence, loop, cuts[model - 1].place, cuts[model].place};
    usual.launches = launches_in(sequence, usual.from, usual.to);
    usual.waits = waits_in(sequence, usual.from, usual.to);
    if (has_fold(sequence, usual.from, usual.to) || only_launches(&usual))
        return cuts;
    for (usual.closing = usual.to;
         usual.closing > usual.from && call_at(sequence, usual.closing - 1)->waits;)
        usual.closing--;

    for (size_t i = 1; usual.closing < usual.to && i + 1 < *count; i++)
        move_between(&usual, &cuts[i]);
    cuts = xrealloc(cuts, (*count + 2) * sizeof *cuts);
    if (!timeline_is_cut_off(sequence->timeline) && !loop->may_go_on)
        recut_end(&usual, cuts, count);
    recut_beginning(&usual, cuts, count);
    return cuts;
}
