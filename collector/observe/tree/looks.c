#include "collector/observe/tree/looks.h"

#include "collector/base/debug.h"
#include "collector/observe/abridge.h"
#include "collector/observe/tree/interpreter.h"
#include "collector/observe/tree/reading.h"
#include "collector/observe/tree/waits.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

/* Each ring takes locked memory that the collectors' samplers need too. */
enum { PERF_RINGS_MAX = 2, NATIVE_DEPTH_MAX = 128, MANY_FAULTS = 4 };

#define PERF_PERIOD_NS (2 * MILLISECOND)
#define YOUNG_NS (10 * MILLISECOND)   /* most small programs are over by then */
#define CARRIED_NS (50 * MILLISECOND) /* how long a stack stands for later time in the kernel */
#define PROMPT_NS (3 * MILLISECOND)   /* a look that is later can't stand for all the time before */

bool looks_begin(struct watched_thread *thread, int pid, int tid, int64_t since_ns) {
    *thread = (struct watched_thread){.looked_ns = since_ns};
    if (!task_open(&thread->task, pid, tid))
        return false;
    thread->io_fd = procfs_open(O_RDONLY, "%d/task/%d/io", pid, tid);
    return true;
}

static void stop_perf(struct tree *tree, struct watched_thread *thread) {
    tree->perf_count -= thread->perf.ring && tree->perf_count > 0;
    perf_close(&thread->perf);
}

void looks_end(struct tree *tree, struct watched_thread *thread) {
    if (thread->look)
        thread->look->head.is_open = false;
    stop_perf(tree, thread);
    task_close(&thread->task);
    if (thread->io_fd >= 0)
        close(thread->io_fd);
}

static uint32_t unwind(struct tree *tree, struct member *member) {
    if (!member->unwinder)
        member->unwinder = unwinder_open(member->pid, &tree->strings);
    struct frame frames[NATIVE_DEPTH_MAX];
    struct sample sample = {0};
    abridge_native(&tree->traits, frames,
                   unwinder_run(member->unwinder, &tree->snapshot, frames, NATIVE_DEPTH_MAX),
                   &sample);
    return log_put_stack(&tree->log, sample.frames, sample.frame_count);
}

static uint32_t stack_of_running(struct tree *tree, struct member *member,
                                 struct watched_thread *thread, int64_t now_ns) {
    if (!thread->tried_perf && tree->perf_count >= 0 && tree->perf_count < PERF_RINGS_MAX) {
        thread->tried_perf = true;
        int error = perf_open(&thread->perf, thread->task.tid, PERF_PERIOD_NS);
        if (error)
            debug_log("watch", "no perf events for thread %d: %s", thread->task.tid,
                      strerror(error));
        if (error != ESRCH && error != ENOMEM && error != EMFILE)
            tree->perf_count = error ? -1 : tree->perf_count + 1;
    }
    bool is_new = false;
    while (perf_next(&thread->perf, &tree->snapshot, &thread->native_ns))
        is_new = true;
    if (is_new)
        thread->native_stack = unwind(tree, member);
    return now_ns - thread->native_ns < CARRIED_NS ? thread->native_stack : 0;
}

static uint32_t stack_of_blocked(struct tree *tree, struct member *member,
                                 const struct task_wait *wait) {
    struct snapshot *snapshot = &tree->snapshot;
    snapshot->instruction = wait->instruction;
    snapshot->stack_pointer = wait->stack_pointer;
    snapshot->frame_pointer = snapshot->link_register = 0;
    snapshot->stack_bytes = wait->stack_pointer
                                ? remote_read(&member->remote, wait->stack_pointer, snapshot->stack,
                                              sizeof snapshot->stack)
                                : 0;
    return snapshot->stack_bytes ? unwind(tree, member) : 0;
}

