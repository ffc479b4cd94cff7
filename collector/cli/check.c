#include "collector/base/memory.h"
#include "collector/cli/check.sql.h"
#include "collector/cli/check_stalls.h"
#include "collector/cli/check_start.h"
#include "collector/cli/cli.h"
#include "collector/cli/gate.h"
#include "collector/cli/time_option.h"
#include "collector/present/labels.h"
#include "collector/present/text.h"
#include "collector/store/presented.h"

#include <strings.h>

enum { EXIT_OVER_BUDGET = 1, SITE_COLUMNS = 60, KERNEL_COLUMNS = 40 };

struct choices {
    enum format format;
    int64_t max_start_ns; /* these three are UNKNOWN if they were not asked for */
    int64_t max_cold_ns;
    int64_t max_stall_ns;
    const char *after;
    const char *until;
    int64_t ignored_ns;
    bool allows_incomplete;
};

static struct choices read_options(int count, char **arguments) {
    static const struct option options[] = {
        {"max-start", required_argument, NULL, 's'},
        {"max-cold", required_argument, NULL, 'm'},
        {"max-stall", required_argument, NULL, 'l'},
        {"no-cold-after", required_argument, NULL, 'a'},
        {"ignore-below", required_argument, NULL, 'i'},
        {"allow-incomplete", no_argument, NULL, 'c'},
        {"until", required_argument, NULL, 'u'},
        {"format", required_argument, NULL, 'f'},
        CLI_HELP_OPTION,
        {0},
    };
    struct choices choices = {FORMAT_TEXT, UNKNOWN, UNKNOWN, UNKNOWN};
    for (int option;
         (option = cli_next_option(&check_command, count, arguments, ":h", options)) != -1;) {
        if (option == 's')
            choices.max_start_ns = time_option_require(&check_command, "--max-start", optarg);
        else if (option == 'm')
            choices.max_cold_ns = time_option_require(&check_command, "--max-cold", optarg);
        else if (option == 'l')
            choices.max_stall_ns = time_option_require(&check_command, "--max-stall", optarg);
        else if (option == 'i')
            choices.ignored_ns = time_option_require(&check_command, "--ignore-below", optarg);
        else if (option == 'a')
            choices.after = optarg;
        else if (option == 'u')
            choices.until = optarg;
        else if (option == 'c')
            choices.allows_incomplete = true;
        else
            choices.format = cli_parse_format(&check_command, optarg);
    }
    if (optind == count)
        cli_refuse(&check_command, "check needs a trace");
    if (choices.max_start_ns == UNKNOWN && choices.max_cold_ns == UNKNOWN &&
        choices.max_stall_ns == UNKNOWN && !choices.after)
        cli_refuse(&check_command,
                   "check needs --max-start, --max-cold, --max-stall or --no-cold-after");
    if (choices.until && choices.max_start_ns == UNKNOWN)
        cli_say("--until changes only --max-start, which is not given");
    return choices;
}

/* Returns whether any process has a limit. */
static bool name_the_unchecked(struct db *db, const char *reason) {
    if (sql_check_count_limits(db) <= 0)
        return false;
    FOR_EACH_ROW(row, sql_check_unlimited(db))
        cli_say("process %lld %s, and is not checked against it: %s", (long long)row.process,
                reason, row.command ? row.command : "");
    return true;
}

/* A range of that name comes before the word "steady", and before a time. */
static bool set_limits(struct db *db, const char *after) {
    sql_check_limit_by_range(db, after);
    if (name_the_unchecked(db, "has no such range"))
        return true;
    if (strcasecmp(after, "steady") == 0) {
        sql_check_limit_by_steady(db);
        if (name_the_unchecked(db, "has no loop that became steady"))
            return true;
        cli_say("can't judge: no loop became steady");
        return false;
    }
    int64_t ns = time_option_parse(after);
    if (ns != UNKNOWN) {
        sql_check_limit_by_time(db, ns);
        if (name_the_unchecked(db, "was over by that time"))
            return true;
        cli_say("can't judge: the run was over after %s, and so before --no-cold-after %s",
                figure_time(sql_check_run(db).duration_ns).text, after);
        return false;
    }
    const char *names = sql_check_some_ranges(db);
    if (db_ok(db))
        cli_say(
            "'%s' is neither a time, such as 2s, nor an NVTX range that ended in this trace; %s%s",
            after, names ? "it has " : "it has no ranges", names ? names : "");
    if (sql_check_run(db).rows_stopped == 1)
        cli_say("ranges stopped being recorded at the size set by ACCSPY_MAX_MB");
    return false;
}

