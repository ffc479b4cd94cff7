#include "collector/analysis/passes/cuts.h"

#include "collector/analysis/passes/odd.h"
#include "collector/analysis/passes/variants.h"
#include "collector/base/memory.h"
#include "schema/stalls.h"

enum { PASSES_STORED_MAX = 2000 };

static struct cut cut_near(const struct sequence *sequence, struct occurrence anchor, size_t place,
                           int64_t passes_on) {
    return (struct cut){place, anchor.number + passes_on, !has_fold(sequence, anchor.place, place),
                        anchor.place};
}

/* The most that a pass can have before its anchor: the first pass had to have it too, though
 * perhaps among a tuner's trials. */
static size_t longest_lead(const struct sequence *sequence, const struct candidate *loop) {
    size_t *seen = xcalloc(sequence->timeline->key_count, sizeof *seen);
    for (size_t place = 0; place < loop->anchors[0].place; place++)
        seen[call_at(sequence, place)->key]++;
    for (const struct call *call = sequence->timeline->calls;
         call < call_at(sequence, loop->anchors[0].place); call++)
        seen[call->key] += call->is_trial && !seen[call->key];
    size_t next = loop->anchors[loop->model + 1].place;
    size_t lead = 0;
    for (; next - lead - 1 > loop->anchors[loop->model].place; lead++) {
        const struct call *call = call_at(sequence, next - lead - 1);
        if (call->kind == IS_LAUNCH && seen[call->key]-- == 0)
            break;
    }
    free(seen);
    return lead;
}

static bool is_variant(const struct sequence *sequence, const struct candidate *loop,
                       size_t place) {
    const struct call *call = call_at(sequence, place);
    return loop->varies && call->kind == IS_LAUNCH &&
           sequence->use_of[call->key]->count < loop->passes;
}

/* How far the last pass goes from its anchor as the model does, in the places of each. */
struct tail {
    size_t of_model;
    size_t end;
};

static struct tail match_tail(const struct sequence *sequence, const struct candidate *loop) {
    size_t model = loop->anchors[loop->model].place;
    struct tail tail = {0, loop->anchors[loop->count - 1].place};
    for (size_t at = model, own = tail.end;
         at < loop->anchors[loop->model + 1].place && own < sequence->count;) {
        bool is_same = call_at(sequence, own)->key == call_at(sequence, at)->key;
        bool skips_model = is_variant(sequence, loop, at);
        bool skips_own = is_variant(sequence, loop, own);
        bool has_left = call_at(sequence, own - (own > 0))->waits &&
                        loop->kin[call_at(sequence, own)->key] == STRANGER;
        if (has_left || (!is_same && !skips_model && !skips_own))
            break;
        at += is_same || skips_model;
        own += is_same || skips_own;
        if (is_same || (skips_model && skips_own))
            tail = (struct tail){at - model, own};
    }
    return tail;
}

/* Whether a pass only launches other kernels from there, and so has not stopped. */
static bool goes_on(const struct sequence *sequence, const struct candidate *loop,
                    struct tail tail) {
    size_t model = loop->anchors[loop->model].place + tail.of_model;
    return tail.end < sequence->count && loop->kin[call_at(sequence, tail.end)->key] == STANDS_IN &&
           launches_in(sequence, tail.end, end_of_round(sequence, tail.end)) * 2 >=
               launches_in(sequence, model, end_of_round(sequence, model));
}

/* How much of a pass comes before its anchor. Where the last pass stops is the best sign, and
 * `is_sure` says that it was used. Failing that, a pass takes all that it can, except for waits
 * with which the one before would end. */