/* What the thread's counters have gained goes into `look`. */
static void count(struct tree *tree, struct member *member, struct watched_thread *thread,
                  const struct task_status *status, struct look_entry *look) {
    struct task_io io = task_read_io(thread->io_fd);
    bool was_elsewhere = reading_was_elsewhere(member, thread, io);
    if (thread->look) {
        if (!was_elsewhere)
            look->read_bytes = io.read_bytes - thread->io.read_bytes;
        look->disk_bytes = io.disk_bytes - thread->io.disk_bytes;
        look->kernel_ns = status->kernel_ns - thread->kernel_ns;
    }
    look->writes = (uint32_t)(io.writes - thread->io.writes);
    if (look->step != STEP_LOAD) {
        look->file = member->files.open.name;
        if (status->faults - thread->faults >= MANY_FAULTS || look->disk_bytes ||
            status->state == 'D')
            reading_by_faults(tree, member, look);
    }
    thread->io = io;
    thread->kernel_ns = status->kernel_ns;
    thread->faults = status->faults;
}

static void describe(struct tree *tree, struct member *member, struct watched_thread *thread,
                     const struct task_status *status, struct look_entry *look) {
    bool is_running = status->state == 'R';
    struct task_wait wait = {0};
    if (!is_running)
        task_read_wait(&thread->task, &wait);
    is_running |= wait.has_woken;
    interpreter_look(tree, member, thread, is_running, look);
    count(tree, member, thread, status, look);
    if (!is_running)
        waits_describe(tree, member, thread, &wait, status->state, look);
    if (look->state == LOOK_BLOCKED && status->state == 'D' && look->disk_bytes)
        look->state = LOOK_DISK; /* a short wait may be over before its place is read */
    if (look->state == LOOK_DISK && !look->file && thread->look && look->step != STEP_LOAD &&
        thread->look->stack == look->stack)
        look->file = thread->look->file; /* a fault that still waits has mapped nothing yet */
    if (look->state != LOOK_RUNNING && look->state != LOOK_DISK)
        look->file = 0;

    bool is_native = member->entry->python_minor < 0 && !member->is_compiler &&
                     look->end_ns - member->entry->start_ns > YOUNG_NS;
    if (!is_native || member->is_traced)
        stop_perf(tree, thread);
    else if (is_running)
        look->stack = stack_of_running(tree, member, thread, look->end_ns);
    if (is_native && !is_running && thread->task.tid == member->pid)
        look->stack = stack_of_blocked(tree, member, &wait);
}

static void open_look(struct tree *tree, struct watched_thread *thread,
                      const struct look_entry *look) {
    if (thread->look)
        thread->look->head.is_open = false;
    thread->look = log_append(&tree->log, ENTRY_LOOK, look, sizeof *look);
}

/* A prompt look stands for all the time since the last, which is fair on average. After a late one,
 * or a long wait for a processor, the time that the thread was `busy` says where a wait ended or
 * began. */
static void place(struct tree *tree, struct watched_thread *thread, int64_t busy_ns,
                  struct look_entry *look) {
    struct look_entry *last = thread->look;
    bool is_late = look->lag_ns > PROMPT_NS;
    if (!last || (!is_late && busy_ns <= look->lag_ns))
        return;
    if (last->state == LOOK_RUNNING) {
        if (look->state != LOOK_RUNNING && busy_ns < look->lag_ns)
            last->end_ns = look->start_ns += busy_ns;
        else if (look->state != LOOK_RUNNING)
            last->end_ns = look->start_ns = look->end_ns - 1;
        return;
    }
    int64_t woke_ns = look->end_ns - busy_ns - 1;
    last->end_ns = look->start_ns = woke_ns > last->start_ns ? woke_ns : last->end_ns;
    if (look->state != LOOK_RUNNING && busy_ns > PROMPT_NS) {
        struct look_entry unseen = {.start_ns = look->start_ns,
                                    .end_ns = look->end_ns - 1,
                                    .lag_ns = look->lag_ns,
                                    .member = look->member,
                                    .tid = look->tid,
                                    .state = LOOK_RUNNING};
        open_look(tree, thread, &unseen);
        look->start_ns = unseen.end_ns;
    }
}

