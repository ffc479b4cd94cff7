#include "collector/analysis/passes/anchors.h"

#include "collector/base/memory.h"

enum { TRIES_MAX = 48, TRIES_FOR_A_COUNT = 3, STRIDE_MAX = 4, ODD_LAPS_MAX = 3 };

struct likeness {
    int64_t kernels;
    int64_t shared;
    bool waits;
};

static int64_t calls_in_fold(const struct sequence *sequence, size_t fold, uint32_t key) {
    const struct fold *folds = sequence->timeline->folds;
    return folds[fold].is_trial ? 0 : fold_calls(folds[fold].block, key);
}

static void note_key(struct sequence *sequence, struct likeness *likeness, size_t key,
                     size_t model) {
    likeness->waits |= sequence->timeline->keys[key].waits;
    if (sequence->timeline->keys[key].kind != IS_LAUNCH || sequence->in_lap[key] == sequence->stamp)
        return;
    sequence->in_lap[key] = sequence->stamp;
    if (!model)
        sequence->in_model[key] = sequence->stamp;
    likeness->kernels++;
    likeness->shared += sequence->in_model[key] == model;
}

/* With a `model` stamp of 0, this lap becomes the model. Of a fold, only the kernels that most of
 * its laps must have had count. */
static struct likeness compare(struct sequence *sequence, struct occurrence from,
                               struct occurrence to, size_t model) {
    struct likeness likeness = {0};
    sequence->stamp++;
    for (size_t place = from.place; place < to.place; place++)
        note_key(sequence, &likeness, call_at(sequence, place)->key, model);
    for (size_t i = sequence->places[from.place].folds_before;
         i < sequence->places[to.place].folds_before; i++) {
        const struct fold *fold = &sequence->timeline->folds[i];
        for (size_t at = 0; !fold->is_trial && at < fold->block->tally_count; at++)
            if (fold->block->tallies[at].calls * 2 >= to.number - from.number)
                note_key(sequence, &likeness, (size_t)fold->block->tallies[at].key, model);
    }
    return likeness;
}

bool sequence_resembles(struct sequence *sequence, const struct candidate *loop, size_t from,
                        size_t to) {
    struct likeness model =
        compare(sequence, loop->anchors[loop->model], loop->anchors[loop->model + 1], 0);
    return compare(sequence, (struct occurrence){from}, (struct occurrence){to}, sequence->stamp)
                   .shared *
               2 >
           model.kernels;
}

/* 0 if it spans a fold. */
static int64_t lap_length(const struct sequence *sequence, const struct occurrence *anchor) {
    return has_fold(sequence, anchor[0].place, anchor[1].place)
               ? 0
               : (int64_t)(anchor[1].place - anchor[0].place);
}

static bool repeats_lap_before(const struct sequence *sequence, const struct occurrence *anchor) {
    size_t length = anchor[1].place - anchor[0].place;
    bool repeats = lap_length(sequence, anchor - 1) == (int64_t)length;
    for (size_t place = anchor[0].place; repeats && place < anchor[1].place; place++)
        repeats = call_at(sequence, place)->key == call_at(sequence, place - length)->key;
    return repeats;
}

/* The last lap of median length among the later half, or if those all span folds, among all. If
 * that is unlike the lap before it, one just before that isn't takes its place. */
static bool choose_model(const struct sequence *sequence, struct candidate *candidate) {
    int64_t *lengths = xcalloc(candidate->count, sizeof *lengths);
    size_t count = 0;
    for (size_t i = candidate->count - 1; i-- > 0 && (i >= (candidate->count - 1) / 2 || !count);) {
        lengths[count] = lap_length(sequence, &candidate->anchors[i]);
        count += lengths[count] > 0;
    }
    int64_t median = quantile_of(lengths, count, 0.5);
    free(lengths);
    for (candidate->model = candidate->count - 2;
         count && lap_length(sequence, &candidate->anchors[candidate->model]) != median;)
        candidate->model--;
    for (size_t i = candidate->model; count && i > 0 && i + ODD_LAPS_MAX >= candidate->model; i--)
        if (lap_length(sequence, &candidate->anchors[i]) == median &&
            repeats_lap_before(sequence, &candidate->anchors[i])) {
            candidate->model = i;
            break;
        }
    return count > 0;
}

/* Whether a fold between an anchor and the next kept call with its key, in one direction, has the
 * key too. The loop may then begin or end anywhere in that fold. */
static bool goes_into_fold(const struct sequence *sequence, size_t place, int step) {
    uint32_t key = call_at(sequence, place)->key;
    size_t other = place + (size_t)step;
    while (other < sequence->count && call_at(sequence, other)->key != key)
        other += (size_t)step;
    size_t from = step > 0 ? place : other == SIZE_MAX ? 0 : other;
    size_t to = step > 0 ? other : place;
    for (size_t i = sequence->places[from].folds_before; i < sequence->places[to].folds_before; i++)
        if (calls_in_fold(sequence, i, key))
            return true;
    return false;
}

