#include "collector/cli/tune/trial.h"

#include "collector/base/memory.h"
#include "collector/cli/caches.h"
#include "collector/cli/plan/apply.h"
#include "collector/cli/preloads.h"
#include "collector/cli/reruns.h"
#include "collector/cli/tune/trial.sql.h"
#include "collector/cli/until.h"
#include "collector/frameworks/frameworks.h"
#include "collector/present/text.h"
#include "schema/early.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OUTPUT_SHOWN_BYTES = 2000 };

#define NO_BYTECODE "PYTHONDONTWRITEBYTECODE"

struct preparation {
    const struct tuning *tuning;
    const struct trial *trial;
    struct setup setup;
};

static bool is_among(const struct plan *plan, fix_set fixes, const struct keeping *keeping) {
    for (size_t i = 0; i < plan->fix_count; i++)
        if (fixes & FIX_BIT(i) && plan->fixes[i].keeping == keeping)
            return true;
    return false;
}

/* Python would store its bytecode in the user's packages, and only the first run would lack it. */
static void withhold(const struct keeping *keeping, const char *folder) {
    if (keeping->is_bytecode)
        setenv(NO_BYTECODE, "1", 1);
    char *empty = concat(folder, "/", keeping->name, NULL);
    if (!keeping->is_off_by_default && mkdir(empty, 0700) == 0)
        setenv(keeping->variable, empty, 1);
    free(empty);
}

static void take_notes(const char *folder) {
    char *library = preloads_find(EARLY_LIBRARY);
    if (library && mkdir(folder, 0700) == 0) {
        preloads_add(library);
        setenv(EARLY_NOTES_VARIABLE, folder, 1);
    }
    free(library);
}

/* A run is recorded without CUPTI, which slows the very loads that a plan moves. */
static void prepare(void *argument) {
    const struct preparation *given = argument;
    const struct plan *plan = &given->tuning->plan;
    const struct keeping *withheld[FIXES_MAX];
    size_t count = 0;
    FOR_EACH_KNOWN(keeping, keepings, keeping->name) {
        bool is_fix = is_among(plan, given->setup.fixes, keeping);
        bool is_spared = given->setup.rehearses && starts_with(keeping->variable, "CUDA_");
        if (!is_fix && !is_spared && !keeping_set_by_user(keeping))
            withheld[count++] = keeping;
        if (is_fix && keeping->is_bytecode && given->setup.explores)
            unsetenv(NO_BYTECODE);
    }
    plan_apply(plan, given->setup.fixes);
    while (count)
        withhold(withheld[--count], given->trial->folder);
    if (given->setup.explores)
        take_notes(given->trial->notes);
    if (given->setup.only_loop)
        setenv("ACCSPY_HOST", "off", 1);
    setenv("ACCSPY_GPU", "off", 0);
}

static void say_progress(struct tuning *tuning, const char *title) {
    tuning->runs_done++;
    if (tuning->runs_left > 0)
        cli_say("run %d of at most %d: %s", tuning->runs_done,
                tuning->runs_done + --tuning->runs_left, title);
    else
        cli_say("run %d: %s", tuning->runs_done, title);
}

int64_t trial_spent_ns(struct trial *trial, const enum cause *list, const char *subject) {
    char *names = xstrdup(" ");
    for (; *list != CAUSE_END; list++)
        text_append(&names, "%s ", causes[*list].name);
    int64_t spent_ns = sql_trial_spent_ns(&trial->trace, names, subject);
    free(names);
    return spent_ns;
}

static bool read_start(struct trial *trial, const struct tuning *tuning) {
    struct trial_read_times_row row = sql_trial_read_times(&trial->trace);
    trial->times =
        (struct times){row.start_ns, row.importing_ns, trial_spent_ns(trial, COMPILING_CAUSES, "*"),
                       row.steady_ns, sql_trial_find_loop(&trial->trace)};
    if (!db_ok(&trial->trace))
        return false;
    if (!row.found)
        cli_say("the start of %s could not be followed; tune doesn't work with ACCSPY_HOST=off",
                tuning->command[0]);
    else if (row.is_fixed)
        cli_say("%s was busy until %s, so its start would take that long with any fix; give "
                "--until ready or a range",
                tuning->command[0], tuning->until);
    return row.found && !row.is_fixed;
}

static bool read_times(struct trial *trial, const struct tuning *tuning, const char *traces,
                       int64_t only_loop) {
    char *whole = runner_combine(&trial->run, traces);
    bool ok = whole && until_open_one(whole, &trial->trace, only_loop ? NULL : tuning->until);
    free(whole);
    if (!ok)
        return false;
    if (only_loop)
        trial->times.steady_ns = sql_trial_steady_ns(&trial->trace, only_loop);
    else
        ok = read_start(trial, tuning);
    if (!db_ok(&trial->trace))
        cli_say("a run's trace can't be read: %s", trial->trace.error);
    return ok && db_ok(&trial->trace);
}

bool trial_run(struct trial *trial, struct tuning *tuning, struct setup setup) {
    *trial = (struct trial){.folder = concat(tuning->scratch, "/run", NULL)};
    trial->notes = concat(trial->folder, "/notes", NULL);
    char *traces = concat(trial->folder, "/traces", NULL);
    char *output = concat(trial->folder, "/output", NULL);
    say_progress(tuning, setup.title);
    reruns_rewind_input(tuning->input_offset);
    if (setup.is_cold)
        page_cache_drop(&tuning->files);
    int fd = mkdir(trial->folder, 0700) == 0 && mkdir(traces, 0700) == 0
                 ? open(output, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)
                 : -1;
    if (fd < 0)
        cli_say("cannot create %s: %s", output, strerror(errno));
    struct preparation preparation = {tuning, trial, setup};
    bool is_watched = tuning->runs_done > 1; /* the first run may have filled other caches */
    if (is_watched)
        other_caches_watch(&tuning->others, tuning->scratch);
    bool ok = fd >= 0 &&
              runner_run_with(&trial->run, tuning->command, traces,
                              (struct run_options){fd, tuning->limit_ns, prepare, &preparation});
    if (is_watched)
        other_caches_note_use(&tuning->others);
    if (fd >= 0)
        close(fd);
    tuning->signal = trial->run.interruption;
    ok = ok && trial->run.started && !tuning->signal &&
         !(trial->fault = reruns_find_fault(&trial->run, tuning->command[0])) &&
         read_times(trial, tuning, traces, setup.only_loop);
    free(output);
    free(traces);
    return ok;
}

void trial_close(struct trial *trial) {
    db_close(&trial->trace);
    runner_clean_up(&trial->run, trial->folder);
    caches_remove(trial->folder);
    free(trial->folder);
    free(trial->notes);
    free(trial->fault);
}

static void show_output(const char *path) {
    char text[OUTPUT_SHOWN_BYTES + 1];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    off_t from = lseek(fd, 0, SEEK_END) - OUTPUT_SHOWN_BYTES;
    ssize_t bytes = pread(fd, text, OUTPUT_SHOWN_BYTES, from > 0 ? from : 0);
    close(fd);
    if (bytes <= 0)
        return;
    cli_say("the end of its output:");
    char *shown = text_for_csv(text, (size_t)bytes);
    fprintf(stderr, "%s%s", shown, ends_with(shown, "\n") ? "" : "\n");
    free(shown);
}

void trial_explain(const struct trial *trial, const char *consequence) {
    if (!trial->fault)
        return;
    cli_say("%s, so %s", trial->fault, consequence);
    char *path = concat(trial->folder, "/output", NULL);
    show_output(path);
    free(path);
}