static size_t find_lead(const struct sequence *sequence, const struct candidate *loop,
                        bool *is_sure) {
    size_t model = loop->anchors[loop->model].place;
    size_t period = loop->anchors[loop->model + 1].place - model;
    struct tail matched = match_tail(sequence, loop);
    size_t tail = matched.of_model;
    size_t lead = longest_lead(sequence, loop);
    const struct call *next = call_at(sequence, tail < period ? model + tail : model);
    /* After an input, the first pass may have launched other kernels than the model does. */
    bool is_input =
        next->kind == IS_COPY && sequence->use_of[next->key]->first < loop->anchors[0].place;
    *is_sure = !timeline_is_cut_off(sequence->timeline) && !next->waits &&
               !goes_on(sequence, loop, matched) && (period - tail <= lead || is_input);
    for (size_t at = tail; at < period; at++)
        *is_sure &= !is_variant(sequence, loop, model + at);
    if (*is_sure)
        return period - tail;

    for (size_t at = lead; at > 0 && call_at(sequence, model + period - at)->kind != IS_LAUNCH;
         at--)
        if (call_at(sequence, model + period - at)->waits)
            lead = at - 1;
        else if (at == lead && call_at(sequence, model + period - at)->kind == IS_COPY)
            break;
    return lead;
}

/* The first pass has the model's lead in it somewhere, perhaps with other work between. */
static size_t find_beginning(const struct sequence *sequence, const struct candidate *loop,
                             size_t lead) {
    size_t beginning = loop->anchors[0].place;
    size_t next = loop->anchors[loop->model + 1].place;
    for (size_t step = 1; step <= lead; step++) {
        const struct call *wanted = call_at(sequence, next - step);
        for (size_t place = beginning;
             place-- > 0 && beginning - place <= (wanted->kind == IS_LAUNCH ? 256 : 8);)
            if (call_at(sequence, place)->key == wanted->key) {
                beginning = place;
                break;
            }
    }
    return beginning;
}

static size_t leading_copies(const struct sequence *sequence, size_t from) {
    size_t place = from;
    while (place < sequence->count && call_at(sequence, place)->kind == IS_COPY &&
           !call_at(sequence, place)->waits)
        place++;
    return place - from;
}

/* The set-up's uploads may run into the first pass with no wait between. That pass begins with no
 * more copies than some later one does. */
static void leave_uploads_out(const struct sequence *sequence, struct cut *cuts, size_t count) {
    size_t most = 0;
    for (size_t i = 1; i + 1 < count; i++) {
        size_t copies = leading_copies(sequence, cuts[i].place);
        most = copies > most ? copies : most;
    }
    size_t first = count > 2 ? leading_copies(sequence, cuts[0].place) : 0;
    if (first > most && cuts[0].place + first < cuts[1].place)
        cuts[0].place += first - most;
}

/* A loop whose passes launch a varying number of kernels has a wait for its anchor, and ends there.
 */
static struct cut *cut_after_waits(struct sequence *sequence, const struct candidate *loop,
                                   size_t *count) {
    const struct occurrence *anchors = loop->anchors;
    struct cut *cuts = NULL;
    size_t beginning = start_of_round(sequence, anchors[0].place, 0);
    if (loop->follows_a_pass || sequence_resembles(sequence, loop, beginning, anchors[0].place))
        *ARRAY_APPEND(cuts, *count) = (struct cut){beginning, anchors[0].number - 1, true};
    for (size_t i = 0; i < loop->count; i++) {
        size_t cut = anchors[i].place;
        size_t limit = i + 1 < loop->count ? anchors[i + 1].place : cut + 1;
        while (cut < limit && call_at(sequence, cut)->waits)
            cut++;
        *ARRAY_APPEND(cuts, *count) = cut_near(sequence, anchors[i], cut, 0);
    }
    leave_uploads_out(sequence, cuts, *count);
    return cuts;
}

/* The calls between an anchor and the wait before it, or the anchor before it. */
static size_t since_wait(const struct sequence *sequence, const struct occurrence *anchor) {
    size_t place = anchor->place;
    while (place > anchor[-1].place + 1 && call_at(sequence, place - 1)->kind != IS_WAIT)
        place--;
    return anchor->place - place;
}

/* Other shapes may launch more or fewer kernels before the anchor than the first pass did. If the
 * run's launches end at a wait, all that follows that wait in the model is the next pass's. */
static bool begins_after_wait(const struct sequence *sequence, const struct candidate *loop,
                              size_t lead) {
    const struct occurrence *model = &loop->anchors[loop->model];
    size_t last = loop->anchors[loop->count - 1].place;
    size_t end = end_of_round(sequence, last);
    size_t since = since_wait(sequence, model + 1);
    return !timeline_is_cut_off(sequence->timeline) && since >= lead &&
           end_of_round(sequence, model->place) == model[1].place - since &&
           waits_in(sequence, last, end) && !launches_in(sequence, end, sequence->count);
}

