#include "collector/analysis/passes/variants.h"

#include "collector/analysis/passes/extras.h"
#include "collector/analysis/stack_facts.h"
#include "collector/base/debug.h"
#include "collector/base/memory.h"
#include "collector/store/catalog.sql.h"

enum { CLOSE_LOOKS_MAX = 16, FEWEST_LAPS = 3, KNOWN_SHARE = 3 };

/* Where a kernel is launched. A lap is marked if it has an anchor of the loop found so far. */
enum { IN_MODEL = 1, IN_MARKED = 2, IN_UNMARKED = 4 };

struct search {
    struct catalog *catalog;
    struct sequence *sequence;
    unsigned *seen; /* by key */
};

static const char *statement_of(const struct search *search, uint32_t key) {
    const struct call *first = call_at(search->sequence, search->sequence->use_of[key]->first);
    int64_t stack = first->stack;
    if (stack == UNKNOWN && first->kernel != UNKNOWN) /* a tuner tried it before */
        stack = sql_kernel_stack_by_id(search->catalog->db, first->kernel).first_stack;
    return stack_facts_of(search->catalog, stack)->statement;
}

static int64_t waits_of_model(const struct sequence *sequence, const struct candidate *loop) {
    const struct occurrence *model = &loop->anchors[loop->model];
    return waits_in(sequence, model[0].place, model[1].place);
}

/* JAX waits in no call, so the only sign that a lap is a pass may be the upload of its input. */
static bool waits_or_uploads(const struct search *search, const struct candidate *loop) {
    return waits_of_model(search->sequence, loop) ||
           lap_copies(search->catalog, search->sequence, &loop->anchors[loop->model], "h2d");
}

static bool is_even(const struct sequence *sequence, const struct candidate *loop,
                    const struct occurrence *lap) {
    return lap_is_kept(sequence, lap) &&
           waits_in(sequence, lap[0].place, lap[1].place) == waits_of_model(sequence, loop) &&
           launches_are_near(launches_in(sequence, lap[0].place, lap[1].place),
                             launches_of_model(sequence, loop));
}

/* Of the laps from the first even one to the last. */
static bool is_mostly_even(const struct sequence *sequence, const struct candidate *loop) {
    size_t even = 0;
    size_t kept = 0;
    size_t kept_to_last = 0;
    for (const struct occurrence *lap = loop->anchors; lap + 1 < loop->anchors + loop->count;
         lap++) {
        bool is = is_even(sequence, loop, lap);
        even += is;
        kept += even && lap_is_kept(sequence, lap);
        kept_to_last = is ? kept : kept_to_last;
    }
    return even >= FEWEST_LAPS && even * 10 >= kept_to_last * 7;
}

/* Those in folds are taken to be even. */
static int64_t count_even(const struct sequence *sequence, const struct candidate *loop) {
    int64_t even = 0;
    for (size_t i = 0; i + 1 < loop->count; i++) {
        const struct occurrence *lap = &loop->anchors[i];
        even +=
            lap_is_kept(sequence, lap) ? is_even(sequence, loop, lap) : lap[1].number - lap->number;
    }
    return even;
}

static void note_kernels(struct search *search, const struct occurrence *lap, unsigned where) {
    for (size_t place = lap[0].place; place < lap[1].place; place++)
        if (call_at(search->sequence, place)->kind == IS_LAUNCH)
            search->seen[call_at(search->sequence, place)->key] |= where;
}

static void note_model(struct search *search, const struct candidate *loop) {
    memset(search->seen, 0, search->sequence->timeline->key_count * sizeof *search->seen);
    note_kernels(search, &loop->anchors[loop->model], IN_MODEL);
}

static int64_t count_launches(const struct search *search, const struct occurrence *lap,
                              unsigned mask, unsigned where) {
    int64_t count = 0;
    for (size_t place = lap[0].place; place < lap[1].place; place++) {
        const struct call *call = call_at(search->sequence, place);
        if ((search->seen[call->key] & mask) == where)
            count += timeline_weight(search->sequence->timeline, call->key);
    }
    return count;
}

