/* Checks by doing: it records a tiny CUDA program, and reads what the trace says. */
#include "collector/base/memory.h"
#include "collector/cli/cli.h"
#include "collector/cli/doctor.sql.h"
#include "collector/cli/probe.h"
#include "collector/cli/runner.h"
#include "collector/observe/perf.h"
#include "collector/present/text.h"
#include "collector/store/trace.h"
#include "common/machine.h"
#include "schema/config.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <sys/wait.h>
#include <unistd.h>

#define OK "ok"
#define WARNING "warning"
#define FAILED "failed"
#define SKIPPED "skipped"

/* With no `detail`, there is nothing to note. */
static void note(struct db *checks, const char *check, const char *status, const char *detail,
                 const char *fix) {
    if (detail)
        sql_doctor_note(checks, check, status, detail, fix);
}

static void check_settings(struct db *checks, struct config *config) {
    if (!config->warnings[0])
        note(checks, "settings", OK, "no ACCSPY_ variable is misspelt or has a bad value", NULL);
    for (char *rest = config->warnings, *line; (line = strsep(&rest, "\n")) && *line;)
        note(checks, "settings", WARNING, line, "Correct or unset the variable.");
}

static void check_output(struct db *checks, const struct config *config) {
    struct output_fields fields = config_output_fields(config);
    char path[PATH_MAX];
    config_expand_output(config->output, &fields, path);
    const char *folder = dirname(path);
    bool writable = access(folder, W_OK | X_OK) == 0;
    char *detail = writable ? string_format("traces can be written to %s",
                                            strcmp(folder, ".") ? folder : "this folder")
                            : string_format("cannot write to %s: %s", folder, strerror(errno));
    note(checks, "output", writable ? OK : FAILED, detail,
         writable ? NULL : "Run from another folder, or set ACCSPY_OUTPUT to a path in one.");
    free(detail);
}

/* The command's own search path has the folder of a bundled one. */
static void check_stacks(struct db *checks) {
    bool is_bundled = *ACCSPY_BUNDLED_LIBUNWIND;
    if (!MACHINE_SUITS_LIBUNWIND)
        note(checks, "stacks", OK, "libgcc's unwinder is used on this processor", NULL);
    else if (dlopen(is_bundled ? lbasename(ACCSPY_BUNDLED_LIBUNWIND) : "libunwind.so.8",
                    RTLD_NOW | RTLD_LOCAL))
        note(checks, "stacks", OK, "libunwind is installed", NULL);
    else
        note(checks, "stacks", WARNING, "libunwind is missing, so libgcc's slower unwinder is used",
             is_bundled ? "Install accspy again." : "Install it: apt install libunwind8");
}

/* In a child, as loading a vendor's driver may crash. */
static void check_opencl(struct db *checks) {
    int ends[2];
    char names[1024] = "";
    pid_t child = pipe(ends) == 0 ? fork() : -1;
    if (child == 0) {
        char *found = probe_opencl_platforms();
        _exit(!found || write(ends[1], found, strlen(found)) < 0);
    }
    if (child > 0) {
        close(ends[1]);
        if (read(ends[0], names, sizeof names - 1) < 0)
            names[0] = '\0';
        close(ends[0]);
        waitpid(child, NULL, 0);
    }
    note(checks, "opencl", *names ? OK : SKIPPED, *names ? names : "there is no OpenCL platform",
         *names
             ? NULL
             : "For OpenCL programs, install a driver. For the CPU: apt install pocl-opencl-icd");
}

/* Asks for what the sampler would, on this thread. */
static void check_sampling(struct db *checks) {
    struct perf perf;
    int error = perf_open(&perf, 0, 1000000000);
    if (error)
        note(checks, "sampling", WARNING,
             "the system refuses perf_event_open, so host time in native code gets no name; Python "
             "code, waits and child compilers still do",
             "Allow it: sysctl kernel.perf_event_paranoid=2, and for a container, --cap-add "
             "PERFMON.");
    else
        note(checks, "sampling", OK,
             perf.sees_kernel ? "host code can be sampled"
                              : "host code can be sampled; time in the kernel goes to the code "
                                "sampled just before",
             NULL);
    perf_close(&perf);
}

static void check_device_times(struct db *checks, struct db *trace) {
    const char *source = sql_doctor_describe_device_times(trace);
    if (source)
        note(checks, "device_times", OK, source, NULL);
    else
        note(checks, "device_times", WARNING, sql_doctor_describe_no_device_times(trace),
             "Install CUPTI for this driver: the toolkit's cuda-cupti package, or the "
             "nvidia-cuda-cupti wheel (nvidia-cuda-cupti-cu12 for CUDA 12). If it is somewhere "
             "unusual, set ACCSPY_CUPTI to its libcupti.so. Host times work without it.");
}

