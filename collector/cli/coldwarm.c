#include "collector/analysis/compare/levels.h"
#include "collector/base/figures.h"
#include "collector/base/memory.h"
#include "collector/cli/caches.h"
#include "collector/cli/cli.h"
#include "collector/cli/other_caches.h"
#include "collector/cli/reruns.h"
#include "collector/present/text/levels.h"
#include "collector/store/trace.sql.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RUNS = 3, RUNS_MAX = 1000 };

struct trial {
    int runs;
    bool with_eager;
    enum format format;
    const struct section *table;
    const char *keep;        /* a folder for the traces, or NULL */
    const char *more_caches; /* their variables, or NULL */
    struct other_caches others;
    char *const *command;
    char *scratch;
    off_t input_offset; /* of stdin, or negative if it is no file */
    struct db db;
    int signal; /* that ended a run, and should end us */
};

static void read_options(struct trial *trial, int count, char **arguments) {
    static const struct option options[] = {
        {"runs", required_argument, NULL, 'n'},
        {"eager", no_argument, NULL, 'e'},
        {"cache", required_argument, NULL, 'c'},
        {"keep", required_argument, NULL, 'k'},
        {"format", required_argument, NULL, 'f'},
        {"table", required_argument, NULL, 't'},
        CLI_HELP_OPTION,
        {0},
    };
    for (int option;
         (option = cli_next_option(&coldwarm_command, count, arguments, "+:hn:", options)) != -1;) {
        if (option == 'n')
            trial->runs = (int)cli_parse_count(&coldwarm_command, "-n", optarg, RUNS_MAX);
        else if (option == 'e')
            trial->with_eager = true;
        else if (option == 'c')
            trial->more_caches = optarg;
        else if (option == 'k')
            trial->keep = optarg;
        else if (option == 'f')
            trial->format = cli_parse_format(&coldwarm_command, optarg);
        else
            trial->table = cli_parse_table(&coldwarm_command, level_sections, optarg);
    }
    if (trial->more_caches && !caches_are_names(trial->more_caches))
        cli_refuse(&coldwarm_command,
                   "--cache takes the names of variables, such as XDG_CACHE_HOME, and not '%s'",
                   trial->more_caches);
    if (optind == count)
        cli_refuse(&coldwarm_command, "coldwarm needs a command to run");
    trial->command = arguments + optind;
}

static bool ended_well(struct trial *trial, const struct run *run) {
    trial->signal = run->interruption;
    if (!run->started || trial->signal)
        return false;
    char *fault = reruns_find_fault(run, trial->command[0]);
    bool is_sound = !fault;
    if (fault)
        cli_say("%s, so there is nothing to compare", fault);
    free(fault);
    return is_sound;
}

static void keep_trace(struct trial *trial, struct db *trace, enum level level, int number) {
    char *path = string_format("%s/%s", trial->keep, level_names[level]);
    if (mkdir(path, 0777) != 0 && errno != EEXIST)
        db_fail(&trial->db, "cannot create %s: %s", path, strerror(errno));
    path = reconcat(path, path, "/", figure_count(number).text, ".sqlite", NULL);
    char *literal = concat(path[0] == '/' ? "" : "./", path, NULL);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        db_fail(trace, "%s", strerror(errno));
    else
        close(fd);
    db_forget_statements(trace);
    sql_trace_commit(trace);
    sql_trace_write_copy(trace, literal);
    if (!db_ok(trace))
        db_fail(&trial->db, "cannot create %s: %s", path, trace->error);
    free(literal);
    free(path);
}

