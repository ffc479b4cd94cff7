#include "collector/ingest/collect.h"
#include "collector/base/memory.h"
#include "collector/base/trace.h"
#include "collector/cli/cli.h"
#include "collector/report/report.h"

#include <sched.h>
#include <signal.h>

/* A job's scheduler signals every process, and we end by ourselves once the program has. The
 * program may be bound to one processor, whose time we must not take. */
static void stay_out_of_the_way(void) {
    static const int ignored[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                  SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ};
    for (size_t i = 0; i < sizeof ignored / sizeof *ignored; i++)
        signal(ignored[i], SIG_IGN);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    cpu_set_t every;
    memset(&every, 0xff, sizeof every);
    sched_setaffinity(0, sizeof every, &every);
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
}

static void leave_summary(struct spool_header *spool, char *path) {
    struct db db;
    FILE *out = fmemopen(spool->summary, sizeof spool->summary - 1, "w");
    if (trace_open(&db, path) && out)
        report_write_text(&(struct report){&db, &path, 1, REPORT_KERNELS_SHOWN, out});
    db_close(&db);
    if (out)
        fclose(out);
}

static int run(int count, char **arguments) {
    if (count != 2 || arguments[1][0] != '/')
        return cli_say("collect is for libaccspy.so to run; try: accspy --help");
    stay_out_of_the_way();

    char *spool_path = concat(arguments[1], SPOOL_SUFFIX, NULL);
    struct reader *reader = xmalloc(sizeof *reader);
    const char *problem = reader_open(reader, spool_path);
    bool ok = !problem && collect_trace(reader, arguments[1]);
    if (problem) {
        cli_say("%s: %s", spool_path, problem);
    } else {
        if (ok && reader->spool->wants_summary)
            leave_summary(reader->spool, arguments[1]);
        unlink(spool_path);
        atomic_store(&reader->spool->state, ok ? SPOOL_FINISHED : SPOOL_FAILED);
        spool_wake(reader->spool);
        reader_close(reader);
    }
    free(reader);
    free(spool_path);
    return ok ? EXIT_SUCCESS : EXIT_USAGE;
}

const struct command collect_command = {
    "collect",
    NULL,
    "usage: accspy collect TRACE\n\n"
    "Drains TRACE.spool into TRACE until the program ends. libaccspy.so runs this.\n",
    run,
};