static void print_offender(struct db *db, const struct check_offenders_row *cost) {
    char *about = cost->kernel ? label_kernel(cost->kernel, KERNEL_COLUMNS)
                               : xstrdup(cost->subject ? cost->subject : "");
    char *site = label_site(db, cost->stack, SITE_COLUMNS);
    char *line = concat(cost->cause, " ", figure_time(cost->total_ns).text, *about ? " for " : "",
                        about, " at ", figure_time(cost->start_ns).text, NULL);
    if (cost->iteration != UNKNOWN)
        text_append(&line, " in pass %s", figure_count(cost->iteration).text);
    if (site)
        text_append(&line, ", from %s", site);
    text_wrap(stdout, "      ", line);
    free(line);
    free(site);
    free(about);
}

static void print_text(struct db *db) {
    bool several = sql_check_run(db).processes > 1;
    FOR_EACH_ROW(result, sql_check_results(db)) {
        printf("%-5s %s: ", result.passed ? "ok" : "FAIL", result.name);
        if (strcmp(result.name, "max-start") == 0) {
            check_start_print(db, result.id);
            continue;
        }
        if (several)
            printf("process %lld: ", (long long)result.process);
        if (result.cold_ns == UNKNOWN) {
            check_stalls_print(db, result.id);
            continue;
        }
        printf("%s paid once", figure_time(result.cold_ns).text);
        if (result.after_ns == UNKNOWN)
            printf(", against a budget of %s\n", figure_time(result.allowed_ns).text);
        else
            printf(" after %s\n", figure_time(result.after_ns).text);
        FOR_EACH_ROW(cost, sql_check_offenders(db, result.id))
            print_offender(db, &cost);
    }
}

static int check(struct db *db, const struct inputs *inputs, const struct choices *choices) {
    presented_define(db);
    sql_check_make_tables(db);
    if (choices->max_start_ns != UNKNOWN &&
        !check_start_judge(db, inputs, choices->max_start_ns, choices->until))
        return EXIT_USAGE;
    if (choices->after && !set_limits(db, choices->after))
        return EXIT_USAGE;
    if (choices->max_stall_ns != UNKNOWN && !check_stalls_judge(db, choices->max_stall_ns))
        return EXIT_USAGE;
    if (choices->max_cold_ns != UNKNOWN)
        sql_check_judge_total(db, choices->max_cold_ns);
    sql_check_judge_limits(db, choices->ignored_ns);
    if (choices->format == FORMAT_TEXT)
        print_text(db);
    else
        table_write(sql_check_table(db), choices->format, stdout);
    return sql_check_count_failed(db) ? EXIT_OVER_BUDGET : EXIT_SUCCESS;
}

static int run(int count, char **arguments) {
    struct choices choices = read_options(count, arguments);
    struct inputs inputs = {0};
    bool ok = true;
    for (int i = optind; ok && i < count; i++)
        ok = inputs_add(&inputs, arguments[i]);
    struct gate gate = {.allows_incomplete = choices.allows_incomplete, .minds_failed_work = true};
    if (ok) {
        gate_inspect(&gate, &inputs);
        gate_require_device_work(&gate);
    }
    struct db db = {0};
    int status = EXIT_USAGE;
    if (ok && gate_is_clear(&gate) && inputs_open(&inputs, &db, MERGE_SUMMARIES)) {
        status = check(&db, &inputs, &choices);
        if (!db_ok(&db))
            status = cli_say("%s: %s", inputs.paths[0], db.error);
    }
    db_close(&db);
    gate_free(&gate);
    inputs_free(&inputs);
    return status;
}

const struct command check_command = {
    "check",
    "fail a CI job whose start is over budget, or that stalls or does cold work late",
    "usage: accspy check [OPTION...] TRACE...\n\n"
    "Checks each process, and exits with 1 if any fails, or with 2 if the run can't be judged, as\n"
    "when it crashed. A TIME is like 50ms or 2s.\n\n"
    "  --max-start TIME            each trace's start, from the exec to the first result and\n"
    "                              without idle time, may take at most this long\n"
    "  --until TIME|RANGE|ready    end the start elsewhere, as for accspy report\n"
    "  --max-cold TIME             at most this much may be paid once\n"
    "  --max-stall TIME            once the loop is steady, no pass may take this much longer\n"
    "                              than its like\n"
    "  --no-cold-after TIME|RANGE  no load, compile or the like after this time from the "
    "process's\n"
    "                              start, or after the first NVTX range of this name has ended;\n"
    "                              the word steady means after the first steady pass\n"
    "  --ignore-below TIME         let --no-cold-after pass up to this much in all (default 0)\n"
    "  --allow-incomplete          judge what there is of a run that ended badly or lost records\n"
    "  --format FORMAT             text (default), json or csv\n",
    run,
};
