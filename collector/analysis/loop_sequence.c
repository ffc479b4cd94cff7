/* An anchor is a launch, copy or wait that comes once in each pass. The stretches between its
 * occurrences then launch much the same kernels. Of the anchors that cover the run, the rarest
 * marks the outermost loop. What is left is to find where, between two anchors, a pass begins. */
#include "collector/analysis/loop.h"

#include "collector/analysis/timeline.h"
#include "collector/base/memory.h"

enum { TRIES_MAX = 48, TRIES_FOR_A_COUNT = 3, STRIDE_MAX = 4, RICH_KERNELS = 5 };
enum { PASSES_STORED_MAX = 2000 };

struct sequence {
    struct analysis *analysis;
    size_t *events; /* the indices of those that are work */
    size_t count;
    size_t *launches_before;
    struct key {
        size_t count;
        size_t first; /* places in the sequence */
        size_t last;
        enum op_class class;
        uint32_t key;
    } * keys;
    size_t *in_model; /* by key: stamps, so that neither needs clearing */
    size_t *in_stretch;
    size_t stamp;
};

struct candidate {
    size_t *anchors;
    size_t count;
    size_t stride;
    size_t model; /* the anchor that begins a typical stretch */
    size_t launches;
    bool is_kernel;
    bool starts_alike;
    bool is_strict; /* nearly every stretch has the same kernels, and is more than a launch */
};

struct likeness {
    size_t kernels;
    size_t shared;
    bool waits;
};

static const struct event *event_at(const struct sequence *sequence, size_t place) {
    return &sequence->analysis->events[sequence->events[place]];
}

static size_t launches_in(const struct sequence *sequence, size_t from, size_t to) {
    return sequence->launches_before[to] - sequence->launches_before[from];
}

/* With a `model` stamp of 0, this stretch becomes the model. */
static struct likeness compare(struct sequence *sequence, size_t from, size_t to, size_t model) {
    struct likeness likeness = {0};
    size_t stamp = ++sequence->stamp;
    for (size_t place = from; place < to; place++) {
        const struct event *event = event_at(sequence, place);
        likeness.waits |= event->waits;
        if (event->class != OP_KERNEL || sequence->in_stretch[event->key] == stamp)
            continue;
        sequence->in_stretch[event->key] = stamp;
        if (!model)
            sequence->in_model[event->key] = stamp;
        likeness.kernels++;
        likeness.shared += sequence->in_model[event->key] == model;
    }
    return likeness;
}

static size_t choose_model(const struct candidate *candidate) {
    size_t from = (candidate->count - 1) / 2;
    size_t count = candidate->count - 1 - from;
    int64_t *lengths = xcalloc(count, sizeof *lengths);
    for (size_t i = 0; i < count; i++)
        lengths[i] = (int64_t)(candidate->anchors[from + i + 1] - candidate->anchors[from + i]);
    size_t median = (size_t)quantile_of(lengths, count, 0.5);
    free(lengths);
    size_t model = candidate->count - 2;
    while (model > from && candidate->anchors[model + 1] - candidate->anchors[model] != median)
        model--;
    return model;
}

/* Drops the occurrences in the set-up and after the loop, and counts the launches that are left. */
static void judge(struct sequence *sequence, struct candidate *candidate) {
    size_t *anchors = candidate->anchors;
    size_t chosen = choose_model(candidate);
    struct likeness model = compare(sequence, anchors[chosen], anchors[chosen + 1], 0);
    size_t stamp = sequence->stamp;
    size_t first = chosen;
    size_t last = chosen;
    size_t alike = 0;
    size_t equal = 0;
    size_t launches = 0;
    for (size_t i = 0; model.kernels && i + 1 < candidate->count; i++) {
        struct likeness stretch = compare(sequence, anchors[i], anchors[i + 1], stamp);
        bool is_alike =
            stretch.shared * 10 >= model.kernels * 7 && stretch.shared * 10 >= stretch.kernels * 7;
        bool begins = i < first && stretch.shared * 2 > model.kernels && /* and may do much else */
                      stretch.kernels <= model.kernels * 3 + RICH_KERNELS;
        if (!is_alike && !begins)
            continue;
        candidate->starts_alike |= is_alike && alike == 0;
        first = begins ? i : first;
        last = i > last ? i : last;
        alike++;
        equal += stretch.shared == model.kernels && stretch.kernels == model.kernels;
        size_t counted = is_alike ? i : chosen;
        launches += launches_in(sequence, anchors[counted], anchors[counted + 1]);
    }
    size_t stretches = last - first + 1;
    if (alike * 10 < stretches * 7 || (!candidate->is_kernel && alike < 3))
        return;
    candidate->launches = launches + launches_in(sequence, anchors[chosen], anchors[chosen + 1]);
    candidate->is_strict =
        equal * 200 >= stretches * 199 && (model.waits || model.kernels >= RICH_KERNELS);
    candidate->count = stretches + 1;
    candidate->model = chosen - first;
    memmove(anchors, anchors + first, candidate->count * sizeof *anchors);
}

