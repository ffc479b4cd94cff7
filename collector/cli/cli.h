/* What the commands share. */
#pragma once

#include "collector/report/table.h"

#include <getopt.h>

enum { EXIT_USAGE = 2 }; /* also for input that can't be read */

struct command {
    const char *name;
    const char *summary; /* NULL for one that only accspy itself runs */
    const char *help;
    int (*run)(int count, char **arguments);
};

extern const struct command check_command;
extern const struct command collect_command;
extern const struct command doctor_command;
extern const struct command probe_command;
extern const struct command query_command;
extern const struct command record_command;
extern const struct command recover_command;
extern const struct command report_command;

/* Prints "accspy: " and a line to stderr. Returns EXIT_USAGE. */
int cli_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Says what is wrong and where help is, and exits. */
_Noreturn void cli_refuse(const struct command *command, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* getopt_long, with -h and --help answered and mistakes refused. `letters` starts with ":", or with
 * "+:" to stop at the first operand. */
int cli_next_option(const struct command *command, int count, char **arguments, const char *letters,
                    const struct option *options);

#define CLI_HELP_OPTION                                                                            \
    { "help", no_argument, NULL, 'h' }

enum format cli_parse_format(const struct command *command, const char *name);

/* Reads the options of a command whose only one is --format. */
enum format cli_read_format_option(const struct command *command, int count, char **arguments);
