/* What the commands share. */
#pragma once

#include "collector/present/sections.h"

#include <getopt.h>

enum { EXIT_USAGE = 2 }; /* also for input that can't be read */

struct command {
    const char *name;
    const char *summary; /* NULL for one that only accspy itself runs */
    const char *help;
    int (*run)(int count, char **arguments);
};

extern const struct command analyse_command;
extern const struct command check_command;
extern const struct command coldwarm_command;
extern const struct command collect_command;
extern const struct command compare_command;
extern const struct command doctor_command;
extern const struct command export_command;
extern const struct command merge_command;
extern const struct command probe_command;
extern const struct command query_command;
extern const struct command record_command;
extern const struct command recover_command;
extern const struct command report_command;
extern const struct command run_command;
extern const struct command tune_command;

/* Prints "accspy: " and a line to stderr. Returns EXIT_USAGE. */
int cli_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Says what is wrong and where help is, and exits. */
_Noreturn void cli_refuse(const struct command *command, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* getopt_long, with -h and --help answered and mistakes refused. Only --map may have two values.
 * `letters` starts with ":", or with "+:" to stop at the first operand. */
int cli_next_option(const struct command *command, int count, char **arguments, const char *letters,
                    const struct option *options);

#define CLI_HELP_OPTION                                                                            \
    { "help", no_argument, NULL, 'h' }

enum format cli_parse_format(const struct command *command, const char *name);

/* `list` ends with a section that has no name. */
const struct section *cli_parse_table(const struct command *command, const struct section *list,
                                      const char *name);

/* A whole number from 1 to `most`. */
size_t cli_parse_count(const struct command *command, const char *option, const char *text,
                       size_t most);

/* Reads the options of a command whose only one is --format. */
enum format cli_read_format_option(const struct command *command, int count, char **arguments);