/* Counted from the end, as the set-up may use the same kernel. */
static struct candidate try_anchor(struct sequence *sequence, const struct key *key,
                                   size_t stride) {
    struct candidate candidate = {.stride = stride, .is_kernel = key->class == OP_KERNEL};
    size_t left = key->count;
    for (size_t place = key->first; place <= key->last; place++)
        if (event_at(sequence, place)->key == key->key && left-- % stride == 0)
            *ARRAY_APPEND(candidate.anchors, candidate.count) = place;
    if (candidate.count >= 2)
        judge(sequence, &candidate);
    return candidate;
}

static int by_count(const void *left, const void *right) {
    const struct key *a = left;
    const struct key *b = right;
    if (a->count != b->count)
        return a->count < b->count ? -1 : 1;
    if (a->class != b->class)
        return a->class < b->class ? -1 : 1;
    return (a->first > b->first) - (a->first < b->first);
}

static struct candidate choose(struct sequence *sequence, size_t fewest, size_t stride) {
    struct candidate tried[TRIES_MAX];
    size_t count = 0;
    size_t most = 0;
    size_t total = sequence->launches_before[sequence->count];
    for (size_t i = 0, last_count = 0, tries = 0;
         i < sequence->analysis->key_count && count < TRIES_MAX; i++) {
        const struct key *key = &sequence->keys[i];
        if (key->count < fewest * stride ||
            launches_in(sequence, key->first, key->last) * 10 < total)
            continue;
        tries = key->count == last_count ? tries + 1 : 0;
        last_count = key->count;
        if (tries >= TRIES_FOR_A_COUNT)
            continue;
        tried[count] = try_anchor(sequence, key, stride);
        tried[count].launches = tried[count].count < fewest ? 0 : tried[count].launches;
        most = tried[count].launches > most ? tried[count].launches : most;
        count++;
    }

    struct candidate best = {0};
    most = most < total ? most : total;
    for (struct candidate *each = tried; each < tried + count; each++) {
        bool covers = each->launches && each->launches * 5 >= most * 4;
        /* The rarest kernel may be one that the first pass doesn't launch yet. */
        bool starts_sooner = each->is_kernel && each->starts_alike &&
                             each->count == best.count + 1 && best.anchors &&
                             each->anchors[1] < best.anchors[0];
        bool is_better = !best.count || starts_sooner ||
                         (each->is_strict && each->count >= best.count * MUCH_FINER);
        free(covers && is_better ? best.anchors : each->anchors);
        if (covers && is_better)
            best = *each;
    }
    return best;
}

/* The most that a pass can have before its anchor: the first pass had to have it too. */
static size_t longest_lead(const struct sequence *sequence, const struct candidate *loop) {
    size_t *seen = xcalloc(sequence->analysis->key_count, sizeof *seen);
    for (size_t place = 0; place < loop->anchors[0]; place++)
        seen[event_at(sequence, place)->key]++;
    size_t next = loop->anchors[loop->model + 1];
    size_t lead = 0;
    for (; next - lead - 1 > loop->anchors[loop->model]; lead++) {
        const struct event *event = event_at(sequence, next - lead - 1);
        if (event->class == OP_KERNEL && seen[event->key]-- == 0)
            break;
    }
    free(seen);
    return lead;
}

/* How much of a pass comes before its anchor. Where the last pass stops is the best sign. Failing
 * that, a pass takes all that it can, except for waits with which the one before would end. */