/* A run with the number 0 only fills the caches. */
static bool run_once(struct trial *trial, enum level level, int number) {
    if (trial->with_eager)
        setenv("CUDA_MODULE_LOADING", level == LEVEL_EAGER ? "EAGER" : "LAZY", 1);
    if (isatty(STDERR_FILENO))
        cli_say(number ? "%s, run %d of %d" : "filling the caches for %s", level_titles[level],
                number, trial->runs);
    reruns_rewind_input(trial->input_offset);
    char *folder = concat(trial->scratch, "/run-traces", NULL); /* no variable has that name */
    struct run run = {0};
    bool ok = mkdir(folder, 0700) == 0 || !cli_say("cannot create %s: %s", folder, strerror(errno));
    if (level == LEVEL_PROCESS)
        other_caches_watch(&trial->others, trial->scratch);
    ok = ok && runner_run_with(&run, trial->command, folder, (struct run_options){STDERR_FILENO}) &&
         ended_well(trial, &run);
    if (level == LEVEL_PROCESS)
        other_caches_note_use(&trial->others);
    struct db trace = {0};
    char *whole = ok ? runner_combine(&run, folder) : NULL;
    ok = whole && inputs_open(&(struct inputs){&whole, 1}, &trace, MERGE_EVERYTHING);
    if (ok && number)
        levels_add_run(&trial->db, level, number, &trace);
    if (ok && number && trial->keep)
        keep_trace(trial, &trace, level, number);
    db_close(&trace);
    if (whole)
        unlink(whole);
    free(whole);
    runner_clean_up(&run, folder);
    free(folder);
    return ok && db_ok(&trial->db);
}

/* Eager loading compiles PTX that lazy loading never touches. */
static bool run_round(struct trial *trial, int number) {
    bool ok = caches_make_empty(trial->scratch, trial->more_caches) &&
              run_once(trial, LEVEL_MACHINE, number) && run_once(trial, LEVEL_PROCESS, number);
    if (ok && trial->with_eager)
        ok = run_once(trial, LEVEL_EAGER, 0) && run_once(trial, LEVEL_EAGER, number);
    return ok;
}

static bool prepare_keep(const char *folder) {
    for (int level = 0; level < LEVEL_COUNT; level++) {
        char *path = concat(folder, "/", level_names[level], NULL);
        bool exists = access(path, F_OK) == 0;
        if (exists)
            cli_say("%s exists; give --keep another folder", path);
        free(path);
        if (exists)
            return false;
    }
    if (mkdir(folder, 0777) == 0 || (errno == EEXIST && access(folder, W_OK | X_OK) == 0))
        return true;
    cli_say("cannot create %s: %s", folder, strerror(errno));
    return false;
}

static int run(int count, char **arguments) {
    struct trial trial = {RUNS};
    read_options(&trial, count, arguments);
    if ((trial.keep && !prepare_keep(trial.keep)) ||
        !(trial.scratch = caches_make_scratch("coldwarm")))
        return EXIT_USAGE;
    trial.input_offset = reruns_note_input();
    trial.others = other_caches_open();
    levels_open(&trial.db);
    bool ok = true;
    for (int number = 1; ok && number <= trial.runs; number++)
        ok = run_round(&trial, number);
    caches_remove(trial.scratch);
    free(trial.scratch);
    if (ok) {
        caches_warn_of_settings();
        other_caches_warn(&trial.others);
        levels_sum_up(&trial.db);
        if (trial.format == FORMAT_TEXT && !trial.table)
            levels_write_text(&trial.db, stdout);
        else
            sections_write(&trial.db, level_sections, trial.table, trial.format, stdout);
    }
    if (!db_ok(&trial.db))
        cli_say("%s", trial.db.error);
    ok &= db_ok(&trial.db);
    db_close(&trial.db);
    other_caches_close(&trial.others);
    return trial.signal ? runner_die_of(trial.signal) : ok ? EXIT_SUCCESS : EXIT_USAGE;
}

const struct command coldwarm_command = {
    "coldwarm",
    "run a command with empty compile caches and with filled ones, and compare",
    "usage: accspy coldwarm [OPTION...] -- COMMAND [ARGUMENT...]\n\n"
    "Sets the first run on a machine, the first pass in a new process and the steady state side "
    "by\n"
    "side, with how long each run takes to start, and says how many passes to discard. The\n"
    "compile caches are private, temporary folders, and yours are never touched. COMMAND's own\n"
    "output goes to stderr.\n\n"
    "  -n, --runs N     runs of each kind, whose medians are shown (default 3)\n"
    "  --eager          also set eager module loading against lazy\n"
    "  --cache NAMES    also point these variables, with commas between them, at empty folders\n"
    "  --keep FOLDER    keep the traces, in a folder for each kind that accspy compare takes\n"
    "  --format FORMAT  text (default), json or csv\n"
    "  --table NAME     only one table, with raw figures: levels (the default for csv), causes,\n"
    "                   startup or runs\n",
    run,
};