/* If the model begins with its only copy of a kind, so does this pass, however many kernels come
 * before its anchor. Returns how many calls that makes, or else `lead`. */
static size_t since_input(const struct sequence *sequence, const struct candidate *loop,
                          const struct occurrence *anchor, size_t lead) {
    const struct occurrence *model = &loop->anchors[loop->model];
    const struct call *input = call_at(sequence, model[1].place - lead);
    size_t inputs = 0;
    for (size_t place = model[0].place; place < model[1].place; place++)
        inputs += call_at(sequence, place)->key == input->key;
    for (size_t place = anchor->place;
         input->kind == IS_COPY && inputs == 1 && --place > anchor[-1].place;)
        if (call_at(sequence, place)->key == input->key)
            return anchor->place - place;
    return lead;
}

static struct cut *cut_before_anchors(const struct sequence *sequence, const struct candidate *loop,
                                      size_t lead, bool follows_wait, size_t *count) {
    const struct occurrence *anchors = loop->anchors;
    struct cut *cuts = NULL;
    *ARRAY_APPEND(cuts, *count) =
        (struct cut){find_beginning(sequence, loop, lead), anchors[0].number, true};
    for (size_t i = 1; i < loop->count; i++) {
        size_t room = anchors[i].place - anchors[i - 1].place - 1;
        size_t own = follows_wait ? since_wait(sequence, &anchors[i]) : room;
        size_t taken = own < room    ? own
                       : lead < room ? since_input(sequence, loop, &anchors[i], lead)
                                     : room;
        *ARRAY_APPEND(cuts, *count) = cut_near(sequence, anchors[i], anchors[i].place - taken, 0);
    }
    struct occurrence last = anchors[loop->count - 1];
    size_t end = loop->varies ? match_tail(sequence, loop).end
                              : last.place + anchors[loop->model + 1].place -
                                    anchors[loop->model].place - lead;
    if (!timeline_is_cut_off(sequence->timeline)) /* otherwise that pass may be cut short */
        *ARRAY_APPEND(cuts, *count) =
            cut_near(sequence, last, end < sequence->count ? end : sequence->count, 1);
    return cuts;
}

static bool is_much_of_a_lap(const struct sequence *sequence, const struct candidate *loop,
                             size_t from, size_t to) {
    return launches_in(sequence, from, to) * 2 >= launches_of_model(sequence, loop);
}

/* Where the kernels before the anchor vary, a pass is so many rounds. The last pass shows how many
 * of those come from the anchor on. `lead` gets the model's calls before its anchor. */
static struct cut *cut_between_rounds(const struct sequence *sequence, const struct candidate *loop,
                                      size_t *lead, size_t *count) {
    const struct occurrence *anchors = loop->anchors;
    size_t end = anchors[loop->count - 1].place;
    size_t limit = anchors[loop->model + 1].place;
    size_t earlier = 0;
    for (size_t from = anchors[loop->model].place, to; (to = end_of_round(sequence, from)) <= limit;
         from = to) {
        size_t next = end_of_round(sequence, end);
        bool is_there = next > end && launches_are_near(launches_in(sequence, end, next),
                                                        launches_in(sequence, from, to));
        earlier += earlier || (!is_there && from != anchors[loop->model].place);
        end = earlier ? end : next;
    }
    struct cut *cuts = xcalloc(loop->count + 1, sizeof *cuts);
    for (size_t i = 0; i < loop->count; i++) {
        size_t floor = i ? anchors[i - 1].place + 1 : 0;
        size_t cut = anchors[i].place + 1;
        for (size_t round = 0; round <= earlier; round++)
            cut = start_of_round(sequence, cut, floor);
        if (i == loop->model + 1)
            *lead = anchors[i].place - cut;
        if (i == 1 && !is_much_of_a_lap(sequence, loop, cuts[0].place, cut))
            *count = 0;
        cuts[(*count)++] = cut_near(sequence, anchors[i], cut, 0);
    }
    /* The set-up may run into the first pass with no wait between. */
    if (cuts[0].anchor - cuts[0].place > *lead * 2)
        cuts[0].place = cuts[0].anchor - *lead;
    cuts[0].is_sure = true;
    if (!timeline_is_cut_off(sequence->timeline) &&
        is_much_of_a_lap(sequence, loop, cuts[*count - 1].place, end))
        cuts[(*count)++] = cut_near(sequence, anchors[loop->count - 1], end, 1);
    return cuts;
}