void candidate_narrow(const struct sequence *sequence, struct candidate *candidate, size_t first,
                      size_t last) {
    struct occurrence *anchors = candidate->anchors;
    candidate->may_go_on = goes_into_fold(sequence, anchors[first].place, -1) ||
                           goes_into_fold(sequence, anchors[last + 1].place, 1);
    candidate->passes = anchors[last + 1].number - anchors[first].number + 1;
    candidate->count = last - first + 2;
    candidate->model -= first;
    memmove(anchors, anchors + first, candidate->count * sizeof *anchors);
}

/* Drops the occurrences in the set-up and after the loop, and counts the launches that are left.
 *
 * A fold shows what its laps have between them, and not that each has it. So most of the kept laps
 * must be alike too. And a fold that has other kernels beside the model's, with the loop on both
 * sides of it, is the loop with something else now and then. */
static void judge(struct sequence *sequence, struct candidate *candidate) {
    struct occurrence *anchors = candidate->anchors;
    size_t chosen = candidate->model;
    struct likeness model = compare(sequence, anchors[chosen], anchors[chosen + 1], 0);
    int64_t model_launches = launches_of_model(sequence, candidate);
    size_t stamp = sequence->stamp;
    size_t first = chosen;
    size_t last = chosen;
    size_t kept_alike = 0;
    int64_t alike = 0;
    int64_t equal = 0;
    int64_t interrupted = 0; /* laps in such folds, since the last that was alike */
    int64_t launches = model_launches;
    for (size_t i = 0; model.kernels && i + 1 < candidate->count; i++) {
        struct likeness lap = compare(sequence, anchors[i], anchors[i + 1], stamp);
        int64_t laps = anchors[i + 1].number - anchors[i].number;
        bool has_model = lap.shared * 10 >= model.kernels * 7;
        bool is_alike = has_model && lap.shared * 10 >= lap.kernels * 7;
        bool begins = i < first && lap.shared * 2 > model.kernels && /* and may do much else */
                      lap.kernels <= model.kernels * 3 + RICH_KERNELS;
        if (!is_alike && !begins) {
            interrupted += alike && has_model && laps > 1 ? laps : 0;
            continue;
        }
        candidate->starts_alike |= is_alike && alike == 0;
        first = begins ? i : first;
        last = i > last ? i : last;
        kept_alike++;
        alike += laps + interrupted;
        equal += lap.shared == model.kernels && lap.kernels == model.kernels ? laps : 0;
        launches += is_alike ? launches_in(sequence, anchors[i].place, anchors[i + 1].place)
                             : model_launches;
        launches += interrupted * model_launches;
        interrupted = 0;
    }
    int64_t laps = anchors[last + 1].number - anchors[first].number;
    if (alike * 10 < laps * 7 || kept_alike * 10 < (last + 1 - first) * 7 ||
        (!candidate->is_kernel && alike < 3))
        return;
    candidate->launches = launches;
    candidate->is_strict =
        equal * 200 >= laps * 199 && (model.waits || model.kernels >= RICH_KERNELS);
    candidate_narrow(sequence, candidate, first, last);
}

/* Counted from the end, as the set-up may use the same kernel. A pass ends with its last wait. */
struct candidate sequence_laps(const struct sequence *sequence, const struct key_use *use,
                               int64_t stride) {
    struct candidate candidate = {.stride = stride, .is_kernel = use->kind == IS_LAUNCH};
    int64_t left = use->count - call_at(sequence, use->first)->waits;
    size_t fold = sequence->places[0].folds_before;
    size_t place = use->first;
    do {
        while (fold < sequence->places[place].folds_before)
            left -= calls_in_fold(sequence, fold++, use->key);
        if (left % stride == 0)
            *ARRAY_APPEND(candidate.anchors, candidate.count) =
                (struct occurrence){place, -left / stride};
        left--;
    } while ((place = sequence->places[place].next_of_key));
    if (candidate.count < 2 || !choose_model(sequence, &candidate))
        candidate.count = 0;
    return candidate;
}

bool comes_in_pairs(const struct sequence *sequence, const struct key_use *use) {
    int64_t kept = 0;
    int64_t paired = 0;
    for (size_t place = use->first, next;
         use->kind == IS_WAIT && (next = sequence->places[place].next_of_key); place = next) {
        kept++;
        paired += next == place + 1;
    }
    return paired * 5 >= kept * 2 && paired * 5 <= kept * 3 && paired;
}

static struct candidate choose(struct sequence *sequence, int64_t fewest, int64_t stride) {
    struct candidate tried[TRIES_MAX];
    size_t count = 0;
    int64_t most = 0;
    int64_t total = launches_in(sequence, 0, sequence->count);
    int64_t last_count = 0;
    for (size_t i = 0, tries = 0; i < sequence->timeline->key_count && count < TRIES_MAX; i++) {
        const struct key_use *use = &sequence->uses[i];
        if (use->count < fewest * stride ||
            launches_in(sequence, use->first, use->last) * 10 < total)
            continue;
        tries = use->count == last_count ? tries + 1 : 0;
        last_count = use->count;
        if (tries >= TRIES_FOR_A_COUNT)
            continue;
        tried[count] =
            sequence_laps(sequence, use, stride == 1 && comes_in_pairs(sequence, use) ? 2 : stride);
        if (tried[count].count)
            judge(sequence, &tried[count]);
        tried[count].launches = tried[count].passes < fewest ? 0 : tried[count].launches;
        most = max_ns(most, tried[count].launches);
        count++;
    }

