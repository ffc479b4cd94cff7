/* All that one watch saw: the processes, what each thread did, and the pipes and sockets between
 * them. schema/tables/watch.sql describes the fields. */
#pragma once

#include "collector/analysis/spans.h"
#include "collector/analysis/stack_facts.h"
#include "schema/looks.h"

struct look {
    struct span span;
    int64_t lag_ns;
    int64_t stack;
    int64_t awaited;
    int64_t kernel_ns, read_bytes, disk_bytes;
    int64_t reading_ns; /* how much of its end went on reading `file` */
    int64_t sightings;  /* with none, only a counter says that it ran */
    const char *package;
    const char *file;
    enum look_state state;
    enum import_step step;
    bool has_written;
    bool timed_out;
};

struct member {
    int64_t id;
    struct member *parent;
    int64_t pid;
    struct span life;
    const char *program;
    int64_t python_minor;
    bool is_fork, writes_bytecode;
    int64_t process;   /* UNKNOWN if it never called an accelerator */
    int64_t loaded_ns; /* when the shim was, likewise */
    int64_t begun_ns;  /* when its own code first ran */
    struct thread *threads;
    size_t thread_count;
    struct marks *marks; /* NULL until they are needed */
};

struct thread {
    struct member *member;
    int64_t tid;
    struct look *looks; /* in order, and at least one */
    size_t count;
};

/* A thread and a moment in its life. */
struct point {
    struct thread *thread;
    int64_t ns;
};

struct awaited_end {
    int64_t set;
    int64_t far_end;
    enum end_kind kind;
};

struct held_end {
    int64_t own_end;
    int64_t far_end;
    enum end_kind kind;
    struct member *member;
    int64_t found_ns;
};

struct scene {
    struct catalog catalog;
    int64_t watch;
    struct span seen;
    bool is_of_command;
    struct member *members; /* each after its parent */
    size_t member_count;
    struct thread *threads;
    size_t thread_count;
    struct look *looks;
    size_t look_count;
    struct awaited_end *awaited; /* by set */
    size_t awaited_count;
    struct held_end *held; /* by own end */
    size_t held_count;
};

/* The catalog and the next three are the caller's to set. */
void scene_load(struct scene *scene);
void scene_free(struct scene *scene);

/* The look that stands for the moment just before `ns`, or else the last before that, or NULL. */
const struct look *thread_look_before(const struct thread *thread, int64_t ns);

/* The one with this id, or else the first. NULL if it has none. */
struct thread *member_thread(const struct member *member, int64_t tid);

/* Whatever either has become by exec. */
bool member_is_child_of(const struct member *member, const struct member *parent);

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FOR_EACH_AWAITED(end, scene, wanted)                                                       \
    for (const struct awaited_end *end = scene_first_awaited(scene, wanted);                       \
         end && end < (scene)->awaited + (scene)->awaited_count && end->set == (wanted); end++)
#define FOR_EACH_HOLDER(end, scene, wanted)                                                        \
    for (const struct held_end *end = scene_first_holder(scene, wanted);                           \
         end && end < (scene)->held + (scene)->held_count && end->own_end == (wanted); end++)
// NOLINTEND(bugprone-macro-parentheses)

/* NULL if there is none. */
const struct awaited_end *scene_first_awaited(const struct scene *scene, int64_t set);
const struct held_end *scene_first_holder(const struct scene *scene, int64_t own_end);

/* Whether it waits for another thread or process, or for input. */
static inline bool look_awaits(const struct look *look) {
    return look->state == LOOK_CHILD || look->state == LOOK_FUTEX || look->state == LOOK_CHANNEL;
}

static inline bool look_works(const struct look *look) {
    return look->state == LOOK_RUNNING || look->state == LOOK_DISK;
}

/* One that waits for its turn in the interpreter has work to do. */
static inline bool look_is_active(const struct look *look) {
    return look_works(look) || look->state == LOOK_GIL;
}

static inline bool look_ran_out(const struct look *look) {
    return look->state == LOOK_ASLEEP || (look->timed_out && look->state != LOOK_GIL);
}
