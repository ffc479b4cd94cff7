#include "collector/base/memory.h"
#include "collector/cli/cli.h"
#include "collector/cli/plan/apply.h"
#include "collector/cli/plan/caches.h"
#include "collector/cli/plan/file.h"

#include <errno.h>
#include <unistd.h>

struct request {
    const char *folder;
    const char *skipped; /* names of fixes, or NULL */
    bool prints_variables;
};

/* They may come before the plan or after it. */
static void read_options(struct request *request, int count, char **arguments) {
    static const struct option options[] = {
        {"skip", required_argument, NULL, 's'},
        {"env", no_argument, NULL, 'e'},
        CLI_HELP_OPTION,
        {0},
    };
    for (int option;
         (option = cli_next_option(&run_command, count, arguments, "+:h", options)) != -1;) {
        if (option == 's')
            request->skipped = fix_check_names(&run_command, optarg);
        else
            request->prints_variables = true;
    }
}

static int run(int count, char **arguments) {
    struct request request = {0};
    read_options(&request, count, arguments);
    if (optind == count || strcmp(arguments[optind - 1], "--") == 0)
        cli_refuse(&run_command, "run needs the folder of a plan, which accspy tune makes");
    request.folder = arguments[optind++];
    read_options(&request, count, arguments);
    if (request.prints_variables != (optind == count))
        cli_refuse(&run_command, request.prints_variables ? "--env takes no command"
                                                          : "run needs a command to run");

    static struct plan plan;
    if (!plan_file_read(&plan, request.folder))
        return EXIT_USAGE;
    fix_set fixes = 0;
    for (size_t i = 0; i < plan.fix_count; i++)
        fixes |= fix_is_listed(plan.fixes[i].name, request.skipped) ? 0 : FIX_BIT(i);
    if (request.prints_variables) {
        plan_caches_follow_move(&plan);
        return plan_write_variables(&plan, fixes, "", stdout) ? EXIT_SUCCESS : EXIT_USAGE;
    }
    plan_apply(&plan, fixes);
    execvp(arguments[optind], arguments + optind);
    int error = errno;
    cli_say("cannot run %s: %s", arguments[optind], strerror(error));
    return error == ENOENT ? 127 : 126;
}

const struct command run_command = {
    "run",
    "run a command with a plan from tune, so that it starts sooner",
    "usage: accspy run [--skip FIXES] PLAN -- COMMAND [ARGUMENT...]\n"
    "       accspy run --env PLAN\n\n"
    "Applies the plan and becomes COMMAND. Nothing is recorded. What no longer fits the program,\n"
    "the GPU or the driver is skipped, and a cache that you have set stays yours.\n\n"
    "  --skip FIXES  leave these fixes out, such as early, with commas between them\n"
    "  --env         only print the plan's variables, as ENV lines for a Dockerfile\n",
    run,
};