/* The first pass takes the calls before its work only as far as the second has them too. */
static void take_leading_calls(const struct sequence *sequence, const struct cut *cuts,
                               struct pass *first, size_t from) {
    const struct call *calls = sequence->timeline->calls;
    size_t floor = cuts[0].place ? sequence->places[cuts[0].place - 1].call + 1 : from;
    for (size_t model = sequence->places[cuts[1].place].call; model-- > first->end;)
        for (size_t at = first->first; at-- > floor;)
            if (calls[at].key == calls[model].key) {
                first->first = at;
                break;
            }
}

static int64_t pause_before(const struct call *call) {
    return call->start_ns - call[-1].end_ns;
}

static bool tidies_up(const struct call *call) {
    return call->kind == IS_RELEASE || call->kind == IS_TIMER;
}

/* The device had finished, so the thread waited for something else. That was for the next request
 * if the work on that follows at once, and otherwise perhaps to send its reply. */
static bool follows_idling(const struct timeline *timeline, const struct call *call) {
    if (!call[-1].waits || pause_before(call) < SMALLEST_STALL_NS)
        return false;
    for (const struct call *next = call + 1;
         next < timeline->calls + timeline->call_count && tidies_up(next - 1); next++)
        if (pause_before(next) >= SMALLEST_STALL_NS)
            return false;
    const struct sample *sample =
        sample_at(&timeline->samples, call->tid, call[-1].end_ns + pause_before(call) / 2);
    return sample_is(sample, FOUND_WAITING) || sample_is(sample, FOUND_ASLEEP);
}

/* Frees and timers go with the work before them, unless their thread had no part in that, or has
 * been idle since. */
static bool takes_next_call(const struct timeline *timeline, const struct pass *pass) {
    const struct call *next = &timeline->calls[pass->end];
    if (pass->end == timeline->call_count || !tidies_up(next) || follows_idling(timeline, next))
        return false;
    for (size_t i = pass->end; i-- > pass->first;)
        if (timeline->calls[i].tid == next->tid)
            return true;
    return false;
}

/* Other calls go with the work after them. The last pass takes no more than the one before it, and
 * none that come much later than they did there, as those of the program's exit do. */
static struct pass *make_passes(const struct sequence *sequence, const struct cut *cuts,
                                size_t count, size_t from) {
    const struct timeline *timeline = sequence->timeline;
    const struct call *calls = timeline->calls;
    struct pass *passes = xcalloc(count, sizeof *passes);
    for (size_t i = 0; i < count; i++) {
        struct pass *pass = &passes[i];
        pass->number = cuts[i].number - cuts[0].number + 1;
        pass->first = i ? pass[-1].end : sequence->places[cuts[0].place].call;
        pass->end = sequence->places[cuts[i + 1].place - 1].call + 1;
        pass->next_anchor = sequence->places[cuts[i + 1].anchor].call;
        pass->lacks_anchor = cuts[i + 1].ends_odd_pass;
        bool is_last = i && i + 1 == count;
        size_t like = is_last ? sequence->places[cuts[i].place - 1].call + 1 : 0;
        for (; takes_next_call(timeline, pass); pass->end++, like++)
            if (is_last &&
                (like >= pass[-1].end || pause_before(&calls[pass->end]) >
                                             pause_before(&calls[like]) * 2 + SMALLEST_STALL_NS))
                break;
    }
    take_leading_calls(sequence, cuts, passes, from);
    for (struct pass *pass = passes; pass < passes + count; pass++) {
        pass->span.start_ns = calls[pass->first].start_ns;
        for (size_t at = pass->first; at < pass->end; at++)
            pass->span.end_ns = max_ns(pass->span.end_ns, calls[at].end_ns);
        if (pass > passes)
            pass[-1].span.end_ns = min_ns(pass[-1].span.end_ns, pass->span.start_ns);
    }
    return passes;
}

