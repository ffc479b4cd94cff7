#include "preload/core/stacks.h"

#include "common/machine.h"
#include "preload/core/fork_guard.h"
#include "preload/core/installed.h"
#include "preload/core/lookup.h"
#include "preload/core/objects.h"
#include "preload/core/plain_walk.h"
#include "preload/core/scripts.h"
#include "preload/core/session.h"
#include "preload/core/watch.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>

enum { SHIM_FRAMES_MAX = 16 };

typedef int backtrace_function(void **addresses, int capacity);

/* libunwind's, or NULL while plain_walk stands in. That is the quicker for frames that are new, but
 * can't walk a coroutine's stack. */
static backtrace_function *_Atomic unwinder;

/* libunwind tests addresses by writing them to a pipe that it keeps open. Should the program
 * close those descriptors and reuse their numbers, it would write into the program's files. */
static int pipe_ends[2] = {-1, -1};
static ino_t pipe_inode;

static bool pipe_is_intact(void) {
    for (int i = 0; i < 2; i++) {
        struct stat status;
        if (fstat(pipe_ends[i], &status) != 0 || !S_ISFIFO(status.st_mode) ||
            status.st_ino != pipe_inode)
            return false;
    }
    return true;
}

/* Makes libunwind open its pipe, and finds it at what were the two lowest free descriptors. */
static bool start_libunwind(backtrace_function *unw_backtrace) {
    for (int i = 0; i < 2; i++)
        pipe_ends[i] = open("/", O_PATH | O_CLOEXEC);
    for (int i = 0; i < 2; i++)
        close(pipe_ends[i]);
    if (pipe_ends[0] <= STDERR_FILENO) /* the program's output must not end up in it */
        return false;

    void *addresses[RECORD_FRAMES_MAX];
    unw_backtrace(addresses, RECORD_FRAMES_MAX);
    struct stat status;
    pipe_inode = fstat(pipe_ends[0], &status) == 0 ? status.st_ino : 0;
    return pipe_is_intact();
}

/* Opened at run time and locally: linked, its _Unwind_* would replace the C++ runtime's. */
static backtrace_function *open_libunwind(void) {
    static char bundled[PATH_MAX];
    if (*ACCSPY_BUNDLED_LIBUNWIND && !installed_path(ACCSPY_BUNDLED_LIBUNWIND, bundled))
        return NULL;
    void *library = lookup_open(*bundled ? bundled : "libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    backtrace_function *unw_backtrace = library ? lookup_symbol(library, "unw_backtrace") : NULL;
    return unw_backtrace && start_libunwind(unw_backtrace) ? unw_backtrace : NULL;
}

void stacks_open(void) {
    if (config.stacks == STACKS_OFF)
        return;
    if (!unwinder && MACHINE_SUITS_LIBUNWIND)
        unwinder = open_libunwind();
    spool_fact("unwinder=%s", unwinder ? "libunwind" : "libgcc");
    scripts_open();
}

static uint32_t capture_native(uint64_t frames[RECORD_FRAMES_MAX], const void *caller_stack) {
    if (config.stacks == STACKS_OFF)
        return 0;
    backtrace_function *unwind = unwinder;
    if (unwind && !pipe_is_intact())
        unwinder = unwind = NULL;
    if (!unwind && !plain_walk_is_safe(caller_stack))
        return 0;

    void *addresses[RECORD_FRAMES_MAX + SHIM_FRAMES_MAX];
    int guard = fork_guard_enter();
    int found = (unwind ? unwind : plain_walk)(addresses, RECORD_FRAMES_MAX + SHIM_FRAMES_MAX);
    fork_guard_leave(guard);
    uint32_t count = 0;
    for (int i = 0; i < found && count < RECORD_FRAMES_MAX; i++)
        if (!objects_is_shim((uintptr_t)addresses[i]))
            frames[count++] = (uintptr_t)addresses[i];
    return count;
}

void stacks_capture(struct captured_stack *stack, const void *caller_stack) {
    watch_thread();
    watch_check_load(caller_stack, 0);
    objects_record_new();
    stack->count = capture_native(stack->frames, caller_stack);
    stack->count += scripts_capture(stack->frames + stack->count);
}

unsigned char *stacks_put_detail(unsigned char *to, const struct captured_stack *stack,
                                 uint64_t ticks, uint64_t own_ticks) {
    struct record_detail detail = {
        .head = {.type = RECORD_DETAIL,
                 .words = (uint16_t)(stacks_detail_bytes(stack) / 8),
                 .id = stack->count,
                 .ticks = ticks},
        .own_ticks = own_ticks,
    };
    to = mempcpy(to, &detail, sizeof detail);
    return mempcpy(to, stack->frames, stack->count * sizeof *stack->frames);
}
