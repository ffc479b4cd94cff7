#include "collector/analysis/stalls/stalls.h"

#include "collector/analysis/passes/passes.h"
#include "collector/analysis/stalls/excess.h"
#include "collector/analysis/stalls/novelty.h"
#include "collector/analysis/stalls/stall_findings.h"
#include "collector/analysis/wording.h"
#include "collector/base/memory.h"
#include "collector/base/sorted.h"
#include "collector/store/stalls.sql.h"
#include "schema/stalls.h"

enum { STALLS_MAX = 1000, USUAL_SHARE = 10, SPREADS = 3, ENOUGH_FOR_SPREAD = 8, COMPARED_MAX = 8 };
enum { FEWEST_WHOLE = 3, LOOPS_MAX = 8 };

/* What some turns usually take. */
struct norm {
    int64_t ns;
    int64_t spread_ns;
    bool is_whole; /* otherwise they may have had host time that was not seen */
    const struct turn *examples[COMPARED_MAX];
    size_t example_count;
};

struct comparison {
    struct excess excess;
    struct norm norm;
};

struct slow_turn {
    const struct turn *turn;
    struct comparison with_like; /* or with all turns, if its like are no measure */
    struct comparison with_all;  /* if its like are slow too; otherwise it has no excess */
};

struct search {
    struct norm whole; /* of all the turns */
    size_t turn_count;
    int64_t warm_up_passes; /* which are not judged */
    struct slow_turn *slow;
    size_t count;
};

/* The earliest are the likeliest to have samples. */
static void offer_example(struct norm *norm, const struct turn *turn) {
    size_t latest = 0;
    for (size_t i = 1; i < norm->example_count; i++)
        latest = norm->examples[i]->pass > norm->examples[latest]->pass ? i : latest;
    if (norm->example_count < COMPARED_MAX)
        norm->examples[norm->example_count++] = turn;
    else if (turn->pass < norm->examples[latest]->pass)
        norm->examples[latest] = turn;
}

/* From the whole ones, unless they are too few to measure each other. The median of an even number
 * is the lower. */
static struct norm find_norm(const struct turn *turns, size_t count) {
    size_t whole = 0;
    for (size_t i = 0; i < count; i++)
        whole += turns[i].is_whole;
    bool has_whole = whole >= FEWEST_WHOLE || whole * 2 > count;
    int64_t *times = xcalloc(count, sizeof *times);
    size_t used = 0;
    for (size_t i = 0; i < count; i++)
        if (turns[i].is_whole == has_whole)
            times[used++] = turns[i].ns;
    qsort(times, used, sizeof *times, sorted_by_first_value);
    struct norm norm = {times[(used - 1) / 2], .is_whole = has_whole};
    if (used >= ENOUGH_FOR_SPREAD)
        norm.spread_ns = times[(used - 1) * 3 / 4] - times[used / 4];
    for (size_t i = 0; i < count; i++)
        if (turns[i].is_whole == has_whole && turns[i].ns <= norm.ns)
            offer_example(&norm, &turns[i]);
    free(times);
    return norm;
}

static bool is_slow(int64_t ns, const struct norm *norm) {
    return ns - norm->ns >= max_ns(SMALLEST_STALL_NS, norm->ns / USUAL_SHARE);
}

static struct comparison set_against(const struct turn *turn, const struct norm *norm) {
    struct excess excess = {turn->ns - norm->ns, .may_be_lead = turn->is_whole && !norm->is_whole};
    excess.may_be_work = excess.may_be_lead || excess.ns <= norm->spread_ns * SPREADS;
    for (size_t i = 0; i < norm->example_count; i++)
        excess.adds_downloads |= turn->downloads.count > norm->examples[i]->downloads.count;
    return (struct comparison){excess, *norm};
}

static bool only_copies_more(const struct turn *turn, const struct norm *norm) {
    bool does = turn->launches && norm->example_count;
    for (size_t i = 0; i < norm->example_count; i++)
        does &= norm->examples[i]->launches == turn->launches &&
                norm->examples[i]->signature == norm->examples[0]->signature;
    return does;
}

/* A rare kind may be slow each time, and so is also set against all. */
static void set_against_all(struct slow_turn *slow, const struct norm *like,
                            const struct norm *whole) {
    struct comparison with_all = set_against(slow->turn, whole);
    bool copies_more = only_copies_more(slow->turn, whole);
    with_all.excess.may_be_copies = copies_more;
    with_all.excess.may_be_work |= !copies_more;
    bool are_all_slow = is_slow(like->ns, whole);
    if (!is_slow(slow->turn->ns, like) || slow->with_like.excess.may_be_work ||
        (copies_more && are_all_slow))
        slow->with_like = with_all;
    else if (are_all_slow)
        slow->with_all = with_all;
}

/* For turns that are alike. */
static void find_slow(struct search *search, const struct turn *turns, size_t count) {
    struct norm like = find_norm(turns, count);
    bool is_rare = count * 2 < search->turn_count;
    for (const struct turn *turn = turns; turn < turns + count; turn++) {
        struct slow_turn slow = {turn, set_against(turn, &like)};
        if (is_rare)
            set_against_all(&slow, &like, &search->whole);
        if (turn->pass->number > search->warm_up_passes && is_slow(turn->ns, &slow.with_like.norm))
            *ARRAY_APPEND(search->slow, search->count) = slow;
    }
}

