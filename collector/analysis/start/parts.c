#include "collector/analysis/start/parts.h"

#include "collector/analysis/start/marks.h"
#include "collector/base/memory.h"

#define WATCHER_START_NS                                                                           \
    (50 * MS_NS) /* from the shim's load to a watcher's first look, at most                        \
                  */

/* That of the compiler that this process is, or was started by. */
static const char *find_compiler(const struct member *member) {
    const char *compiler = NULL;
    for (; member && member->process == UNKNOWN; member = member->parent)
        if (activity_is_compiler(member->program))
            compiler = member->program;
    return compiler;
}

static const struct activity *cold_activity(struct scene *scene, int64_t stack) {
    const struct activity *activity = stack_facts_of(&scene->catalog, stack)->activity;
    return activity && activity->cause != CAUSE_HOST_WORK ? activity : NULL;
}

static void name_step(const struct look *look, struct part *part) {
    part->step = look->step;
    part->subject = look->step == STEP_LOAD ? look->file : look->package;
    part->cause = look->step == STEP_LOAD ? CAUSE_LIBRARY_LOAD
                  : look->step == STEP_IMPORT || look->step == STEP_OWN_IMPORT
                      ? CAUSE_IMPORT
                      : CAUSE_BYTECODE_COMPILE;
}

/* A compiler may hand its work to a pool, whose threads wake each other. */
static const struct look *find_waiter(struct scene *scene, const struct leg *leg, int64_t ns) {
    const struct member *member = leg->thread->member;
    for (size_t i = 0; !leg->waiter && i < member->thread_count; i++) {
        const struct look *look = thread_look_before(&member->threads[i], ns + 1);
        const struct activity *activity = look && look->span.end_ns > ns && look_awaits(look)
                                              ? cold_activity(scene, look->stack)
                                              : NULL;
        if (activity && activity->cause == CAUSE_RUNTIME_COMPILE)
            return look;
    }
    return leg->waiter ? leg->waiter : leg->look;
}

/* A thread with no Python frames works for the line that waits for it. Failing that, a collector's
 * own samples may have its native frames. */
static void name_code(struct scene *scene, const struct leg *leg, struct part *part) {
    const struct member *member = leg->thread->member;
    const struct look *look =
        leg->look->stack == UNKNOWN ? find_waiter(scene, leg, part->span.start_ns) : leg->look;
    const struct sample *sample =
        member->marks ? sample_at(&member->marks->samples, leg->thread->tid, part->span.start_ns)
                      : NULL;
    part->package = look->package;
    part->stack = look->stack == UNKNOWN && sample ? sample->stack : look->stack;
    const struct activity *activity = cold_activity(scene, part->stack);
    const struct stack_facts *facts = stack_facts_of(&scene->catalog, part->stack);
    const char *compiler = find_compiler(member);
    if (compiler) {
        part->cause = CAUSE_RUNTIME_COMPILE;
        part->subject = compiler;
    } else if (look->step && !(look->step == STEP_OWN_IMPORT && activity)) {
        name_step(look, part);
    } else if (activity) {
        part->cause = activity->cause;
        part->subject = activity->name;
    } else if (facts->owner && starts_with(facts->owner, "ld-")) {
        part->cause = CAUSE_LIBRARY_LOAD;
    } else if (part->span.start_ns < member->begun_ns) {
        part->cause = CAUSE_PROCESS_START;
        part->subject = member->program;
        part->span.end_ns = min_ns(part->span.end_ns, member->begun_ns);
    } else if (look->sightings || part->stack != UNKNOWN) {
        part->cause = CAUSE_HOST_WORK;
        part->subject = facts->is_users && facts->function ? facts->function
                        : facts->owner                     ? facts->owner
                                                           : member->program;
        part->asked_from = !facts->site && leg->waiter ? leg->waiter->stack : UNKNOWN;
    }
}

static void name_reading(const struct look *look, struct part *part) {
    part->cause = CAUSE_FILE_READ;
    part->subject = look->file;
    part->is_inferred = true;
    part->evidence = NULL;
    double whole_ns = (double)(look->state == LOOK_DISK ? span_ns(look->span) : look->reading_ns);
    double share = (double)min_ns(span_ns(part->span), (int64_t)whole_ns) / whole_ns;
    part->bytes = (int64_t)(share * (double)look->read_bytes);
    part->disk_bytes = (int64_t)(share * (double)look->disk_bytes);
}

