#include "collector/analysis/start/wakers.h"

#include "collector/analysis/start/outside.h"
#include "collector/analysis/start/polls.h"
#include "collector/base/memory.h"

#define SLACK_NS (1500 * US_NS)
#define LAG_MAX_NS (50 * MS_NS)
#define LATELY_NS (500 * MS_NS)

enum { SCORE_WORKED = 1, SCORE_CHANGED = 2, SCORE_WROTE = 4, SCORE_CONNECTED = 8 };
enum { STEPS_MAX = 64, OFTEN = 3, LOOKS_COUNTED = 256, WIDENING = 8 };

/* One question and those that it leads to, which all are about nearly the same moment. */
struct search {
    const struct scene *scene;
    const struct thread *chain[RELAYS_MAX + 1];
    size_t depth;
    int steps;
};

/* A wait, or with none a birth. */
struct question {
    struct thread *thread;
    const struct look *wait;
    int64_t ns;
    struct span near; /* in which the answer lies */
};

struct candidate {
    struct thread *thread;
    int score;
    const struct look *before; /* what it was doing when `near` began, or NULL if it wasn't born */
};

/* The answer lies no later than that to the question which led here, nor need it lie so late. So
 * every link leads back in time, however vague the looks are. */
static struct question ask(struct thread *thread, const struct look *wait,
                           const struct question *outer) {
    int64_t ns = min_ns(wait ? wait->span.end_ns : thread->looks[0].span.start_ns, outer->ns);
    int64_t reach_ns = min_ns((wait ? wait : thread->looks)->lag_ns, LAG_MAX_NS) + SLACK_NS;
    return (struct question){
        thread, wait, ns, {min_ns(ns - reach_ns, outer->near.start_ns), ns + reach_ns}};
}

static struct question ask_at(struct point point, const struct look *wait) {
    return ask(point.thread, wait, &(struct question){.ns = point.ns, .near = {point.ns}});
}

/* The last look at it may be well before its end, and the news of that later still. */
static bool has_ended_within(const struct member *member, struct span span) {
    return member->life.end_ns >= span.start_ns - LAG_MAX_NS && member->life.end_ns <= span.end_ns;
}

/* Negative if the member can't have ended the wait, and otherwise a score to begin from. */
static int channel_standing(const struct scene *scene, const struct question *question,
                            const struct member *member) {
    int standing = question->wait->awaited == UNKNOWN ? 0 : -1;
    FOR_EACH_AWAITED(end, scene, question->wait->awaited) {
        if (end->kind == END_PROCESS && member_is_child_of(member, question->thread->member) &&
            has_ended_within(member, question->near))
            return SCORE_CHANGED;
        FOR_EACH_HOLDER(holder, scene, end->far_end) {
            if (holder->member != member)
                continue;
            if (!end_listens(end->kind))
                standing = 0;
            else if (holder->found_ns >= question->near.start_ns &&
                     holder->found_ns < question->ns + RECENT_NS)
                return SCORE_CONNECTED;
        }
    }
    return standing;
}

static int standing_of(const struct scene *scene, const struct question *question,
                       const struct member *member) {
    const struct member *own = question->thread->member;
    const struct look *wait = question->wait;
    if (member->life.start_ns > question->near.end_ns ||
        member->life.end_ns < (wait ? wait->span.start_ns : question->ns) - LAG_MAX_NS)
        return -1;
    if (!wait)
        return member == (question->thread->tid == own->pid ? own->parent : own) ? 0 : -1;
    if (wait->state == LOOK_CHILD)
        return member_is_child_of(member, own) &&
                       (wait->awaited == UNKNOWN || wait->awaited == member->pid)
                   ? has_ended_within(member, question->near) * SCORE_CHANGED
                   : -1;
    if (wait->state == LOOK_CHANNEL)
        return channel_standing(scene, question, member);
    return member == own || (wait->state == LOOK_FUTEX && wait->awaited != UNKNOWN) ? 0 : -1;
}

