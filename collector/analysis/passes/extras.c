#include "collector/analysis/passes/extras.h"

#include "collector/analysis/stack_facts.h"

#include <stdlib.h>
#include <string.h>

size_t lap_copies(struct catalog *catalog, const struct sequence *sequence,
                  const struct occurrence *lap, const char *direction) {
    size_t count = 0;
    for (size_t place = lap[0].place; place < lap[1].place; place++) {
        const struct call *call = call_at(sequence, place);
        count += call->kind == IS_COPY && strcmp(name_of_call(catalog, call->name), direction) == 0;
    }
    return count;
}

/* How far from its end a lap first waits twice in a row, as a program does that times each pass. Or
 * 0. */
static size_t find_paired_waits(const struct sequence *sequence, const struct occurrence *lap) {
    for (size_t place = lap[0].place + 1; place + 1 < lap[1].place; place++)
        if (call_at(sequence, place)->kind == IS_WAIT &&
            call_at(sequence, place + 1)->key == call_at(sequence, place)->key)
            return lap[1].place - place;
    return 0;
}

/* Whether a lap is the model's calls, with any others before the paired waits. */
static bool adds_within(const struct sequence *sequence, const struct occurrence *model,
                        const struct occurrence *lap) {
    size_t place = model[1].place;
    for (size_t own = lap[1].place; own > lap[0].place && place > model[0].place; own--)
        place -= call_at(sequence, own - 1)->key == call_at(sequence, place - 1)->key;
    return place == model[0].place &&
           find_paired_waits(sequence, lap) == find_paired_waits(sequence, model);
}

bool extras_are_timed(const struct sequence *sequence, const struct candidate *fine,
                      const bool *is_marked) {
    const struct occurrence *model = &fine->anchors[fine->model];
    bool is_timed = fine->is_kernel && find_paired_waits(sequence, model);
    size_t marked = 0;
    for (size_t i = 0; is_timed && i + 1 < fine->count; i++) {
        const struct occurrence *lap = &fine->anchors[i];
        if (!is_marked[i] || !lap_is_kept(sequence, lap))
            continue;
        if (!adds_within(sequence, model, lap))
            return false;
        marked++;
    }
    return marked && marked * OCCASIONAL_SHARE <= fine->count;
}

static bool has_two_threads(const struct sequence *sequence, const struct occurrence *lap) {
    int64_t tid = call_at(sequence, lap->place)->tid;
    for (size_t place = lap[0].place; place < lap[1].place; place++)
        if (call_at(sequence, place)->kind == IS_LAUNCH && call_at(sequence, place)->tid != tid)
            return true;
    return false;
}

static bool updates(struct catalog *catalog, const struct sequence *sequence,
                    const struct occurrence *lap) {
    for (size_t place = lap[0].place; place < lap[1].place; place++) {
        const struct key_use *use = sequence->use_of[call_at(sequence, place)->key];
        if (use->kind == IS_LAUNCH &&
            stack_facts_of(catalog, call_at(sequence, use->first)->stack)->is_in_optimiser)
            return true;
    }
    return false;
}

/* A model's layers repeat too, and its result is read after them. But a step uploads its own input,
 * or has a second thread for its gradients. A lap that never waits would have no time of its own,
 * and one that leaves the optimiser to a later lap only gathers gradients. */
bool extras_only_read_back(struct catalog *catalog, const struct sequence *sequence,
                           const struct candidate *fine, const bool *is_marked) {
    const struct occurrence *model = &fine->anchors[fine->model];
    int64_t usual = launches_of_model(sequence, fine);
    if (!fine->is_kernel || usual < RICH_KERNELS ||
        !waits_in(sequence, model[0].place, model[1].place))
        return false;
    size_t uploads = lap_copies(catalog, sequence, model, "h2d");
    size_t results = lap_copies(catalog, sequence, model, "d2h");
    bool is_step = updates(catalog, sequence, model);
    size_t marked = 0;
    size_t reading = 0;
    for (size_t i = 0; i + 1 < fine->count; i++) {
        const struct occurrence *lap = &fine->anchors[i];
        if (!is_marked[i] || !lap_is_kept(sequence, lap))
            continue;
        marked++;
        reading += llabs(launches_in(sequence, lap[0].place, lap[1].place) - usual) <=
                       usual / OCCASIONAL_SHARE + RICH_KERNELS &&
                   lap_copies(catalog, sequence, lap, "h2d") == uploads &&
                   lap_copies(catalog, sequence, lap, "d2h") > results &&
                   (is_step || !updates(catalog, sequence, lap));
    }
    return reading * 2 > marked && marked * OCCASIONAL_SHARE <= fine->count &&
           (uploads || has_two_threads(sequence, model));
}