static struct keymap statements_of(const struct search *search, unsigned mask, unsigned where) {
    struct keymap statements = KEYMAP_OF(bool);
    for (uint32_t key = 0; key < search->sequence->timeline->key_count; key++) {
        const char *statement =
            (search->seen[key] & mask) == where ? statement_of(search, key) : NULL;
        if (statement)
            keymap_get(&statements, &statement, sizeof statement, NULL);
    }
    return statements;
}

static bool is_among(struct keymap *statements, const char *statement) {
    return statement && keymap_find(statements, &statement, sizeof statement);
}

/* Numba tags a kernel's name anew each time that it makes one of the same function. */
static bool is_made_anew(const struct search *search, uint32_t key, const char *model) {
    const char *name =
        name_of_kernel(search->catalog, search->sequence->timeline->keys[key].kernel);
    const char *tag = name && model ? strstr(model, "[abi:") : NULL;
    return tag && strncmp(name, model, (size_t)(tag - model) + 1) == 0;
}

/* A kernel from one of the model's statements counts as the model's. One that runs only once does
 * not, as a warm-up may go through a list of them, unless it is the model's made anew. */
static void note_variants(struct search *search) {
    const struct timeline *timeline = search->sequence->timeline;
    struct keymap statements = statements_of(search, IN_MODEL, IN_MODEL);
    const char *single = NULL;
    for (uint32_t key = 0; key < timeline->key_count && !single; key++)
        if (search->seen[key] & IN_MODEL && search->sequence->use_of[key]->count == 1)
            single = name_of_kernel(search->catalog, timeline->keys[key].kernel);
    for (uint32_t key = 0; key < timeline->key_count; key++) {
        const struct key_use *use = search->sequence->use_of[key];
        bool counts = use && use->kind == IS_LAUNCH &&
                      (use->count > 1 || (single && is_made_anew(search, key, single)));
        if (counts && is_among(&statements, statement_of(search, key)))
            search->seen[key] |= IN_MODEL;
    }
    keymap_clear(&statements, NULL);
}

/* `usual` is the model's number of launches. */
static bool is_alike(const struct search *search, const struct occurrence *lap, int64_t usual) {
    return count_launches(search, lap, IN_MODEL, IN_MODEL) * KNOWN_SHARE >=
           max_ns(usual, launches_in(search->sequence, lap[0].place, lap[1].place));
}

/* Drops the occurrences in the set-up and after the loop. Returns whether a loop is left. */
static bool trim(struct search *search, struct candidate *loop) {
    const struct sequence *sequence = search->sequence;
    int64_t usual = launches_of_model(sequence, loop);
    note_model(search, loop);
    note_variants(search);
    size_t first = loop->model;
    size_t last = loop->model;
    size_t alike = 0;
    for (size_t i = 0; i + 1 < loop->count; i++) {
        const struct occurrence *lap = &loop->anchors[i];
        if (!lap_is_kept(sequence, lap) || !is_alike(search, lap, usual))
            continue;
        first = i < first ? i : first;
        last = i > last ? i : last;
        alike++;
    }
    size_t kept = 0;
    for (size_t i = first; i <= last; i++)
        kept += lap_is_kept(sequence, &loop->anchors[i]);
    candidate_narrow(sequence, loop, first, last);
    loop->launches =
        launches_in(sequence, loop->anchors[0].place, loop->anchors[loop->count - 1].place) + usual;
    return usual > 0 && alike >= FEWEST_LAPS && alike * 10 >= kept * 7;
}

/* How the laps of a coarser loop divide into those of a finer one. */
struct division {
    int64_t laps;
    int64_t single;
    int64_t plain; /* all their finer laps are even, so nothing there ends an outer pass */
    int64_t split; /* into several that have too few launches between them to be passes */
    bool is_regular;
};