/* Its score stays negative if it did nothing at that time. */
static struct candidate examine(const struct scene *scene, const struct question *question,
                                struct thread *thread) {
    struct span near = question->near;
    struct candidate found = {thread, -1, thread_look_before(thread, near.start_ns + 1)};
    const struct look *last = &thread->looks[thread->count - 1];
    if (last->span.end_ns + last->lag_ns < near.start_ns ||
        thread->looks[0].span.start_ns > near.end_ns)
        return found;
    /* The looks at this thread may have been later than those at the waiter. */
    if (found.before)
        near.end_ns = max_ns(near.end_ns, question->ns + min_ns(found.before->lag_ns, LAG_MAX_NS));
    int score = 0;
    bool has_run = false;
    for (const struct look *look = found.before ? found.before : thread->looks;
         look <= last && look->span.start_ns <= near.end_ns; look++) {
        bool is_new = look->span.start_ns >= near.start_ns;
        has_run |= is_new || look_is_active(look);
        bool was_active = look == thread->looks || look_is_active(look - 1);
        if ((is_new && !(look_is_active(look) && was_active)) || !look->sightings)
            score |= SCORE_CHANGED;
        if (look->has_written && look->span.start_ns >= near.start_ns - look->lag_ns &&
            question->wait && question->wait->state == LOOK_CHANNEL)
            score |= SCORE_WROTE;
    }
    if (last->span.end_ns <= near.end_ns && last->span.end_ns < scene->seen.end_ns)
        score |= SCORE_CHANGED;
    if (has_run || score)
        found.score = score;
    return found;
}

/* One that stopped often during the wait or lately, such as on a timer, may have done so now by
 * chance. */
static bool stops_often(const struct question *question, const struct candidate *candidate) {
    int stops = 0;
    const struct look *first = candidate->thread->looks;
    for (const struct look *look = candidate->before;
         question->wait && look && look > first && candidate->before - look < LOOKS_COUNTED &&
         look->span.start_ns > min_ns(question->wait->span.start_ns, question->ns - LATELY_NS);
         look--)
        stops += look_ran_out(look);
    return stops >= OFTEN;
}

static bool is_in_chain(const struct search *search, const struct thread *thread) {
    for (size_t i = 0; i < search->depth; i++)
        if (search->chain[i] == thread)
            return true;
    return false;
}

/* Where the news may have come from outside, or from anyone, a thread that merely ran is no
 * evidence. */
static bool is_enough(const struct question *question, struct outside outside,
                      const struct candidate *candidate) {
    const struct look *wait = question->wait;
    if (wait && wait->state == LOOK_CHANNEL && wait->awaited == UNKNOWN)
        return candidate->score >= SCORE_WROTE;
    if (wait && wait->state == LOOK_FUTEX && span_ns(wait->span) < SHORT_WAIT_NS &&
        candidate->thread->member != question->thread->member)
        return candidate->score >= SCORE_CHANGED && !stops_often(question, candidate);
    return outside.source == OUTSIDE_NOTHING || candidate->score > SCORE_CHANGED ||
           (candidate->score == SCORE_CHANGED && !outside.is_shown &&
            !stops_often(question, candidate));
}

struct choice {
    struct link link;
    int score;
    int rank;
    bool is_tied;
};

/* Between equal scores, a futex was likelier released within the waiter's own process, and a thread
 * made by the first of its process. */
static void consider(struct choice *choice, const struct question *question,
                     const struct candidate *candidate, const struct link *link) {
    const struct member *member = candidate->thread->member;
    const struct look *wait = question->wait;
    int rank = (candidate->score + 2) * 4;
    if (candidate->score >= SCORE_CHANGED && stops_often(question, candidate))
        rank -= candidate->score == SCORE_CHANGED + SCORE_WORKED ? 6 : 3;
    if (wait ? wait->state == LOOK_FUTEX && member == question->thread->member
             : candidate->thread->tid == member->pid)
        rank++;
    if (rank == choice->rank)
        choice->is_tied |= link->from.thread != choice->link.from.thread;
    if (rank > choice->rank)
        *choice = (struct choice){*link, candidate->score, rank};
}

static struct link answer(struct search *search, struct question question);

/* Where the news that a candidate gave came from. */
// NOLINTNEXTLINE(misc-no-recursion): RELAYS_MAX deep
static struct link trace_back(struct search *search, const struct question *question,
                              struct candidate *candidate) {
    struct thread *thread = candidate->thread;
    const struct look *before = candidate->before;
    bool was_woken = before && look_awaits(before) && !before->timed_out;
    if (was_woken && before->span.end_ns > question->near.end_ns)
        return (struct link){LINK_NONE};
    if (!before || was_woken) {
        struct link link = answer(search, ask(thread, before, question));
        if (link.kind != LINK_NONE && before && link.relay_count < RELAYS_MAX)
            link.relays[link.relay_count++] =
                (struct point){thread, polls_first_wait(thread, before)->span.start_ns};
        return link;
    }
    candidate->score += look_is_active(before) * SCORE_WORKED;
    const struct look *look = before;
    while (look + 1 < thread->looks + thread->count && look[1].span.start_ns < question->ns &&
           !look_awaits(&look[1]))
        look++;
    return (struct link){LINK_THREAD, {thread, min_ns(look->span.end_ns, question->ns)}};
}