static size_t find_lead(const struct sequence *sequence, const struct candidate *loop) {
    size_t model = loop->anchors[loop->model];
    size_t period = loop->anchors[loop->model + 1] - model;
    size_t last = loop->anchors[loop->count - 1];
    size_t tail = 0;
    while (tail < period && last + tail < sequence->count &&
           event_at(sequence, last + tail)->key == event_at(sequence, model + tail)->key)
        tail++;
    size_t lead = longest_lead(sequence, loop);
    bool ends_on_wait = !event_at(sequence, (tail < period ? model + tail : model))->waits;
    if (sequence->analysis->horizon_ns == INT64_MAX && period - tail <= lead && ends_on_wait)
        return period - tail;

    for (size_t at = lead; at > 0 && event_at(sequence, model + period - at)->class != OP_KERNEL;
         at--)
        if (event_at(sequence, model + period - at)->waits)
            lead = at - 1;
        else if (at == lead && event_at(sequence, model + period - at)->class == OP_TRANSFER)
            break;
    return lead;
}

/* The first pass has the model's lead in it somewhere, perhaps with other work between. */
static size_t find_beginning(const struct sequence *sequence, const struct candidate *loop,
                             size_t lead) {
    size_t beginning = loop->anchors[0];
    size_t next = loop->anchors[loop->model + 1];
    for (size_t step = 1; step <= lead; step++) {
        uint32_t wanted = event_at(sequence, next - step)->key;
        bool is_kernel = event_at(sequence, next - step)->class == OP_KERNEL;
        for (size_t place = beginning; place-- > 0 && beginning - place <= (is_kernel ? 256 : 8);)
            if (event_at(sequence, place)->key == wanted) {
                beginning = place;
                break;
            }
    }
    return beginning;
}

/* A loop whose passes launch a varying number of kernels has a wait for its anchor, and ends there.
 */
static size_t *cut_after_waits(struct sequence *sequence, const struct candidate *loop,
                               size_t *count) {
    size_t *cuts = NULL;
    size_t beginning = loop->anchors[0];
    while (beginning > 0 && !event_at(sequence, beginning - 1)->waits)
        beginning--;
    struct likeness model =
        compare(sequence, loop->anchors[loop->model], loop->anchors[loop->model + 1], 0);
    if (compare(sequence, beginning, loop->anchors[0], sequence->stamp).shared * 2 > model.kernels)
        *ARRAY_APPEND(cuts, *count) = beginning;
    for (size_t i = 0; i < loop->count; i++) {
        size_t cut = loop->anchors[i];
        size_t limit = i + 1 < loop->count ? loop->anchors[i + 1] : sequence->count;
        while (cut < limit && event_at(sequence, cut)->waits &&
               (cut == loop->anchors[i] || i + 1 < loop->count))
            cut++;
        *ARRAY_APPEND(cuts, *count) = cut;
    }
    return cuts;
}

static size_t *cut_before_anchors(const struct sequence *sequence, const struct candidate *loop,
                                  size_t *count) {
    size_t *cuts = NULL;
    size_t lead = find_lead(sequence, loop);
    *ARRAY_APPEND(cuts, *count) = find_beginning(sequence, loop, lead);
    for (size_t i = 1; i < loop->count; i++) {
        size_t room = loop->anchors[i] - loop->anchors[i - 1] - 1;
        *ARRAY_APPEND(cuts, *count) = loop->anchors[i] - (lead < room ? lead : room);
    }
    size_t period = loop->anchors[loop->model + 1] - loop->anchors[loop->model];
    size_t end = loop->anchors[loop->count - 1] + period - lead;
    if (sequence->analysis->horizon_ns == INT64_MAX) /* otherwise that pass may be cut short */
        *ARRAY_APPEND(cuts, *count) = end < sequence->count ? end : sequence->count;
    return cuts;
}

/* The first pass takes the calls before its work only as far as the second has them too. */
static void take_leading_calls(struct sequence *sequence, const size_t *cuts) {
    const struct event *events = sequence->analysis->events;
    struct pass *first = sequence->analysis->loop.passes;
    size_t floor = cuts[0] ? sequence->events[cuts[0] - 1] + 1 : 0;
    for (size_t model = sequence->events[cuts[1]]; model-- > first[1].first;)
        for (size_t at = first->first; at-- > floor;)
            if (events[at].key == events[model].key) {
                first->first = at;
                break;
            }
}

