#include "preload/core/collector.h"

#include "common/files.h"
#include "common/peer.h"
#include "preload/core/debug.h"
#include "preload/core/installed.h"
#include "preload/core/message.h"
#include "preload/core/own_stack.h"
#include "preload/core/session.h"
#include "preload/core/spawn.h"
#include "preload/core/trace_file.h"
#include "preload/core/watch.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { PATIENCE_MS = 5000, POLL_MS = 20 };

/* One thread starts it, and its stack may be small: hence static buffers. */
static char program[PATH_MAX];
static pid_t collector;

/* The command is beside the shim in a build folder, and in bindir once installed. */
char *collector_program(void) {
    static const char *const places[] = {"./accspy", ACCSPY_LIBDIR_TO_BINDIR "/accspy"};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        if (installed_path(places[i], program) && access(program, X_OK) == 0)
            return program;
    return NULL;
}

bool collector_find(void) {
    if (collector_program())
        return true;
    message_line("not recording: the accspy command is neither beside libaccspy.so nor in %s",
                 ACCSPY_LIBDIR_TO_BINDIR);
    return false;
}

/* A mapped page on some file systems can stall the program, or raise SIGBUS in it when space runs
 * out. Those are the last resort. */
static bool create_spool(struct spool_path *path) {
    int first_error = 0;
    for (int attempt = 0; attempt <= SPOOL_PLACES; attempt++) {
        *path = spool_path_at(trace_file.path, attempt % SPOOL_PLACES);
        if (attempt < SPOOL_PLACES &&
            file_system_of(path->folder ? path->folder : trace_file.path) != FILE_SYSTEM_PLAIN) {
            debug_line("passing over %s, as its file system may stall or fault the program",
                       path->text);
            continue;
        }
        int error = spool_create(path->text, config.max_mb << 20);
        if (!error) {
            debug_line("the spool is %s, with %u chunks", path->text, spool->chunk_count);
            return true;
        }
        debug_line("cannot create %s: %s", path->text, strerror(error));
        first_error = first_error ? first_error : error;
    }
    message_line("not recording: cannot create %s: %s", path->text, strerror(first_error));
    return false;
}

bool collector_start(struct watcher_name watcher) {
    static struct spool_path path;
    if (!create_spool(&path))
        return false;
    spool->wants_summary = config.summary && !config.quiet;
    spool->wants_samples = config.host == HOST_ON;
    spool->watcher = watcher;
    watch_thread();
    collector = spawn_detached((char *[]){program, "collect", trace_file.path, NULL},
                               spool->wants_samples ? SPOOL_MEMORY_FD : -1,
                               config.debug && message_has_stderr());
    if (collector < 0) {
        message_line("not recording: cannot start %s: %s", program, strerror(errno));
        spool_discard(path.text);
        return false;
    }
    spool->collector_pid = collector;
    debug_line("the collector is %s, with pid %d", program, (int)collector);
    return true;
}

static void inspect_collector(void *state) {
    *(enum peer_state *)state = peer_inspect(collector, NULL);
}

const char *collector_await(void) {
    uint32_t running = SPOOL_RUNNING;
    spool->closed_ticks = clock_now();
    atomic_compare_exchange_strong(&spool->state, &running, SPOOL_CLOSING);
    spool_wake(spool);

    uint32_t seen = atomic_load(&spool->progress);
    for (int idle_ms = 0; atomic_load(&spool->state) == SPOOL_CLOSING; idle_ms += POLL_MS) {
        spool_wait(spool, SPOOL_CLOSING, POLL_MS);
        uint32_t progress = atomic_load(&spool->progress);
        if (progress != seen) {
            seen = progress;
            idle_ms = 0;
            continue;
        }
        enum peer_state peer;
        own_stack_run(inspect_collector, &peer);
        if (atomic_load(&spool->state) != SPOOL_CLOSING)
            break;
        if (peer != PEER_RUNNING)
            return peer == PEER_GONE ? "the collector ended early" : "the collector is stopped";
        if (idle_ms >= PATIENCE_MS)
            return "the collector is not responding";
    }
    spool->message[sizeof spool->message - 1] = '\0';
    return atomic_load(&spool->state) == SPOOL_FINISHED ? NULL : spool->message;
}