// NOLINTNEXTLINE(misc-no-recursion)
static void consider_member(struct search *search, struct choice *choice,
                            const struct question *question, struct outside outside,
                            const struct member *member) {
    int standing = standing_of(search->scene, question, member);
    for (size_t i = 0; standing >= 0 && i < member->thread_count; i++) {
        struct candidate candidate = examine(search->scene, question, &member->threads[i]);
        if (candidate.score < 0 || is_in_chain(search, candidate.thread))
            continue;
        candidate.score += standing;
        struct link link = trace_back(search, question, &candidate);
        if (link.kind != LINK_NONE && is_enough(question, outside, &candidate))
            consider(choice, question, &candidate, &link);
    }
}

/* On a busy machine, a child can be gone from sight well before its parent hears of its end. */
// NOLINTNEXTLINE(misc-no-recursion)
static void consider_ended_children(struct search *search, struct choice *choice,
                                    const struct question *question, struct outside outside) {
    const struct scene *scene = search->scene;
    for (struct member *member = scene->members; member < scene->members + scene->member_count;
         member++) {
        struct question earlier = *question;
        earlier.near.start_ns = member->life.end_ns - SLACK_NS;
        if (earlier.near.start_ns < question->near.start_ns &&
            standing_of(scene, question, member) == SCORE_CHANGED)
            consider_member(search, choice, &earlier, outside, member);
    }
}

// NOLINTNEXTLINE(misc-no-recursion)
static struct link answer(struct search *search, struct question question) {
    const struct scene *scene = search->scene;
    if (search->depth > RELAYS_MAX || ++search->steps > STEPS_MAX)
        return (struct link){LINK_NONE};
    search->chain[search->depth++] = question.thread;

    const struct look *wait = question.wait;
    struct outside outside = outside_find(scene, question.thread, wait, question.near);
    struct choice choice = {.rank = -1};
    for (struct member *member = scene->members; member < scene->members + scene->member_count;
         member++)
        consider_member(search, &choice, &question, outside, member);
    if (choice.link.kind == LINK_NONE)
        consider_ended_children(search, &choice, &question, outside);
    search->depth--;
    if (choice.link.kind == LINK_NONE)
        return (struct link){outside.source == OUTSIDE_REQUEST  ? LINK_IDLE
                             : outside.source == OUTSIDE_SERVER ? LINK_NETWORK
                                                                : LINK_NONE,
                             {question.thread, question.ns}};
    bool is_guess = wait && choice.is_tied && choice.score < SCORE_CHANGED;
    return is_guess ? (struct link){LINK_NONE} : choice.link;
}

struct link wakers_find(const struct scene *scene, struct point at, const struct look *wait) {
    struct question question = ask_at(at, wait);
    struct link link = answer(&(struct search){scene}, question);
    /* On a busy machine, news can take long to arrive. */
    while (link.kind == LINK_NONE && wait && question.ns - question.near.start_ns < LAG_MAX_NS &&
           (question.ns - question.near.start_ns) * WIDENING < span_ns(wait->span)) {
        question.near.start_ns -= question.ns - question.near.start_ns;
        link = answer(&(struct search){scene}, question);
    }
    return link;
}

struct thread *wakers_find_busiest(const struct scene *scene, struct thread *thread,
                                   const struct look *wait) {
    struct question question = ask_at((struct point){thread, wait->span.end_ns}, wait);
    struct thread *busiest = NULL;
    int64_t most_ns = 0;
    for (struct thread *other = scene->threads; other < scene->threads + scene->thread_count;
         other++) {
        bool is_near = wait->state == LOOK_FUTEX
                           ? other->member == thread->member
                           : standing_of(scene, &question, other->member) >= 0;
        int64_t ns = 0;
        const struct look *look = is_near ? thread_look_before(other, wait->span.end_ns) : NULL;
        for (; look && look->span.end_ns > wait->span.start_ns;
             look = look == other->looks ? NULL : look - 1)
            if (look_works(look) && (wait->state != LOOK_GIL || look->stack != UNKNOWN))
                ns += min_ns(look->span.end_ns, wait->span.end_ns) -
                      max_ns(look->span.start_ns, wait->span.start_ns);
        if (other != thread && ns > most_ns) {
            most_ns = ns;
            busiest = other;
        }
    }
    return busiest;
}
