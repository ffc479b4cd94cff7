/* This stays on the caller's stack, so that a signal can interrupt the wait, and leaves it only for
 * short steps. */
#include "preload/core/session_close.h"

#include "common/files.h"
#include "preload/core/collector.h"
#include "preload/core/debug.h"
#include "preload/core/message.h"
#include "preload/core/own_stack.h"
#include "preload/core/session.h"
#include "preload/core/trace_file.h"

#include <pthread.h>
#include <stdio.h>
#include <stdio_ext.h>

/* glibc's list of open streams. */
extern FILE *_IO_list_all;
extern void _IO_list_lock(void);
extern void _IO_list_unlock(void);

/* exit() would do this next. Our line then can't split the program's, nor our wait lose it. Several
 * streams may write to one file, so all go, in exit's order. fflush(NULL) would wait for a thread
 * that is reading one. */
static void flush_streams(void) {
    _IO_list_lock();
    for (FILE *stream = _IO_list_all; stream; stream = stream->_chain) {
        if (ftrylockfile(stream) != 0)
            continue;
        if (__fpending(stream) > 0)
            fflush_unlocked(stream);
        funlockfile(stream);
    }
    _IO_list_unlock();
}

static void quote_trace_path(void *word) {
    path_quote(trace_file_shown(), word, PATH_MAX);
}

__attribute__((noinline)) void session_close(void) {
    atomic_store(&session_recording, false);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);

    if (thread.inside) /* it left a call by exit() or longjmp, and its later calls went unseen */
        atomic_store(&spool->losses_unknown, 1);

    flush_streams();
    debug_line("waiting for the collector");
    const char *problem = collector_await();
    debug_line("the trace is %s%s", problem ? "unfinished: " : "finished", problem ? problem : "");
    static char word[PATH_MAX];
    own_stack_run(quote_trace_path, word);
    if (problem && strstr(trace_file.path, "/" PARTS_PREFIX))
        return; /* accspy record sees to it */
    if (problem) {
        message_line("%s is unfinished: %s; finish it with: accspy recover %s", trace_file_shown(),
                     problem, word);
        return;
    }
    if (spool->message[0])
        message_line("%s: %s", trace_file_shown(), spool->message);
    if (config.quiet)
        return;
    spool->summary[sizeof spool->summary - 1] = '\0';
    message_text(spool->summary);
    const char *numbered =
        trace_file.is_numbered ? " (numbered, as the name asked for was taken)" : "";
    if (spool->summary[0])
        message_line("wrote %s%s", trace_file_shown(), numbered);
    else
        message_line("wrote a trace%s; read it with: accspy report %s", numbered, word);
}