static void name_look(struct scene *scene, const struct leg *leg, struct part *part) {
    const struct look *look = leg->look;
    const struct member *member = leg->thread->member;
    if (!look) {
        int64_t unseen_ns = leg->thread->looks[0].span.start_ns - member->loaded_ns;
        bool is_brief = member->loaded_ns != UNKNOWN && unseen_ns < WATCHER_START_NS;
        int64_t until_ns =
            is_brief || member->loaded_ns == UNKNOWN ? member->begun_ns : member->loaded_ns;
        if (part->span.start_ns < until_ns) {
            part->cause = CAUSE_PROCESS_START;
            part->subject = member->program;
            part->span.end_ns = min_ns(part->span.end_ns, until_ns);
        }
        return;
    }
    int64_t reads_from_ns = look->span.end_ns - look->reading_ns;
    if ((leg->cause || look->state == LOOK_ASLEEP) && !find_compiler(member)) {
        part->cause = leg->cause ? leg->cause : CAUSE_SLEEP;
    } else if (look->state == LOOK_DISK ||
               (look->reading_ns && part->span.start_ns >= reads_from_ns)) {
        name_reading(look, part);
    } else if (look_works(look) || look->state == LOOK_GIL || look->step || find_compiler(member) ||
               part->span.start_ns < member->begun_ns) {
        if (look->reading_ns)
            part->span.end_ns = min_ns(part->span.end_ns, reads_from_ns);
        name_code(scene, leg, part);
    }
}

/* The part that begins a span. A copy from a mapped file is a read while it waits for storage. An
 * inferred cost spreads over what it likely held, and so gives way to a look that is more exact. */
static struct part name_part(struct scene *scene, const struct leg *leg, struct span span) {
    const struct look *look = leg->look;
    const struct mark *mark = marks_find(leg->thread->member->marks, leg->thread->tid, &span);
    struct part part = {span,
                        leg->thread,
                        CAUSE_UNEXPLAINED,
                        .is_inferred = true,
                        .stack = UNKNOWN,
                        .asked_from = UNKNOWN};
    if (look) {
        part.state = look->state;
        part.package = look->package;
        part.stack = look->stack;
    }
    bool is_better_seen = look && (leg->cause == CAUSE_IDLE || look->state == LOOK_DISK ||
                                   (look->step && look->step != STEP_OWN_IMPORT));
    if (!mark || (mark->is_inferred && is_better_seen)) {
        name_look(scene, leg, &part);
        return part;
    }
    part.cause = mark->cause;
    part.subject = mark->subject;
    part.evidence = mark->evidence;
    part.is_inferred = mark->is_inferred;
    part.stack = mark->stack == UNKNOWN ? part.stack : mark->stack;
    if (mark->cause == CAUSE_UPLOAD) {
        part.subject = look && look->step != STEP_LOAD && (look->read_bytes || look->disk_bytes)
                           ? look->file
                           : NULL;
        part.bytes =
            (int64_t)((double)mark->bytes * (double)span_ns(span) / (double)span_ns(mark->span));
        if (look && look->state == LOOK_DISK)
            name_reading(look, &part);
    }
    return part;
}

static bool goes_on(struct scene *scene, const struct part *last, const struct part *part) {
    bool is_of_a_line = part->cause == CAUSE_HOST_WORK || part->cause == CAUSE_SLEEP;
    return last->thread == part->thread && last->cause == part->cause &&
           last->subject == part->subject && last->package == part->package &&
           last->step == part->step && last->is_inferred == part->is_inferred &&
           (part->cause != CAUSE_FILE_READ || last->state == part->state) &&
           (!is_of_a_line || stack_facts_of(&scene->catalog, last->stack)->site ==
                                 stack_facts_of(&scene->catalog, part->stack)->site);
}

struct part *parts_of_path(struct scene *scene, const struct leg *legs, size_t leg_count,
                           int64_t end_ns, size_t *count) {
    struct part *parts = NULL;
    *count = 0;
    for (const struct leg *leg = legs; leg && leg < legs + leg_count; leg++) {
        marks_of(scene, leg->thread->member, legs[leg_count - 1].span.end_ns);
        for (struct span rest = {leg->span.start_ns, min_ns(leg->span.end_ns, end_ns)};
             rest.start_ns < rest.end_ns;) {
            struct part part = name_part(scene, leg, rest);
            part.stack_ns = span_ns(part.span);
            rest.start_ns = part.span.end_ns;
            struct part *last = *count ? &parts[*count - 1] : NULL;
            if (!last || !goes_on(scene, last, &part)) {
                *ARRAY_APPEND(parts, *count) = part;
                continue;
            }
            part.span.start_ns = last->span.start_ns;
            part.bytes += last->bytes;
            part.disk_bytes += last->disk_bytes;
            if (part.stack_ns <= last->stack_ns) {
                part.stack = last->stack;
                part.asked_from = last->asked_from;
                part.stack_ns = last->stack_ns;
                part.evidence = last->evidence;
                part.state = last->state;
            }
            *last = part;
        }
    }
    return parts;
}
