#include "collector/analysis/start/walk.h"

#include "collector/analysis/start/marks.h"
#include "collector/analysis/start/outside.h"
#include "collector/analysis/start/polls.h"
#include "collector/analysis/start/unseen_waits.h"
#include "collector/base/memory.h"

#define UNSEEN_NS (25 * MS_NS) /* for this long after its last look, a thread is as it was */

enum { DEPTH_MAX = 4, STUCK_TURNS = 64, HEADWAY_NS = 1000 };

struct walk {
    struct scene *scene;
    int64_t end_ns;
    struct leg *legs;
    size_t count;
    struct point *waiters; /* whose waits the path has left by, each at the start of that */
    size_t waiter_count;
    struct {
        const struct thread *thread;
        const struct look *look;
    } idle; /* the last wait that was found to be so */
};

/* Where the walk has got to. It goes no further back than `floor_ns`. */
struct cursor {
    struct point at;
    int64_t floor_ns;
    const struct look *waiter;
    int depth;
};

static void step(struct walk *walk, struct cursor *cursor, int64_t to_ns, const struct look *look,
                 enum cause cause) {
    to_ns = max_ns(to_ns, cursor->floor_ns);
    if (to_ns >= cursor->at.ns)
        return;
    if (cursor->waiter && cursor->at.ns <= cursor->waiter->span.start_ns)
        cursor->waiter = NULL;
    *ARRAY_APPEND(walk->legs, walk->count) =
        (struct leg){{to_ns, cursor->at.ns}, cursor->at.thread, look, cursor->waiter, cause};
    cursor->at.ns = to_ns;
}

/* Of the waits that led here, one on a line of the user's own says most. */
static void move(struct walk *walk, struct cursor *cursor, struct thread *thread,
                 const struct look *wait) {
    struct catalog *catalog = &walk->scene->catalog;
    if (thread->member != cursor->at.thread->member)
        cursor->waiter = NULL;
    else if (wait && wait->stack != UNKNOWN &&
             (!cursor->waiter || stack_facts_of(catalog, wait->stack)->site))
        cursor->waiter = wait;
    cursor->at.thread = thread;
}

/* A wait that leads nowhere counts only from when all else was ready: the waiters that led here,
 * and any thread that was still setting the device up. The path goes on from the last of those. */
static void end_at(struct walk *walk, struct cursor *cursor, const struct look *wait,
                   int64_t start_ns, enum cause cause) {
    struct point resume = {cursor->at.thread, start_ns};
    for (size_t i = 0; !cursor->depth && i < walk->waiter_count; i++)
        if (walk->waiters[i].ns > resume.ns && walk->waiters[i].ns < cursor->at.ns)
            resume = walk->waiters[i];
    struct scene *scene = walk->scene;
    for (size_t i = 0; cause == CAUSE_IDLE && !cursor->depth && i < scene->member_count; i++) {
        struct member *member = &scene->members[i];
        const struct mark *mark = marks_last_set_up(
            marks_of(scene, member, walk->end_ns),
            (struct span){resume.ns + SHORT_WAIT_NS, cursor->at.ns - SHORT_WAIT_NS});
        if (mark && member->thread_count)
            resume = (struct point){member_thread(member, mark->tid), mark->span.end_ns};
    }
    step(walk, cursor, resume.ns, wait, cause);
    move(walk, cursor, resume.thread, NULL);
}

static void walk_on(struct walk *walk, struct cursor *cursor);

// NOLINTNEXTLINE(misc-no-recursion): DEPTH_MAX deep
static void visit(struct walk *walk, struct cursor *cursor, struct point other,
                  const struct look *wait, int64_t start_ns) {
    struct cursor inner = *cursor;
    inner.floor_ns = max_ns(start_ns, cursor->floor_ns);
    inner.depth++;
    move(walk, &inner, other.thread, wait);
    step(walk, &inner, other.ns, thread_look_before(other.thread, other.ns), CAUSE_NONE);
    walk_on(walk, &inner);
    cursor->at.ns = inner.floor_ns;
}