static struct division divide(const struct sequence *sequence, const struct candidate *coarse,
                              const struct candidate *fine, bool *is_marked) {
    struct division division = {.is_regular = true};
    const struct occurrence *anchor = coarse->anchors;
    const struct occurrence *before = NULL;
    int64_t last_spacing = 0;
    bool is_plain = true;
    for (const struct occurrence *lap = fine->anchors; lap + 1 < fine->anchors + fine->count;
         lap++) {
        for (; anchor < coarse->anchors + coarse->count && anchor->place < lap[1].place; anchor++) {
            if (anchor->place < lap->place)
                continue;
            int64_t spacing = before ? lap->number - before->number : 0;
            division.laps += before != NULL;
            division.single += spacing == 1;
            division.plain += before && spacing && is_plain;
            division.split += spacing > 1 && launches_in(sequence, before->place, lap->place) * 4 <
                                                 spacing * launches_of_model(sequence, fine) * 3;
            division.is_regular &= !last_spacing || spacing == last_spacing;
            is_marked[lap - fine->anchors] = is_plain = true;
            last_spacing = spacing;
            before = lap;
        }
        is_plain &= !lap_is_kept(sequence, lap) || is_even(sequence, fine, lap);
    }
    return division;
}

/* Whether the marked laps' own kernels and these others are known to be of different statements. */
static bool are_other_statements(const struct search *search, unsigned mask) {
    struct keymap marked = statements_of(search, IN_MARKED | IN_UNMARKED, IN_MARKED);
    bool is_known = false;
    bool is_shared = false;
    for (uint32_t key = 0; key < search->sequence->timeline->key_count; key++) {
        const char *statement =
            (search->seen[key] & mask) == IN_UNMARKED ? statement_of(search, key) : NULL;
        is_known |= statement && keymap_count(&marked);
        is_shared |= is_among(&marked, statement);
    }
    keymap_clear(&marked, NULL);
    return is_known && !is_shared;
}

/* A lap's copies and waits. */
static size_t count_others(const struct sequence *sequence, const struct occurrence *lap) {
    size_t count = 0;
    for (size_t place = lap[0].place; place < lap[1].place; place++)
        count += call_at(sequence, place)->kind != IS_LAUNCH;
    return count;
}

/* Laps that come strictly in turn may as well be the stages of one pass. They are taken for passes
 * only if they are real work, with the same copies, and a kernel in place of nearly each. A rare
 * one, such as an epoch's short last batch, need only have the same copies. */
static bool are_one_for_one(const struct sequence *sequence, const struct candidate *loop,
                            bool is_rare) {
    int64_t usual = launches_of_model(sequence, loop);
    size_t others = count_others(sequence, &loop->anchors[loop->model]);
    size_t even = 0;
    size_t matching = 0;
    for (const struct occurrence *lap = loop->anchors; lap + 1 < loop->anchors + loop->count;
         lap++) {
        if (!is_even(sequence, loop, lap))
            continue;
        int64_t launches = launches_in(sequence, lap[0].place, lap[1].place);
        even++;
        matching += (is_rare || llabs(launches - usual) * 8 <= usual) &&
                    count_others(sequence, lap) == others;
    }
    return (is_rare || loop->is_kernel) && usual >= RICH_KERNELS &&
           (even - matching) * MUCH_FINER <= even;
}

/* An outer loop adds kernels to some laps. With variants, the other laps have kernels of their own,
 * or else most of the outer laps are a single one. */
