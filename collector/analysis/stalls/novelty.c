#include "collector/analysis/stalls/novelty.h"

#include "collector/base/figures.h"
#include "collector/base/memory.h"
#include "collector/base/names.h"
#include "collector/base/sorted.h"

enum { KERNEL_BYTES = 48 };

static const char new_thread[] = "a new thread";

/* The first call of each sort. */
enum sort { NEW_KERNEL, NEW_SIZE, NEW_THREAD, SORT_END };

struct novelty novelty_open(struct analysis *analysis) {
    return (struct novelty){analysis, .new_thread_pass = UNKNOWN, .seen = KEYMAP_OF(bool)};
}

void novelty_close(struct novelty *novelty) {
    keymap_clear(&novelty->seen, NULL);
}

static void read_until(struct novelty *novelty, size_t end, const struct call *firsts[SORT_END]) {
    for (; novelty->next_call < end; novelty->next_call++) {
        const struct call *call = &novelty->analysis->timeline.calls[novelty->next_call];
        const int64_t keys[SORT_END][3] = {
            {NEW_KERNEL, call->kernel}, {NEW_SIZE, call->key, call->size}, {NEW_THREAD, call->tid}};
        for (int sort = 0; call->kind < IS_WAIT && sort < SORT_END; sort++) {
            bool is_new;
            keymap_get(&novelty->seen, keys[sort], sizeof keys[sort], &is_new);
            if (is_new && !firsts[sort] && (sort != NEW_KERNEL || call->kind == IS_LAUNCH))
                firsts[sort] = call;
        }
    }
}

static char *describe(struct catalog *catalog, const struct call *call, const char *what) {
    if (call->kind == IS_COPY)
        return call->size > 0 ? concat("the first copy of ", figure_bytes(call->size).text, NULL)
                              : NULL;
    char *kernel = name_shorten(name_of_kernel(catalog, call->kernel), KERNEL_BYTES);
    return reconcat(kernel, what, kernel, NULL);
}

/* Compiles are told apart by the statement that asked for them. */
static const char *find_recompile(struct analysis *analysis, const struct pass *pass) {
    const struct ledger *ledger = &analysis->ledger;
    size_t first = ledger_find(ledger, pass->span.start_ns);
    const struct cost *longest = NULL;
    for (size_t i = first; i < ledger_find(ledger, pass->span.end_ns); i++)
        if (ledger->costs[i].cause == CAUSE_RUNTIME_COMPILE &&
            (!longest || ledger->costs[i].duration_ns > longest->duration_ns))
            longest = &ledger->costs[i];
    const struct stack_facts *facts = facts_of(analysis, longest ? longest->stack : UNKNOWN);
    for (size_t i = 0; facts->statement && i < first; i++)
        if (ledger->costs[i].cause == CAUSE_RUNTIME_COMPILE &&
            facts_of(analysis, ledger->costs[i].stack)->statement == facts->statement)
            return catalog_take(analysis->catalog,
                                concat("another compile from ", facts->site, NULL));
    return NULL;
}

/* A new thread is no news where each pass has its own. */
const char *novelty_of(struct novelty *novelty, const struct pass *pass) {
    struct catalog *catalog = novelty->analysis->catalog;
    const struct pass *passes = novelty->analysis->loop.passes;
    const char *found = NULL;
    while (&passes[novelty->next_pass] <= pass) {
        const struct pass *each = &passes[novelty->next_pass++];
        const struct call *firsts[SORT_END] = {0};
        read_until(novelty, each->end, firsts);
        bool is_thread_news = firsts[NEW_THREAD] &&
                              (each->number <= 2 || novelty->new_thread_pass + 1 < each->number);
        novelty->new_thread_pass = firsts[NEW_THREAD] ? each->number : novelty->new_thread_pass;
        if (each != pass)
            continue;
        if (firsts[NEW_KERNEL])
            found = catalog_take(catalog,
                                 describe(catalog, firsts[NEW_KERNEL], "the first launch of "));
        else if (firsts[NEW_SIZE])
            found = catalog_take(catalog, describe(catalog, firsts[NEW_SIZE], "a new shape of "));
        else if (is_thread_news)
            found = new_thread;
    }
    return found ? found : find_recompile(novelty->analysis, pass);
}

bool novelty_is_a_thread(struct analysis *analysis, int64_t number) {
    const struct loop *loop = &analysis->loop;
    size_t index = SORTED_FIND(loop->passes, loop->count, number, number);
    if (index == loop->count || loop->passes[index].number != number)
        return false;
    struct novelty novelty = novelty_open(analysis);
    bool is = novelty_of(&novelty, &loop->passes[index]) == new_thread;
    novelty_close(&novelty);
    return is;
}