/* Only the first pass may span a fold, as that one is needed however long it is. Without it, there
 * is no loop to tell of. */
static void drop_folded(const struct sequence *sequence, const struct cut *cuts,
                        struct loop *loop) {
    size_t kept = 0;
    for (size_t i = 0; i < loop->count && (i == 0 || kept > 0); i++) {
        bool is_one =
            cuts[i + 1].number == cuts[i].number + 1 && cuts[i].is_sure && cuts[i + 1].is_sure;
        if (is_one && (i == 0 || !has_fold(sequence, cuts[i].place - 1, cuts[i + 1].place)))
            loop->passes[kept++] = loop->passes[i];
    }
    loop->count = kept;
}

static void describe_anchor(const struct sequence *sequence, const struct candidate *found,
                            size_t work_lead, struct loop *loop) {
    size_t stored = 1;
    while (stored < loop->count && stored < PASSES_STORED_MAX &&
           pass_follows(&loop->passes[stored]))
        stored++;
    if (!loop->has_more && (int64_t)stored == loop->total)
        return;
    const struct pass *last = &loop->passes[stored - 1];
    size_t anchor = found->count - 1;
    while (anchor > 0 && sequence->places[found->anchors[anchor].place].call >= last->end)
        anchor--;
    size_t index = sequence->places[found->anchors[anchor].place].call;
    const struct call *call = &sequence->timeline->calls[index];
    int64_t lead = call->waits ? INT64_MIN : (int64_t)(index - last->first);
    for (const struct pass *pass = loop->passes; call->waits && pass <= last; pass++)
        lead = max_ns(lead, (int64_t)pass->next_anchor - (int64_t)pass->end);
    loop->anchor = (struct anchor){
        call, found->stride, lead, work_lead, (int64_t)(last->end - last->first), (int64_t)stored};
}

/* Two passes are taken for a loop only if they are most of the run, as much else comes twice. */
static struct loop cut_into_passes(struct sequence *sequence, const struct candidate *found,
                                   size_t from) {
    size_t count = 0;
    bool waits = call_at(sequence, found->anchors[0].place)->waits;
    bool is_sure = false;
    size_t lead = waits ? 0 : find_lead(sequence, found, &is_sure);
    bool follows_wait =
        !waits && !is_sure && !found->varies && begins_after_wait(sequence, found, lead);
    lead = follows_wait ? since_wait(sequence, &found->anchors[found->model + 1]) : lead;
    struct cut *cuts = waits ? cut_after_waits(sequence, found, &count)
                       : found->varies && !is_sure
                           ? cut_between_rounds(sequence, found, &lead, &count)
                           : cut_before_anchors(sequence, found, lead, follows_wait, &count);
    cuts = odd_passes_recut(sequence, found, cuts, &count);
    struct loop loop = {
        .total = cuts[count - 1].number - cuts[0].number,
        .launches = launches_in(sequence, cuts[0].place, cuts[count - 1].place),
        .has_more = timeline_is_cut_off(sequence->timeline) || found->may_go_on,
    };
    int64_t first_lap = launches_in(sequence, found->anchors[0].place, found->anchors[1].place);
    if (count > 3 || (count == 3 && loop.launches * 4 >= first_lap * 7 &&
                      loop.launches * 2 > launches_in(sequence, 0, sequence->count))) {
        loop.count = count - 1;
        loop.passes = make_passes(sequence, cuts, loop.count, from);
        drop_folded(sequence, cuts, &loop);
    }
    if (loop.count)
        describe_anchor(sequence, found, lead, &loop);
    free(cuts);
    return loop;
}

struct loop loop_from_launches(struct catalog *catalog, const struct timeline *timeline,
                               size_t from) {
    struct sequence sequence = sequence_read(timeline, from);
    struct candidate found = sequence_find_anchors(&sequence);
    variants_improve(catalog, &sequence, &found);
    struct loop loop = found.anchors ? cut_into_passes(&sequence, &found, from) : (struct loop){0};
    free(found.anchors);
    free(found.kin);
    sequence_free(&sequence);
    return loop;
}
