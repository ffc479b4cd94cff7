#include "collector/present/report.h"
#include "collector/base/memory.h"
#include "collector/base/progress.h"
#include "collector/cli/cli.h"
#include "collector/cli/until.h"

#include <strings.h>

struct choices {
    enum format format;
    const struct section *table; /* NULL for the whole report */
    size_t kernel_limit;
    enum grouping by;
    const char *until;
};

static enum grouping parse_grouping(const char *name) {
    static const char *const names[] = {
        [BY_KERNEL] = "kernel", [BY_SHAPE] = "shape", [BY_SITE] = "site"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcasecmp(name, names[i]) == 0)
            return (enum grouping)i;
    cli_refuse(&report_command, "--by takes kernel, shape or site, not '%s'", name);
}

static struct choices read_options(int count, char **arguments) {
    static const struct option options[] = {
        {"until", required_argument, NULL, 'u'},
        {"format", required_argument, NULL, 'f'},
        {"table", required_argument, NULL, 't'},
        {"top", required_argument, NULL, 'n'},
        {"by", required_argument, NULL, 'b'},
        {"all", no_argument, NULL, 'a'},
        CLI_HELP_OPTION,
        {0},
    };
    struct choices choices = {FORMAT_TEXT, NULL, REPORT_KERNELS_SHOWN};
    for (int option;
         (option = cli_next_option(&report_command, count, arguments, ":h", options)) != -1;) {
        if (option == 'f')
            choices.format = cli_parse_format(&report_command, optarg);
        else if (option == 't')
            choices.table = cli_parse_table(&report_command, report_sections, optarg);
        else if (option == 'u')
            choices.until = optarg;
        else if (option == 'b')
            choices.by = parse_grouping(optarg);
        else
            choices.kernel_limit = option == 'n'
                                       ? cli_parse_count(&report_command, "--top", optarg, SIZE_MAX)
                                       : SIZE_MAX;
    }
    static const char *const tables[] = {
        [BY_KERNEL] = "kernels", [BY_SHAPE] = "statistics", [BY_SITE] = "sites"};
    if (!choices.table && (choices.format == FORMAT_CSV ||
                           (choices.format == FORMAT_JSON && choices.by != BY_KERNEL)))
        choices.table = sections_find(report_sections, tables[choices.by]);
    return choices;
}

static void write_chosen(const struct report *report, const struct choices *choices) {
    if (choices->table || choices->format == FORMAT_JSON) {
        report_write_data(report, choices->table, choices->format);
    } else {
        progress_step("working out the report", 0, 0);
        progress_watch(report->db);
        report_write_text(report);
        progress_end(report->db);
    }
}

static int run(int count, char **arguments) {
    struct choices choices = read_options(count, arguments);
    struct inputs inputs = {0};
    bool ok = optind < count || inputs_add_newest_here(&inputs);
    if (ok && optind == count && choices.table)
        cli_say("reporting on %s", inputs.paths[0]);
    for (int i = optind; ok && i < count; i++)
        ok = inputs_add(&inputs, arguments[i]);

    struct db db = {0};
    bool by_site =
        choices.by == BY_SITE || choices.table == sections_find(report_sections, "sites");
    bool is_usual = choices.by == BY_KERNEL && !choices.table && choices.format == FORMAT_TEXT;
    enum merge_depth depth = by_site ? MERGE_EVERYTHING : is_usual ? MERGE_BRIEF : MERGE_SUMMARIES;
    ok = ok && until_open(&inputs, &db, depth, choices.until);
    if (ok) {
        write_chosen(
            &(struct report){&db, inputs.paths, inputs.count, choices.kernel_limit, stdout,
                             count - optind == 1 && inputs.count > 1 ? arguments[optind] : NULL,
                             choices.by},
            &choices);
        ok = db_ok(&db);
        if (!ok)
            cli_say("%s: %s", inputs.paths[0], db.error);
    }
    db_close(&db);
    inputs_free(&inputs);
    return ok ? EXIT_SUCCESS : EXIT_USAGE;
}

const struct command report_command = {
    "report",
    "show where the start went, and each kernel's first and warm times",
    "usage: accspy report [OPTION...] [TRACE...]\n\n"
    "Shows the start, from the exec to the first result, with its largest parts and their fixes.\n"
    "Then the first pass against a steady one; what was paid once, by cause; what to do about "
    "that;\n"
    "each kernel's first and warm times; and the copies. For a job, it also has the slowest rank "
    "and\n"
    "why, each cause across ranks, and the work that they all repeated.\n"
    "A folder stands for the traces in it. With no TRACE, takes the newest one here.\n\n"
    "  --until TIME|RANGE|ready  end the start this long after the exec, with the first NVTX "
    "range\n"
    "                            of this name, or once a server waits for its first request\n"
    "  --by shape                instead, how each kernel's warm times are spread, and why\n"
    "  --by site                 instead, kernel and data time by source line or OpenACC region\n"
    "  --top N                   show the N costliest kernels, shapes or sites (default 12)\n"
    "  --all                     show every kernel and finding, as json, csv and --table always "
    "do\n"
    "  --format FORMAT           text (default), json or csv\n"
    "  --table NAME              only one table, with raw figures: starts, startup, milestones,\n"
    "                            startup_causes, startup_fixes, process_tree, processes, loops,\n"
    "                            stalls, causes, findings, kernels (the default for csv), copies,\n"
    "                            overhead, shapes, statistics, patterns, ranks, rank_causes,\n"
    "                            repeated_work, clocks, failures, histograms or sites\n",
    run,
};