/* A write starts a new entry, so that its moment is known, and so does every new wait. A wait for a
 * processor ends one, likewise. */
static bool goes_on(const struct watched_thread *thread, const struct look_entry *look) {
    const struct look_entry *last = thread->look;
    return last && last->state == look->state && !look->writes && last->looks &&
           !thread->was_queued && (look->state == LOOK_RUNNING || look->state == LOOK_DISK) &&
           last->step == look->step && last->package == look->package && last->file == look->file &&
           last->stack == look->stack;
}

/* The system counts a read only once it has returned, by when the thread has moved on. */
static void record(struct tree *tree, struct watched_thread *thread, struct look_entry *look) {
    struct look_entry *last = thread->look;
    bool is_same = goes_on(thread, look);
    thread->was_queued = look->end_ns - look->start_ns > look->lag_ns + PROMPT_NS;
    if (is_same || (last && last->file && last->step != STEP_LOAD)) {
        last->read_bytes += look->read_bytes;
        last->disk_bytes += look->disk_bytes;
        last->kernel_ns += look->kernel_ns;
        look->read_bytes = look->disk_bytes = look->kernel_ns = 0;
    }
    if (last)
        last->lag_ns = look->lag_ns;
    if (is_same) {
        last->end_ns = look->end_ns;
        last->looks++;
    } else {
        open_look(tree, thread, look);
    }
}

enum look_result looks_take(struct tree *tree, struct member *member,
                            struct watched_thread *thread) {
    int64_t now_ns = clock_read_ns(CLOCK_MONOTONIC);
    struct task_times times = task_read_times(&thread->task);
    struct look_entry *last = thread->look;
    if (last && times.turns && times.turns == thread->times.turns &&
        times.running_ns == thread->times.running_ns && last->state != LOOK_RUNNING) {
        last->lag_ns = now_ns - thread->looked_ns;
        last->end_ns = thread->looked_ns = now_ns;
        last->looks++;
        return THREAD_SEEN;
    }

    struct task_status status;
    bool is_alive = task_read(&thread->task, &status);
    if (last) {
        last->timed_out = thread->deadline_ns && now_ns >= thread->deadline_ns;
        last->lag_ns = now_ns - thread->looked_ns;
    }
    if (!is_alive)
        return THREAD_GONE;
    if (status.image && status.image != member->image)
        return THREAD_HAS_NEW_IMAGE;
    if (thread->awaits_client)
        member->next_scan_ns = now_ns;
    thread->deadline_ns = 0;
    thread->awaits_client = false;

    struct look_entry look = {.start_ns = thread->looked_ns,
                              .end_ns = now_ns,
                              .lag_ns = now_ns - thread->looked_ns,
                              .member = log_offset(&tree->log, member->entry),
                              .tid = (uint32_t)thread->task.tid,
                              .looks = 1,
                              .state = LOOK_RUNNING};
    describe(tree, member, thread, &status, &look);
    bool is_same_wait = !times.turns && last && last->state == look.state &&
                        last->stack == look.stack && last->awaited == look.awaited && !look.writes;
    if (is_same_wait && look.state != LOOK_RUNNING) { /* as far as a system with no counts says */
        last->end_ns = now_ns;
    } else {
        if (times.turns)
            place(tree, thread,
                  times.running_ns + times.queued_ns - thread->times.running_ns -
                      thread->times.queued_ns,
                  &look);
        record(tree, thread, &look);
        member->has_run = true;
        tree->busy_ns =
            look.state == LOOK_RUNNING || look.state == LOOK_DISK ? now_ns : tree->busy_ns;
    }
    thread->times = times;
    thread->looked_ns = now_ns;
    return THREAD_SEEN;
}
