#include "collector/analysis/start/polls.h"

#define RETRY_NS (5 * MS_NS) /* the most that a loop which polls does between two waits */

enum {
    RANK_CUT_SHORT = 1,
    RANK_WAS_WOKEN,
    RANK_MAY_HAVE_ENDED,
    RANK_CHILD_MAY_HAVE_ENDED,
    RANK_WAS_BUSY,
    RANK_CHILD_ENDED,
};

static bool is_like(const struct look *look, const struct look *wait) {
    return look->state == wait->state && look->stack == wait->stack;
}

/* A thread that wakes and waits again in the midst of a look has its new wait recorded twice. */
static bool is_head_of_next(const struct look *look) {
    return is_like(look, look + 1) && look->sightings == 1 && !look_ran_out(look);
}

/* The wait before this one, if that was the same and ran out. */
static const struct look *find_like_wait(const struct thread *thread, const struct look *wait) {
    const struct look *look = wait;
    while (look > thread->looks && (look_is_active(--look) || is_head_of_next(look)))
        continue;
    return look != wait && is_like(look, wait) && look_ran_out(look) ? look : NULL;
}

/* Of the look after a wait. However long it is, the thread had a processor only within that wait's
 * lag of its end. */
static bool was_queued(const struct look *look) {
    return look->state == LOOK_RUNNING && look->sightings <= 1;
}

/* On the line that waits, a thread which seems to run has woken and lacks a processor. */
static const struct look *find_turn_before(const struct thread *thread, const struct look *wait) {
    const struct look *like = find_like_wait(thread, wait);
    if (!like)
        return NULL;
    int64_t work_ns = 0;
    for (const struct look *look = like + 1; look < wait; look++) {
        int64_t ns = look->stack == UNKNOWN || look->stack != wait->stack ? span_ns(look->span) : 0;
        work_ns += look == like + 1 && was_queued(look) ? min_ns(ns, like->lag_ns) : ns;
    }
    return work_ns <= RETRY_NS + like->lag_ns ? like : NULL;
}

const struct look *polls_first_wait(const struct thread *thread, const struct look *wait) {
    for (const struct look *earlier; (earlier = find_turn_before(thread, wait));)
        wait = earlier;
    return wait;
}

/* When within the turn it ended, or began a wait that outlasted the turn, or else UNKNOWN. A thread
 * that does so time and again has finished nothing. */
static int64_t find_stop_ns(const struct scene *scene, const struct thread *thread,
                            struct span turn) {
    const struct look *look = thread_look_before(thread, turn.end_ns);
    if (!look)
        return UNKNOWN;
    if (look == &thread->looks[thread->count - 1] && look->span.end_ns < turn.end_ns &&
        look->span.end_ns < scene->seen.end_ns)
        return look->span.end_ns + look->lag_ns >= turn.start_ns ? look->span.end_ns : UNKNOWN;
    if (!look_awaits(look) && look->state != LOOK_ASLEEP)
        return UNKNOWN;
    look = polls_first_wait(thread, look);
    return look->span.start_ns >= turn.start_ns && !find_like_wait(thread, look)
               ? look->span.start_ns
               : UNKNOWN;
}

/* A thread that was found gone only after the turn may have been ended by the poller's going on. */
static bool may_have_outlived(const struct thread *thread, struct span turn) {
    const struct look *last = &thread->looks[thread->count - 1];
    return last->span.end_ns < turn.end_ns && last->span.end_ns + last->lag_ns > turn.end_ns;
}

/* The look itself if it is no work, or else the wait that the work followed. */
static const struct look *back_to_wait(const struct thread *thread, const struct look *look) {
    while (look > thread->looks && look_is_active(look))
        look--;
    return look;
}

/* Whether it was still going round a loop on a timer, as one is that the poller has ended. */
static bool is_in_loop(struct point stop) {
    const struct thread *thread = stop.thread;
    return find_like_wait(thread, back_to_wait(thread, thread_look_before(thread, stop.ns + 1)));
}

/* Whether nothing shows that it had left that loop when the poller woke: it may have lived on, and
 * was last seen before then at a place of an earlier turn. */
static bool was_still_looping(const struct thread *thread, int64_t woke_ns) {
    const struct look *last = &thread->looks[thread->count - 1];
    const struct look *seen = thread_look_before(thread, woke_ns);
    if (!seen || last->span.end_ns + last->lag_ns <= woke_ns)
        return false;
    seen -= seen > thread->looks && seen->sightings <= 1 && seen->span.end_ns > woke_ns;
    const struct look *wait = back_to_wait(thread, seen);
    for (const struct look *look = find_like_wait(thread, wait); look && look < wait; look++)
        if (is_like(look, seen))
            return true;
    return false;
}

static int rank_of(const struct thread *thread, const struct thread *poller, struct span turn) {
    const struct look *before = thread_look_before(thread, turn.start_ns);
    if (!before) /* the poller may have made it, on going on */
        return -1;
    bool may_be_later = may_have_outlived(thread, turn);
    if (member_is_child_of(thread->member, poller->member) && thread->tid == thread->member->pid &&
        thread->member->life.end_ns < turn.end_ns)
        return may_be_later ? RANK_CHILD_MAY_HAVE_ENDED : RANK_CHILD_ENDED;
    if (look_awaits(before))
        return RANK_WAS_WOKEN;
    return may_be_later ? RANK_MAY_HAVE_ENDED : RANK_WAS_BUSY;
}

/* `woke_ns` is UNKNOWN unless the turn has been widened past that moment. */
static struct point find_within(const struct scene *scene, const struct thread *poller,
                                struct span turn, int64_t woke_ns) {
    struct point found = {0};
    int best = 0;
    for (struct thread *thread = scene->threads; thread < scene->threads + scene->thread_count;
         thread++) {
        int64_t ns = thread == poller ? UNKNOWN : find_stop_ns(scene, thread, turn);
        int rank = ns == UNKNOWN ? -1 : rank_of(thread, poller, turn);
        if (rank > 0 && woke_ns != UNKNOWN && is_in_loop((struct point){thread, ns}))
            rank = was_still_looping(thread, woke_ns) ? -1 : RANK_CUT_SHORT;
        if (rank > best || (rank == best && ns > found.ns)) {
            found = (struct point){thread, ns};
            best = rank;
        }
    }
    return found;
}

/* The latest moment at which the poller may have seen what it polled for. Two moments within one
 * look may be seen in either order, and a thread that has woken may long lack a processor. */
static int64_t find_latest_ns(const struct thread *poller, const struct look *last_wait) {
    const struct look *next = last_wait + 1;
    bool is_late = next < poller->looks + poller->count && was_queued(next) &&
                   span_ns(next->span) > last_wait->lag_ns;
    return (is_late ? next : last_wait)->span.end_ns + last_wait->lag_ns;
}

struct point polls_find_awaited(const struct scene *scene, const struct thread *poller,
                                const struct look *last_wait) {
    const struct look *earlier = find_turn_before(poller, last_wait);
    if (!earlier)
        return (struct point){0};
    struct span turn = {earlier->span.end_ns - 2 * earlier->lag_ns, last_wait->span.end_ns};
    struct point found = find_within(scene, poller, turn, UNKNOWN);
    if (!found.thread || (may_have_outlived(found.thread, turn) && is_in_loop(found))) {
        turn.end_ns = find_latest_ns(poller, last_wait);
        found = find_within(scene, poller, turn, last_wait->span.end_ns);
    }
    found.ns = min_ns(found.ns, last_wait->span.end_ns - 1);
    return found;
}