static void follow(struct walk *walk, struct cursor *cursor, const struct link *link,
                   const struct look *wait) {
    for (size_t i = 0; !cursor->depth && i < link->relay_count; i++)
        *ARRAY_APPEND(walk->waiters, walk->waiter_count) = link->relays[i];
    move(walk, cursor, link->from.thread, wait);
    const struct look *look = thread_look_before(link->from.thread, link->from.ns);
    if (link->kind == LINK_THREAD) {
        step(walk, cursor, min_ns(link->from.ns, cursor->at.ns - 1), look,
             look->timed_out ? CAUSE_SLEEP : CAUSE_NONE);
        return;
    }
    if (link->kind == LINK_IDLE) {
        walk->idle.thread = link->from.thread;
        walk->idle.look = look;
    }
    end_at(walk, cursor, look,
           min_ns(polls_first_wait(link->from.thread, look)->span.start_ns, cursor->at.ns - 1),
           link->kind == LINK_IDLE ? CAUSE_IDLE : CAUSE_NETWORK);
}

/* An event loop that waits for a request also wakes for its timers. */
static bool is_still_idle(const struct walk *walk, const struct cursor *cursor,
                          const struct look *wait) {
    const struct look *idle = walk->idle.look;
    if (cursor->at.thread != walk->idle.thread || wait->stack != idle->stack ||
        wait->state != LOOK_CHANNEL)
        return false;
    FOR_EACH_AWAITED(end, walk->scene, wait->awaited)
        if (end_listens(end->kind))
            return true;
    return wait->awaited == idle->awaited;
}

static void note_waiter(struct walk *walk, const struct cursor *cursor, int64_t start_ns) {
    if (!cursor->depth)
        *ARRAY_APPEND(walk->waiters, walk->waiter_count) =
            (struct point){cursor->at.thread, start_ns};
}

/* The looks may put the end of a wait after a call that the thread has made since. */
static bool has_ended(const struct cursor *cursor, const struct look *wait) {
    return wait->span.end_ns - cursor->at.ns <= wait->lag_ns;
}

/* News that comes just as a wait runs out can't be told from none. But a loop that had let many run
 * out, and then went on, has got what it polled for. */
static void pass_timeouts(struct walk *walk, struct cursor *cursor, const struct look *wait) {
    struct thread *thread = cursor->at.thread;
    const struct look *first = polls_first_wait(thread, wait);
    struct span near = {wait->span.end_ns - wait->lag_ns, wait->span.end_ns + wait->lag_ns};
    if (is_still_idle(walk, cursor, wait) ||
        (first != wait && outside_find(walk->scene, thread, wait, near).is_shown)) {
        follow(walk, cursor, &(struct link){LINK_IDLE, cursor->at}, wait);
        return;
    }
    struct point awaited = polls_find_awaited(walk->scene, thread, wait);
    if (has_ended(cursor, wait))
        awaited.ns = min_ns(awaited.ns, cursor->at.ns - 1);
    bool polls_device =
        unseen_waits_overlap(marks_of(walk->scene, thread->member, walk->end_ns), thread->tid,
                             (struct span){first->span.start_ns, wait->span.end_ns});
    if (awaited.thread && awaited.ns < cursor->at.ns && !cursor->depth && !polls_device) {
        note_waiter(walk, cursor, first->span.start_ns);
        step(walk, cursor, awaited.ns, wait, CAUSE_SLEEP);
        move(walk, cursor, awaited.thread, wait);
        return;
    }
    for (const struct look *look = wait; look >= first && cursor->at.thread == thread; look--) {
        if (look_awaits(look))
            end_at(walk, cursor, look, look->span.start_ns, CAUSE_SLEEP);
        else
            step(walk, cursor, look->span.start_ns, look, CAUSE_NONE);
    }
}