    struct candidate best = {0};
    most = min_ns(most, total);
    for (struct candidate *each = tried; each < tried + count; each++) {
        bool covers = each->launches && each->launches * 5 >= most * 4;
        /* The rarest kernel may be one that the first pass doesn't launch yet. */
        bool starts_sooner = covers && each->is_kernel && each->starts_alike &&
                             each->passes == best.passes + 1 && best.anchors &&
                             each->anchors[1].place < best.anchors[0].place;
        bool is_better = !best.passes || starts_sooner ||
                         (each->is_strict && each->passes >= best.passes * MUCH_FINER);
        free(covers && is_better ? best.anchors : each->anchors);
        if (covers && is_better)
            best = *each;
    }
    return best;
}

struct candidate sequence_find_anchors(struct sequence *sequence) {
    struct candidate found = {0};
    for (int64_t stride = 1; stride <= STRIDE_MAX && !found.anchors; stride++)
        found = choose(sequence, 3, stride);
    return found.anchors ? found : choose(sequence, 2, 1);
}

static int by_count(const void *left, const void *right) {
    const struct key_use *a = left;
    const struct key_use *b = right;
    if (a->count + a->doubts != b->count + b->doubts)
        return a->count + a->doubts < b->count + b->doubts ? -1 : 1;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    return (a->first > b->first) - (a->first < b->first);
}

static void count_doubts(struct sequence *sequence, size_t from) {
    const struct timeline *timeline = sequence->timeline;
    sequence->stamp++;
    for (size_t i = from; i < timeline->call_count; i++) {
        const struct call *call = &timeline->calls[i];
        sequence->stamp += call_is_work(call) && call->waits;
        if (!call->is_trial || call->kind != IS_LAUNCH)
            continue;
        sequence->uses[call->key].doubts += sequence->in_lap[call->key] != sequence->stamp;
        sequence->in_lap[call->key] = sequence->stamp;
    }
}

struct sequence sequence_read(const struct timeline *timeline, size_t from) {
    struct sequence sequence = {
        .timeline = timeline,
        .places = xcalloc(timeline->call_count - from + 1, sizeof *sequence.places),
        .uses = xcalloc(timeline->key_count + 1, sizeof *sequence.uses),
        .use_of = xcalloc(timeline->key_count + 1, sizeof(struct key_use *)),
        .in_model = xcalloc(timeline->key_count + 1, sizeof(size_t)),
        .in_lap = xcalloc(timeline->key_count + 1, sizeof(size_t)),
    };
    struct place_in_sequence next = {from, timeline_folds_before(timeline, from)};
    for (; next.call < timeline->call_count; next.call++) {
        for (const struct fold *fold; next.folds_before < timeline->fold_count &&
                                      (fold = &timeline->folds[next.folds_before])->at <= next.call;
             next.folds_before++)
            next.launches_before += fold->is_trial ? 0 : fold->launches;
        const struct call *call = &timeline->calls[next.call];
        if (!call_is_work(call))
            continue;
        size_t place = sequence.count++;
        sequence.places[place] = next;
        next.launches_before += timeline_weight(timeline, call->key);
        next.waits_before += call->waits;
        struct key_use *use = &sequence.uses[call->key];
        if (use->count)
            sequence.places[use->last].next_of_key = place;
        *use = (struct key_use){use->count + 1, use->count ? use->first : place, place, call->kind,
                                call->key};
    }
    sequence.places[sequence.count] = next;
    for (uint32_t key = 0; key < timeline->key_count; key++)
        for (size_t fold = sequence.places[0].folds_before;
             sequence.uses[key].count && fold < next.folds_before; fold++)
            sequence.uses[key].count += calls_in_fold(&sequence, fold, key);
    count_doubts(&sequence, from);
    qsort(sequence.uses, timeline->key_count, sizeof *sequence.uses, by_count);
    for (size_t i = 0; i < timeline->key_count; i++)
        if (sequence.uses[i].count)
            sequence.use_of[sequence.uses[i].key] = &sequence.uses[i];
    return sequence;
}

void sequence_free(struct sequence *sequence) {
    free(sequence->places);
    free(sequence->uses);
    free(sequence->use_of);
    free(sequence->in_model);
    free(sequence->in_lap);
}

size_t end_of_round(const struct sequence *sequence, size_t place) {
    while (place < sequence->count && !call_at(sequence, place)->waits)
        place++;
    while (place < sequence->count && call_at(sequence, place)->waits)
        place++;
    return place;
}

size_t start_of_round(const struct sequence *sequence, size_t end, size_t floor) {
    while (end > floor && call_at(sequence, end - 1)->waits)
        end--;
    while (end > floor && !call_at(sequence, end - 1)->waits)
        end--;
    return end;
}