/* Frees and timers go with the work before them, and other calls with the work after. */
static void make_passes(struct sequence *sequence, const size_t *cuts, size_t cut_count) {
    struct analysis *analysis = sequence->analysis;
    struct loop *loop = &analysis->loop;
    const struct event *events = analysis->events;
    for (size_t i = 0; i + 1 < cut_count; i++) {
        struct pass pass = {.first = i ? loop->passes[i - 1].end : sequence->events[cuts[0]],
                            .end = sequence->events[cuts[i + 1] - 1] + 1};
        size_t allowed = i + 2 < cut_count || !i
                             ? SIZE_MAX
                             : loop->passes[i - 1].end - sequence->events[cuts[i] - 1] - 1;
        for (; allowed && pass.end < analysis->event_count &&
               (events[pass.end].class == OP_RELEASE || events[pass.end].class == OP_TIMER);
             allowed--)
            pass.end++;
        *ARRAY_APPEND(loop->passes, loop->count) = pass;
    }
    if (loop->count > 1)
        take_leading_calls(sequence, cuts);
    for (size_t i = 0; i < loop->count; i++) {
        struct pass *pass = &loop->passes[i];
        pass->start_ns = events[pass->first].start_ns;
        for (size_t at = pass->first; at < pass->end; at++)
            pass->end_ns = max_ns(pass->end_ns, events[at].end_ns);
        if (i > 0)
            pass[-1].end_ns = min_ns(pass[-1].end_ns, pass->start_ns);
    }
}

/* For the view, which finds the passes that are not stored. */
static void describe_tail(struct sequence *sequence, const struct candidate *found) {
    struct loop *loop = &sequence->analysis->loop;
    loop->is_cut_off = sequence->analysis->horizon_ns != INT64_MAX;
    if (!loop->count || (!loop->is_cut_off && loop->count <= PASSES_STORED_MAX))
        return;
    loop->stored = loop->count < PASSES_STORED_MAX ? loop->count : PASSES_STORED_MAX;
    const struct pass *last = &loop->passes[loop->stored - 1];
    size_t anchor = found->count - 1;
    while (anchor > 0 && sequence->events[found->anchors[anchor]] >= last->end)
        anchor--;
    loop->anchor = event_at(sequence, found->anchors[anchor]);
    loop->anchor_stride = found->stride;
    loop->anchor_lead = loop->anchor->waits
                            ? -1
                            : (int64_t)(sequence->events[found->anchors[anchor]] - last->first);
    loop->calls_in_pass = last->end - last->first;
}

static struct sequence read_sequence(struct analysis *analysis) {
    struct sequence sequence = {
        .analysis = analysis,
        .events = xcalloc(analysis->event_count + 1, sizeof(size_t)),
        .launches_before = xcalloc(analysis->event_count + 1, sizeof(size_t)),
        .keys = xcalloc(analysis->key_count + 1, sizeof(struct key)),
        .in_model = xcalloc(analysis->key_count + 1, sizeof(size_t)),
        .in_stretch = xcalloc(analysis->key_count + 1, sizeof(size_t)),
    };
    for (size_t i = 0; i < analysis->event_count; i++) {
        const struct event *event = &analysis->events[i];
        if (!event_is_work(event))
            continue;
        size_t place = sequence.count++;
        sequence.events[place] = i;
        sequence.launches_before[place + 1] =
            sequence.launches_before[place] + (event->class == OP_KERNEL);
        struct key *key = &sequence.keys[event->key];
        *key = (struct key){key->count + 1, key->count ? key->first : place, place, event->class,
                            event->key};
    }
    qsort(sequence.keys, analysis->key_count, sizeof *sequence.keys, by_count);
    return sequence;
}

/* Two passes are taken for a loop only if they are most of the run, as much else comes twice. */
size_t loop_from_sequence(struct analysis *analysis) {
    struct sequence sequence = read_sequence(analysis);
    struct candidate found = {0};
    for (size_t stride = 1; stride <= STRIDE_MAX && !found.count; stride++)
        found = choose(&sequence, 3, stride);
    if (!found.count)
        found = choose(&sequence, 2, 1);

    size_t launches = 0;
    if (found.count && found.anchors) {
        size_t count = 0;
        size_t *cuts = event_at(&sequence, found.anchors[0])->waits
                           ? cut_after_waits(&sequence, &found, &count)
                           : cut_before_anchors(&sequence, &found, &count);
        launches = launches_in(&sequence, cuts[0], cuts[count - 1]);
        size_t model = launches_in(&sequence, found.anchors[0], found.anchors[1]);
        if (count > 3 || (count == 3 && launches * 4 >= model * 7 &&
                          launches * 2 > sequence.launches_before[sequence.count]))
            make_passes(&sequence, cuts, count);
        describe_tail(&sequence, &found);
        free(cuts);
    }
    free(found.anchors);
    free(sequence.events);
    free(sequence.launches_before);
    free(sequence.keys);
    free(sequence.in_model);
    free(sequence.in_stretch);
    return analysis->loop.count ? launches : 0;
}