static int by_likeness(const void *left, const void *right) {
    const struct turn *a = left;
    const struct turn *b = right;
    if (a->signature != b->signature)
        return a->signature < b->signature ? -1 : 1;
    return (a->pass > b->pass) - (a->pass < b->pass);
}

static int by_pass(const void *left, const void *right) {
    const struct pass *a = ((const struct slow_turn *)left)->turn->pass;
    const struct pass *b = ((const struct slow_turn *)right)->turn->pass;
    return (a > b) - (a < b);
}

static int by_excess(const void *left, const void *right) {
    const struct slow_turn *a = left;
    const struct slow_turn *b = right;
    int64_t more_ns = a->with_like.excess.ns - b->with_like.excess.ns;
    return more_ns ? (more_ns < 0 ? 1 : -1) : by_pass(a, b);
}

/* Passes that only had more work must not crowd out the others, so each sort has its own limit. */
static void keep_longest(struct search *search) {
    if (!search->count)
        return;
    qsort(search->slow, search->count, sizeof *search->slow, by_excess);
    size_t seen[2] = {0};
    size_t kept = 0;
    for (size_t i = 0; i < search->count; i++)
        if (seen[search->slow[i].with_like.excess.may_be_work]++ < STALLS_MAX)
            search->slow[kept++] = search->slow[i];
    search->count = kept;
    qsort(search->slow, search->count, sizeof *search->slow, by_pass);
}

/* Returns the sum of the shares, whose items are the caller's to free. */
static int64_t explain(struct analysis *analysis, const struct turn *turn,
                       const struct comparison *comparison, struct shares *shares) {
    const struct norm *norm = &comparison->norm;
    struct shares usual = {0};
    for (size_t i = 0; i < norm->example_count; i++)
        shares_add_turn(analysis, norm->examples[i], &usual);
    shares_add_turn(analysis, turn, shares);
    excess_share_out(shares, turn, comparison->excess, &usual, norm->example_count);
    free(usual.items);
    int64_t total_ns = 0;
    for (size_t i = 0; i < shares->count; i++)
        total_ns += shares->items[i].ns;
    return total_ns;
}

static void store_stall(struct novelty *novelty, const struct slow_turn *slow) {
    struct analysis *analysis = novelty->analysis;
    struct catalog *catalog = analysis->catalog;
    struct shares accounts[2] = {0};
    int64_t total_ns = explain(analysis, slow->turn, &slow->with_like, &accounts[0]);
    int64_t other_ns =
        slow->with_all.excess.ns ? explain(analysis, slow->turn, &slow->with_all, &accounts[1]) : 0;
    struct shares shares = accounts[other_ns > total_ns];
    total_ns = max_ns(total_ns, other_ns);
    const char *news = novelty_of(novelty, slow->turn->pass);
    for (size_t i = 0; total_ns >= SMALLEST_STALL_NS && i < shares.count; i++) {
        const struct cost *cost = &shares.items[i].longest;
        char *evidence = wording_evidence(catalog, cost);
        sql_stalls_add(catalog->db, catalog->process, slow->turn->pass->number, cost->start_ns,
                       shares.items[i].ns, causes[cost->cause].name, cost->subject, news, evidence,
                       cost->stack, slow->turn->ns);
        free(evidence);
    }
    free(accounts[0].items);
    free(accounts[1].items);
}

static void search_loop(struct analysis *analysis, int64_t warm_up_passes) {
    size_t count = 0;
    struct turn *turns = turns_find(analysis, &count);
    struct search search = {.turn_count = count, .warm_up_passes = warm_up_passes};
    if (count) {
        qsort(turns, count, sizeof *turns, by_likeness);
        search.whole = find_norm(turns, count);
    }
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && turns[end].signature == turns[first].signature;)
            end++;
        find_slow(&search, &turns[first], end - first);
    }
    keep_longest(&search);
    struct novelty novelty = novelty_open(analysis);
    for (size_t i = 0; i < search.count; i++)
        store_stall(&novelty, &search.slow[i]);
    novelty_close(&novelty);
    free(search.slow);
    free(turns);
}

void stalls_store(struct analysis *analysis, bool repeats_plans) {
    struct catalog *catalog = analysis->catalog;
    sql_stalls_forget(catalog->db, catalog->process);
    if (!timeline_is_cut_off(&analysis->timeline))
        sql_stalls_mark_sought(catalog->db, catalog->process);
    turns_bridge_forks(analysis);
    const struct loop main_loop = analysis->loop;
    for (int loops = 1; analysis->loop.count; loops++) {
        /* The gate knows only when the main loop became steady. */
        search_loop(analysis, loops > 1 ? analysis->loop.steady_from : 0);
        struct pass *searched = analysis->loop.passes;
        analysis->loop = loops < LOOPS_MAX ? passes_find_later(analysis) : (struct loop){0};
        if (searched != main_loop.passes)
            free(searched);
    }
    analysis->loop = main_loop;
    stall_findings_store(analysis, repeats_plans);
}
