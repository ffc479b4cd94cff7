#include "collector/driver/collect.h"
#include "collector/base/memory.h"
#include "collector/cli/detached.h"
#include "collector/present/report.h"
#include "collector/store/clocks.h"
#include "collector/store/trace.h"
#include "common/files.h"

static void leave_summary(struct spool_header *spool, struct db *trace, char *path) {
    FILE *out = fmemopen(spool->summary, sizeof spool->summary - 1, "w");
    if (!out)
        return;
    report_write_text(&(struct report){trace, &path, 1, REPORT_KERNELS_SHOWN, out});
    fclose(out);
}

static void release_program(struct spool_header *spool, const struct db *trace,
                            const char *spool_path, const char *losses) {
    snprintf(spool->message, sizeof spool->message, "%s",
             losses && db_ok(trace) ? losses : trace->error);
    if (db_ok(trace))
        unlink(spool_path);
    atomic_store(&spool->state, db_ok(trace) ? SPOOL_FINISHED : SPOOL_UNFINISHED);
    spool_wake(spool);
}

/* A reader makes us copy the trace. The program waits for a small copy only. */
static bool collect(struct reader *reader, char *path, const char *spool_path, int memory_fd) {
    enum { QUICK_COPY_BYTES = 16 << 20 };
    struct db trace;
    bool sealed = false;
    char *losses = NULL;
    struct collection *work = NULL;
    struct samples samples;
    /* Records wait in the spool while the trace is made, but what isn't sampled then is lost. */
    samples_start(&samples, reader, memory_fd);
    if (trace_open_to_write(&trace, path)) {
        trace_allow_readers(&trace, path);
        clocks_record(&trace, reader->spool->origin.monotonic_ns);
        work = collect_live(&trace, reader, &samples);
        losses = collect_describe_losses(&trace);
        if (db_ok(&trace) && reader->spool->wants_summary)
            leave_summary(reader->spool, &trace, path);
        sealed = trace_seal(&trace, path, QUICK_COPY_BYTES);
    }
    release_program(reader->spool, &trace, spool_path, losses);
    collect_free(work);
    samples_free(&samples);
    free(losses);
    if (!sealed)
        trace_seal(&trace, path, INT64_MAX);
    db_close(&trace);
    return db_ok(&trace);
}

static int run(int count, char **arguments) {
    int memory_fd = detached_memory_fd();
    struct spool_path spool_path;
    if (count != 2 || arguments[1][0] != '/' || !spool_path_find(arguments[1], &spool_path))
        return cli_say("collect is for libaccspy.so to run; try: accspy --help");
    detached_stay_out_of_the_way();

    struct reader *reader = xmalloc(sizeof *reader);
    const char *problem = reader_open(reader, spool_path.text);
    bool ok = false;
    if (problem) {
        cli_say("%s: %s", spool_path.text, problem);
    } else {
        int32_t holder = 0; /* the shim may have named us already, or `recover` have come first */
        atomic_compare_exchange_strong(&reader->spool->collector_pid, &holder, getpid());
        ok = (holder == 0 || holder == getpid()) &&
             collect(reader, arguments[1], spool_path.text, memory_fd);
        reader_close(reader);
    }
    free(reader);
    return ok ? EXIT_SUCCESS : EXIT_USAGE;
}

const struct command collect_command = {
    "collect",
    NULL,
    "usage: accspy collect TRACE\n\n"
    "Drains the spool of TRACE into it until the program ends. libaccspy.so runs this.\n",
    run,
};