static bool has_variants(struct search *search, const struct candidate *fine, const bool *is_marked,
                         struct division division) {
    const unsigned both = IN_MARKED | IN_UNMARKED;
    for (size_t i = 0; i + 1 < fine->count; i++)
        if (is_even(search->sequence, fine, &fine->anchors[i]))
            note_kernels(search, &fine->anchors[i], is_marked[i] ? IN_MARKED : IN_UNMARKED);
    size_t unmarked = 0;
    size_t with_own = 0;
    for (size_t i = 0; i + 1 < fine->count; i++) {
        if (is_marked[i] || !is_even(search->sequence, fine, &fine->anchors[i]))
            continue;
        unmarked++;
        with_own += count_launches(search, &fine->anchors[i], both, IN_UNMARKED) > 0;
    }
    bool has_own = with_own * 2 > unmarked;
    bool is_rare = (division.laps + 1) * OCCASIONAL_SHARE < fine->passes;
    bool takes_turns = has_own && waits_or_uploads(search, fine) &&
                       (!division.is_regular || are_one_for_one(search->sequence, fine, is_rare));
    return unmarked && division.split * 2 <= division.laps - division.single &&
           (takes_turns || division.single * 2 >= division.laps) &&
           !are_other_statements(search, has_own ? both : IN_UNMARKED);
}

/* Whether all its launches that have a statement are from the model's. */
static bool is_from_statements(const struct search *search, const struct occurrence *lap,
                               struct keymap *statements) {
    for (size_t place = lap[0].place; place < lap[1].place; place++) {
        const struct call *call = call_at(search->sequence, place);
        const char *statement = call->kind == IS_LAUNCH ? statement_of(search, call->key) : NULL;
        if (statement && !is_among(statements, statement))
            return false;
    }
    return true;
}

/* A pass may lack the anchor and be nothing like the others, as when it runs in another precision,
 * or without the usual graph. It still has its own input and result. Several of those in a row are
 * another loop, such as a validation. */
static bool has_lone_strangers(struct search *search, const struct candidate *fine,
                               const bool *is_marked) {
    const struct sequence *sequence = search->sequence;
    const struct occurrence *model = &fine->anchors[fine->model];
    if (call_at(sequence, model->place)->kind != IS_COPY ||
        lap_copies(search->catalog, sequence, model, "d2h") != 1 ||
        !lap_copies(search->catalog, sequence, model, "h2d"))
        return false;
    note_model(search, fine);
    struct keymap statements = statements_of(search, IN_MODEL, IN_MODEL);
    size_t strangers = 0;
    bool are_passes = true;
    for (size_t i = 1; are_passes && i + 2 < fine->count; i++) {
        const struct occurrence *lap = &fine->anchors[i];
        if (is_marked[i] || !lap_is_kept(sequence, lap))
            continue;
        strangers++;
        are_passes = is_marked[i + 1] && launches_in(sequence, lap[0].place, lap[1].place) &&
                     lap_copies(search->catalog, sequence, lap, "h2d") &&
                     lap_copies(search->catalog, sequence, lap, "d2h") == 1 &&
                     is_from_statements(search, lap, &statements);
    }
    keymap_clear(&statements, NULL);
    return are_passes && strangers && strangers * OCCASIONAL_SHARE <= fine->count;
}

/* `looks` counts the candidates whose launches had to be read. */
static bool is_better(struct search *search, struct candidate *fine, const struct candidate *found,
                      size_t *looks) {
    const struct sequence *sequence = search->sequence;
    bool *is_marked = xcalloc(fine->count, sizeof *is_marked);
    struct division division = divide(sequence, found, fine, is_marked);
    bool waits = waits_of_model(sequence, fine) > 0;
    bool is_timed = division.laps && extras_are_timed(sequence, fine, is_marked);
    if (is_timed ||
        (division.laps && (extras_only_read_back(search->catalog, sequence, fine, is_marked) ||
                           has_lone_strangers(search, fine, is_marked)))) {
        free(is_marked);
        bool is_loop = trim(search, fine) && fine->passes > found->passes;
        /* Nothing finer than a timed pass is one. */
        *looks = is_loop && is_timed ? CLOSE_LOOKS_MAX : *looks + 1;
        return is_loop;
    }
    bool may_be = division.laps
                      ? division.plain * 2 > division.laps &&
                            (waits_or_uploads(search, fine) || division.single * 2 >= division.laps)
                      : waits;
    *looks += may_be;
    /* A kernel that one odd pass launches several times adds laps, but no pass. */
    may_be = may_be && trim(search, fine) && fine->passes > found->passes &&
             (count_even(sequence, fine) - count_even(sequence, found)) * 2 >=
                 fine->passes - found->passes;
    if (may_be) {
        memset(is_marked, 0, fine->count * sizeof *is_marked);
        division = divide(sequence, found, fine, is_marked);
        may_be = division.laps
                     ? has_variants(search, fine, is_marked, division)
                     : waits && fine->launches * 2 > launches_in(sequence, 0, sequence->count);
    }
    free(is_marked);
    return may_be;
}

