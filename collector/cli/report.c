#include "collector/report/report.h"
#include "collector/base/memory.h"
#include "collector/cli/cli.h"
#include "collector/cli/inputs.h"

#include <strings.h>

struct choices {
    enum format format;
    int section; /* negative for the whole report */
    size_t kernel_limit;
};

static int parse_section(const char *name) {
    for (int section = 0; section < SECTION_COUNT; section++)
        if (strcasecmp(name, sections[section].name) == 0)
            return section;
    cli_refuse(
        &report_command,
        "--table takes processes, loops, causes, findings, kernels, copies or overhead, not '%s'",
        name);
}

static size_t parse_limit(const char *text) {
    size_t limit = strtoul(text, NULL, 10);
    if (text[strspn(text, "0123456789")] || limit == 0)
        cli_refuse(&report_command, "--top takes a whole number above 0, not '%s'", text);
    return limit;
}

static struct choices read_options(int count, char **arguments) {
    static const struct option options[] = {
        {"format", required_argument, NULL, 'f'},
        {"table", required_argument, NULL, 't'},
        {"top", required_argument, NULL, 'n'},
        {"all", no_argument, NULL, 'a'},
        CLI_HELP_OPTION,
        {0},
    };
    struct choices choices = {FORMAT_TEXT, -1, REPORT_KERNELS_SHOWN};
    for (int option;
         (option = cli_next_option(&report_command, count, arguments, ":h", options)) != -1;) {
        if (option == 'f')
            choices.format = cli_parse_format(&report_command, optarg);
        else if (option == 't')
            choices.section = parse_section(optarg);
        else
            choices.kernel_limit = option == 'n' ? parse_limit(optarg) : SIZE_MAX;
    }
    if (choices.format == FORMAT_CSV && choices.section < 0)
        choices.section = SECTION_KERNELS;
    return choices;
}

static void write_chosen(const struct report *report, const struct choices *choices) {
    if (choices->section >= 0) {
        report_write_section(report, choices->section, choices->format);
        fputs(choices->format == FORMAT_JSON ? "\n" : "", report->out);
    } else if (choices->format == FORMAT_JSON) {
        report_write_json(report);
    } else {
        report_write_text(report);
    }
}

static int run(int count, char **arguments) {
    struct choices choices = read_options(count, arguments);
    struct inputs inputs = {0};
    bool ok = optind < count || inputs_add_newest_here(&inputs);
    if (ok && optind == count && choices.section >= 0)
        cli_say("reporting on %s", inputs.paths[0]);
    for (int i = optind; ok && i < count; i++)
        ok = inputs_add(&inputs, arguments[i]);

    struct db db = {0};
    ok = ok && inputs_open(&inputs, &db, MERGE_SUMMARIES);
    if (ok) {
        write_chosen(
            &(struct report){&db, inputs.paths, inputs.count, choices.kernel_limit, stdout,
                             count - optind == 1 && inputs.count > 1 ? arguments[optind] : NULL},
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
    "show what was paid once, and each kernel's first and warm times",
    "usage: accspy report [OPTION...] [TRACE...]\n\n"
    "Shows the first pass against a steady one; what was paid once, by cause; what to do about\n"
    "that; each kernel's first and warm times; and the copies.\n"
    "A folder stands for the traces in it. With no TRACE, takes the newest one here.\n\n"
    "  --top N         show the N costliest kernels (default 12)\n"
    "  --all           show every kernel and finding, as json, csv and --table always do\n"
    "  --format FORMAT text (default), json or csv\n"
    "  --table NAME    only one table, with raw figures: processes, loops, causes, findings,\n"
    "                  kernels, copies or overhead (for csv, the default is kernels)\n",
    run,
};