static void judge_probe(struct db *checks, const struct run *run) {
    int status = WIFEXITED(run->status) ? WEXITSTATUS(run->status) : -1;
    if (status == PROBE_NO_DRIVER) {
        note(checks, "gpu", FAILED, "there is no CUDA driver (libcuda.so.1) on this machine",
             "Install NVIDIA's driver; for a container, pass --gpus all. Traces from other "
             "machines can be read without one.");
        note(checks, "device_times", SKIPPED, "needs a GPU", NULL);
        return;
    }
    struct db trace = {0};
    if (run->traces.count != 1 || !trace_open(&trace, run->traces.paths[0])) {
        note(checks, "gpu", FAILED, "a test program left no readable trace",
             "See the messages above. libaccspy.so and accspy must come from the same build.");
    } else if (status == PROBE_RAN) {
        note(checks, "gpu", OK, sql_doctor_describe_launch(&trace), NULL);
        check_device_times(checks, &trace);
    } else {
        note(checks, "gpu", FAILED, sql_doctor_describe_failure(&trace),
             "Check that nvidia-smi lists a GPU, and that CUDA_VISIBLE_DEVICES hides none.");
        note(checks, "device_times", SKIPPED, "needs a GPU", NULL);
    }
    db_close(&trace);
}

/* The user's settings have been judged, and would only get in the probe's way. */
static void clear_settings(void) {
    for (size_t i = 0; environ[i];) {
        char *name = xstrndup(environ[i], strcspn(environ[i], "="));
        bool ours = starts_with(name, "ACCSPY_") && strcmp(name, "ACCSPY_CUPTI") != 0 &&
                    strchr(environ[i], '=');
        i += !ours || unsetenv(name) != 0;
        free(name);
    }
}

static void check_recording(struct db *checks) {
    char *shim = runner_find_shim();
    note(checks, "shim", shim ? OK : FAILED, shim ? shim : "libaccspy.so was not found",
         shim ? NULL : "Keep it beside accspy, or install both with: meson install");
    char *self = runner_find_self();
    char *temporary = realpath(choose_tmpdir(), NULL);
    char *folder = concat(temporary ? temporary : "/tmp", "/accspy-doctor-XXXXXX", NULL);
    struct run run = {0};
    clear_settings();
    if (shim && self && mkdtemp(folder) &&
        runner_run(&run, (char *[]){self, "probe", NULL}, folder))
        judge_probe(checks, &run);
    else
        note(checks, "gpu", SKIPPED, "a test program could not be run", NULL);
    runner_clean_up(&run, folder);
    free(folder);
    free(temporary);
    free(self);
    free(shim);
}

static void print_checks(struct db *checks) {
    FOR_EACH_ROW(row, sql_doctor_checks(checks)) {
        char *lead = string_format("%-8s %-13s ", row.status, row.name);
        text_wrap(stdout, lead, row.detail);
        memset(lead, ' ', strlen(lead));
        if (row.fix)
            text_wrap(stdout, lead, row.fix);
        free(lead);
    }
}

static int run(int count, char **arguments) {
    enum format format = cli_read_format_option(&doctor_command, count, arguments);
    if (optind < count)
        cli_refuse(&doctor_command, "doctor takes no argument such as '%s'", arguments[optind]);
    static struct config config;
    config_parse(&config, environ);

    struct db checks;
    db_open(&checks, ":memory:", SQLITE_OPEN_READWRITE);
    sql_doctor_make_table(&checks);
    check_recording(&checks);
    check_opencl(&checks);
    check_stacks(&checks);
    check_sampling(&checks);
    check_settings(&checks, &config);
    check_output(&checks, &config);

    if (format == FORMAT_TEXT)
        print_checks(&checks);
    else
        table_write(sql_doctor_table(&checks), format, stdout);
    db_close(&checks);
    return db_ok(&checks) ? EXIT_SUCCESS : cli_say("%s", checks.error);
}

const struct command doctor_command = {
    "doctor",
    "check what works on this machine",
    "usage: accspy doctor [--format text|json|csv]\n\n"
    "Records a program that launches one empty kernel, then says what works on this machine and\n"
    "how to mend what doesn't. Exits with 0 whatever it finds.\n",
    run,
};