static bool varies(struct search *search, const struct candidate *loop) {
    if (!loop->anchors || !waits_of_model(search->sequence, loop) ||
        !is_mostly_even(search->sequence, loop))
        return false;
    note_model(search, loop);
    size_t unlike = 0;
    for (size_t i = 0; i + 1 < loop->count && unlike < 2; i++)
        unlike += is_even(search->sequence, loop, &loop->anchors[i]) &&
                  count_launches(search, &loop->anchors[i], IN_MODEL, 0);
    return unlike == 2;
}

/* Whether the work that ends with the first anchor is a pass. */
static bool follows_a_pass(struct search *search, const struct candidate *loop) {
    size_t first = loop->anchors[0].place;
    struct occurrence round[] = {{start_of_round(search->sequence, first + 1, 0)}, {first}};
    note_model(search, loop);
    note_variants(search);
    return is_alike(search, round, launches_of_model(search->sequence, loop));
}

static enum kin *find_kin(struct search *search, const struct candidate *loop) {
    const struct sequence *sequence = search->sequence;
    enum kin *kin = xcalloc(sequence->timeline->key_count, sizeof *kin);
    note_model(search, loop);
    struct keymap statements = statements_of(search, IN_MODEL, IN_MODEL);
    for (uint32_t key = 0; key < sequence->timeline->key_count; key++) {
        const struct key_use *use = sequence->use_of[key];
        const char *statement = use && use->kind == IS_LAUNCH ? statement_of(search, key) : NULL;
        if (search->seen[key] & IN_MODEL)
            kin[key] = OF_MODEL;
        else if (statement && keymap_count(&statements))
            kin[key] = is_among(&statements, statement) ? STANDS_IN : STRANGER;
    }
    keymap_clear(&statements, NULL);
    return kin;
}

void variants_improve(struct catalog *catalog, struct sequence *sequence, struct candidate *found) {
    size_t key_count = sequence->timeline->key_count;
    struct search search = {catalog, sequence, xcalloc(key_count + 1, sizeof(unsigned))};
    size_t looks = 0;
    for (const struct key_use *use = sequence->uses; use < sequence->uses + key_count; use++) {
        int64_t stride = comes_in_pairs(sequence, use) ? 2 : 1;
        if (looks == CLOSE_LOOKS_MAX || use->count / stride <= max_ns(found->passes, FEWEST_LAPS))
            continue;
        struct candidate fine = sequence_laps(sequence, use, stride);
        bool is_taken = fine.count && is_mostly_even(sequence, &fine) &&
                        is_better(&search, &fine, found, &looks);
        free(is_taken ? found->anchors : fine.anchors);
        if (is_taken) {
            debug_log("passes", "%lld that vary are taken in place of %lld", (long long)fine.passes,
                      (long long)found->passes);
            *found = fine;
        }
    }
    found->varies = varies(&search, found);
    bool ends_in_result = found->anchors &&
                          call_at(sequence, found->anchors->place)->kind == IS_COPY &&
                          call_at(sequence, found->anchors->place)->waits;
    found->follows_a_pass = (found->varies || ends_in_result) && follows_a_pass(&search, found);
    found->kin = found->anchors ? find_kin(&search, found) : NULL;
    free(search.seen);
}
