#include "collector/base/memory.h"
#include "collector/cli/detached.h"
#include "collector/cli/runner.h"
#include "collector/present/text.h"

#include <errno.h>

static const struct command *const commands[] = {
    &record_command,  &report_command,   &tune_command,    &run_command,
    &compare_command, &coldwarm_command, &check_command,   &query_command,
    &export_command,  &merge_command,    &recover_command, &analyse_command,
    &doctor_command,  &collect_command,  &watch_command,   &probe_command,
};
enum { COMMAND_COUNT = sizeof commands / sizeof(const struct command *) };

static void print_usage(FILE *out) {
    fputs("usage: accspy COMMAND [ARGUMENT...]\n\n"
          "Shows what a program's first GPU run paid for, and what its kernels cost once warm.\n\n",
          out);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (commands[i]->summary)
            fprintf(out, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nEach takes --help. LD_PRELOAD=$(accspy --shim) ./app records a trace too.\n", out);
}

static int print_shim(void) {
    char *shim = runner_find_shim();
    if (!shim)
        return cli_say("libaccspy.so is neither beside accspy nor in %s", ACCSPY_BINDIR_TO_LIBDIR);
    puts(shim);
    if (strpbrk(shim, " :"))
        cli_say("LD_PRELOAD can't hold this path, as it has a space or a colon");
    free(shim);
    return EXIT_SUCCESS;
}

static int dispatch(int count, char **arguments) {
    if (count < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    bool help = strcmp(arguments[1], "help") == 0;
    if ((help && count == 2) || !strcmp(arguments[1], "--help") || !strcmp(arguments[1], "-h")) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(arguments[1], "--version") == 0) {
        puts("accspy " ACCSPY_VERSION);
        return EXIT_SUCCESS;
    }
    if (strcmp(arguments[1], "--shim") == 0)
        return count == 2 ? print_shim() : cli_say("--shim takes no argument");
    const char *name = arguments[help ? 2 : 1];
    if (strcmp(name, "analyze") == 0)
        name = analyse_command.name;
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        if (strcmp(name, commands[i]->name) != 0)
            continue;
        if (!help)
            return commands[i]->run(count - 1, arguments + 1);
        fputs(commands[i]->help, stdout);
        return EXIT_SUCCESS;
    }
    return cli_say("there is no command '%s'; try: accspy --help", name);
}

int main(int count, char **arguments) {
    xmalloc_set_program_name("accspy");
    text_init();
    int status = dispatch(count, arguments);
    if (fflush(stdout) != 0 || ferror(stdout))
        return cli_say("cannot write the output: %s", strerror(errno));
    return status;
}