// NOLINTNEXTLINE(misc-no-recursion)
static void pass_wait(struct walk *walk, struct cursor *cursor, const struct look *wait) {
    struct thread *thread = cursor->at.thread;
    int64_t start_ns = polls_first_wait(thread, wait)->span.start_ns;
    bool is_short = cursor->at.ns - start_ns < SHORT_WAIT_NS || wait->state == LOOK_GIL;
    struct link link = has_ended(cursor, wait) && wait->state != LOOK_GIL
                           ? wakers_find(walk->scene, cursor->at, wait)
                           : (struct link){LINK_NONE};
    if (link.kind == LINK_NONE && is_short) {
        link.from = (struct point){wakers_find_busiest(walk->scene, thread, wait), cursor->at.ns};
        link.kind = link.from.thread ? LINK_THREAD : LINK_NONE;
    }
    if (link.kind == LINK_NONE || cursor->depth >= DEPTH_MAX) {
        end_at(walk, cursor, wait, start_ns, CAUSE_UNEXPLAINED);
    } else if (link.kind == LINK_THREAD && (is_short || cursor->depth)) {
        visit(walk, cursor, link.from, wait, start_ns);
    } else {
        note_waiter(walk, cursor, start_ns);
        follow(walk, cursor, &link, wait);
    }
}

/* Before its first look, a thread is its maker. */
static void pass_birth(struct walk *walk, struct cursor *cursor) {
    struct thread *thread = cursor->at.thread;
    const struct member *member = thread->member;
    bool is_first = thread->tid == member->pid || thread == member_thread(member, member->pid);
    if (is_first)
        step(walk, cursor, member->life.start_ns, NULL, CAUSE_NONE);
    if (cursor->at.ns <= cursor->floor_ns)
        return;
    struct link link = wakers_find(walk->scene, cursor->at, NULL);
    const struct member *maker = is_first ? member->parent : member;
    while (maker && !maker->thread_count)
        maker = maker->parent;
    if (link.kind != LINK_NONE && !cursor->depth)
        follow(walk, cursor, &link, NULL);
    else if (maker)
        move(walk, cursor, member_thread(maker, maker->pid), NULL);
    else
        step(walk, cursor, cursor->floor_ns, NULL, CAUSE_UNEXPLAINED);
}

/* A wait inside a driver call is that call's own business. */
static bool is_in_call(struct walk *walk, const struct cursor *cursor, const struct look *look) {
    struct thread *thread = cursor->at.thread;
    struct span span = {look->span.start_ns, min_ns(look->span.end_ns, cursor->at.ns)};
    const struct marks *marks = marks_of(walk->scene, thread->member, walk->end_ns);
    return marks && marks_inside_ns(marks, thread->tid, span) * 2 > span_ns(span);
}

// NOLINTNEXTLINE(misc-no-recursion)
static void walk_on(struct walk *walk, struct cursor *cursor) {
    /* Links are inferred, and may lead in a circle. */
    int64_t headway_ns = cursor->at.ns;
    for (int turns = 0; cursor->at.ns > cursor->floor_ns; turns++) {
        if (headway_ns - cursor->at.ns >= HEADWAY_NS) {
            headway_ns = cursor->at.ns;
            turns = 0;
        }
        const struct look *look = thread_look_before(cursor->at.thread, cursor->at.ns);
        if (turns >= STUCK_TURNS)
            step(walk, cursor, look ? look->span.start_ns : cursor->floor_ns, look,
                 CAUSE_UNEXPLAINED);
        else if (!look)
            pass_birth(walk, cursor);
        else if (cursor->at.ns - look->span.end_ns > UNSEEN_NS)
            step(walk, cursor, look->span.end_ns, NULL, CAUSE_NONE);
        else if (look_ran_out(look) && !is_in_call(walk, cursor, look))
            pass_timeouts(walk, cursor, look);
        else if ((look_awaits(look) || look->state == LOOK_GIL) && !is_in_call(walk, cursor, look))
            pass_wait(walk, cursor, look);
        else
            step(walk, cursor, look->span.start_ns, look, CAUSE_NONE);
    }
}

struct leg *walk_back(struct scene *scene, struct point end, int64_t from_ns, size_t *count) {
    struct walk walk = {scene, end.ns};
    walk_on(&walk, &(struct cursor){end, from_ns});
    free(walk.waiters);
    for (size_t i = 0; i < walk.count / 2; i++) {
        struct leg other = walk.legs[walk.count - 1 - i];
        walk.legs[walk.count - 1 - i] = walk.legs[i];
        walk.legs[i] = other;
    }
    *count = walk.count;
    return walk.legs;
}
