/* What the watcher's files share: the processes that it follows, and their threads. */
#pragma once

#include "collector/observe/perf.h"
#include "collector/observe/procfiles.h"
#include "collector/observe/procfs.h"
#include "collector/observe/remote.h"
#include "collector/observe/tree/log.h"
#include "common/ticks.h"

#define MILLISECOND INT64_C(1000000)

static inline int64_t own_work_ns(void) {
    return clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* The pause that holds a repeated job to one part in `share` of our time. It goes by processor
 * time, as on a busy machine a job that had to wait its turn would else be put off for seconds. */
static inline int64_t pause_after(int64_t work_before_ns, int64_t share, int64_t least_ns) {
    int64_t pause_ns = (own_work_ns() - work_before_ns) * share;
    return pause_ns > least_ns ? pause_ns : least_ns;
}

struct open_file {
    uint32_t name; /* 0 for none */
    int fd;
    uint64_t path_hash;
};

enum motion { MOTION_UNSEEN, MOTION_STILL, MOTION_MOVING };

/* Its process's large file, as a thread's looks have found it. */
struct followed_file {
    struct open_file file;
    int64_t position;   /* negative once it is closed */
    enum motion motion; /* of the position, when the thread last had read something */
    bool has_gone_back;
};

struct watched_thread {
    struct task task;
    int io_fd;
    struct look_entry *look; /* the open one, or NULL before the first */
    int64_t looked_ns;
    struct task_times times; /* these are its totals at the last look */
    struct task_io io;
    int64_t kernel_ns;
    int64_t faults;
    struct followed_file followed;
    bool knew_endless_source; /* at the last look that found it had read */
    int64_t deadline_ns;      /* the earliest at which its wait can run out, or 0 */
    bool awaits_client;
    bool was_queued; /* its open look began well before the look before that */
    struct python_thread python;
    struct perf perf;
    bool tried_perf;
    uint32_t native_stack; /* from its last perf sample, which was at the next */
    int64_t native_ns;
};

struct interpreter_state {
    struct python_layout layout; /* its `minor` is 0 unless frames can be read */
    uint64_t runtime, runtime_bytes;
    bool has_cache_prefix;
    int64_t next_search_ns;
    int64_t listed_ns; /* when its threads were last listed */
};

struct file_state {
    struct open_file open;   /* the large file that it is reading, as far as can be told */
    bool has_endless_source; /* such as /dev/zero */
    uint32_t mapped;         /* the name of the large file that it has mapped, or 0 */
    int64_t resident_bytes;
    int64_t resident_when_listed;
    int64_t next_listing_ns;
    struct keymap positions; /* by inode */
};

struct member {
    int pid;
    struct member_entry *entry;
    uint64_t image; /* as in task_status */
    bool is_traced; /* a collector samples it too */
    bool is_compiler;
    bool is_served; /* it would put this log in its trace: the root does, and its forks */
    struct watched_thread *threads;
    size_t thread_count;
    struct remote remote;
    struct unwinder *unwinder; /* NULL until it is needed */
    struct interpreter_state python;
    struct file_state files;
    struct keymap held; /* its ends that are in the log */
    bool has_run;       /* since its descriptors were last gone through */
    int64_t next_scan_ns;
};

struct tree {
    struct log log;
    int root_pid;
    int64_t root_born_ns;
    bool keeps_whole_command;
    bool is_of_command;
    struct member **members;
    size_t member_count;
    int64_t searched_ns; /* when new threads and processes were last looked for */
    int64_t next_full_search_ns;
    int newest_pid;
    int probed_pid; /* the newest of the round before */
    uint32_t traced_seen;
    struct keymap strangers; /* processes that are none of ours, by pid */
    struct keymap ends;      /* their numbers, by end_key */
    struct keymap sockets;   /* a descriptor for each inode */
    struct keymap inputs;    /* the ends that the root was given, by number */
    struct keymap sets;      /* of awaited ends */
    struct keymap strings;
    struct keymap traits;
    struct snapshot snapshot;
    int perf_count;  /* negative once the system has refused */
    int64_t busy_ns; /* when a thread last ran */
};
