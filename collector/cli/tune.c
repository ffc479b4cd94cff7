#include "collector/cli/caches.h"
#include "collector/cli/plan/file.h"
#include "collector/cli/plan/trust.h"
#include "collector/cli/reruns.h"
#include "collector/cli/time_option.h"
#include "collector/cli/tune/candidates.h"
#include "collector/cli/tune/draft.h"
#include "collector/cli/tune/measure.h"
#include "collector/cli/tune/summary.h"
#include "common/ticks.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { ROUNDS = 5, ROUNDS_MAX = 1000 };

struct request {
    struct output output;
    enum format format;
    bool counts_rounds;
    bool is_unmeasured;
};

static void read_option(struct tuning *tuning, struct request *request, int option) {
    if (option == 'o') {
        request->output.path = optarg;
    } else if (option == 'F') {
        request->output.force = true;
    } else if (option == 'n') {
        tuning->rounds = (int)cli_parse_count(&tune_command, "-n", optarg, ROUNDS_MAX);
        request->counts_rounds = true;
    } else if (option == 'm') {
        request->is_unmeasured = true;
    } else if (option == 'a') {
        tuning->allows_other_kernels = true;
    } else if (option == 's') {
        tuning->skipped = fix_check_names(&tune_command, optarg);
    } else if (option == 'u') {
        tuning->until = optarg;
    } else if (option == 'f') {
        request->format = cli_parse_format(&tune_command, optarg);
    } else if ((tuning->limit_ns = time_option_parse(optarg)) <= 0) {
        cli_refuse(&tune_command, "--stop-after takes a time above 0, such as 30s, not '%s'",
                   optarg);
    }
}

static struct request read_options(struct tuning *tuning, int count, char **arguments) {
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"force", no_argument, NULL, 'F'},
        {"runs", required_argument, NULL, 'n'},
        {"no-measure", no_argument, NULL, 'm'},
        {"allow-other-kernels", no_argument, NULL, 'a'},
        {"skip", required_argument, NULL, 's'},
        {"until", required_argument, NULL, 'u'},
        {"stop-after", required_argument, NULL, 't'},
        {"format", required_argument, NULL, 'f'},
        CLI_HELP_OPTION,
        {0},
    };
    struct request request = {0};
    for (int option;
         (option = cli_next_option(&tune_command, count, arguments, "+:ho:n:", options)) != -1;)
        read_option(tuning, &request, option);
    if (!request.output.path || !request.output.path[0])
        cli_refuse(&tune_command, "tune needs a folder for the plan, as in -o plan");
    if (request.counts_rounds && request.is_unmeasured)
        cli_refuse(&tune_command, "--no-measure makes no runs for -n to count");
    if (tuning->rounds == 1)
        cli_refuse(&tune_command, "-n takes at least 2, as one run doesn't show the noise");
    if (optind == count)
        cli_refuse(&tune_command, "tune needs a command to run");
    tuning->rounds = request.is_unmeasured ? 0 : tuning->rounds;
    tuning->command = arguments + optind;
    return request;
}

static void do_nothing(int number) {
    (void)number;
}

/* Progress that nobody reads any more is no reason to die and leave the draft behind. A handler,
 * unlike SIG_IGN, isn't passed on to the command. */
static void outlive_readers(void) {
    if (signal(SIGPIPE, do_nothing) == SIG_IGN)
        signal(SIGPIPE, SIG_IGN);
}

static bool fill_draft(struct tuning *tuning) {
    if (!(tuning->scratch = caches_make_scratch("tune")))
        return false;
    tuning->input_offset = reruns_note_input();
    bool ok = candidates_find(tuning) && measure_candidates(tuning);
    caches_remove(tuning->scratch);
    if (!ok)
        return false;
    candidates_tidy(tuning);
    trust_close_to_writing(tuning->plan.folder);
    return plan_file_write(&tuning->plan);
}

static int run(int count, char **arguments) {
    static struct tuning tuning = {.rounds = ROUNDS};
    struct request request = read_options(&tuning, count, arguments);
    struct plan *plan = &tuning.plan;
    plan->made_unix_ns = clock_read_ns(CLOCK_REALTIME);
    plan->until = tuning.until ? tuning.until : "first_result";
    plan->before = plan->after = (struct timing){UNKNOWN, UNKNOWN};
    unsetenv("ACCSPY_COMMAND"); /* the plan gets its command from a trace, and holds no secret */
    outlive_readers();
    char *path = plan_draft_make(plan, request.output);
    if (!path)
        return EXIT_USAGE;
    if (!fill_draft(&tuning)) {
        caches_remove(plan->folder);
        free(path);
        return tuning.signal ? runner_die_of(tuning.signal) : EXIT_USAGE;
    }
    if (!plan_draft_publish(plan, path, request.output))
        return EXIT_USAGE;
    summary_write(plan, request.output.path, request.format, stdout);
    return EXIT_SUCCESS;
}

const struct command tune_command = {
    "tune",
    "find what makes a command start sooner, and write that to a plan",
    "usage: accspy tune [OPTION...] -o PLAN -- COMMAND [ARGUMENT...]\n\n"
    "Tries fixes that need no change of source: caches, starting CUDA early, and reading files\n"
    "ahead. It runs COMMAND many times, measures each fix, and writes those that help to the\n"
    "folder PLAN, for accspy run. COMMAND's output is shown only if it fails.\n\n"
    "  -o, --output PLAN      the plan's folder\n"
    "  --force                replace a plan that exists\n"
    "  -n, --runs N           runs with and without each fix (default 5, and at least 2)\n"
    "  --allow-other-kernels  also try settings that choose other kernels, and may change "
    "rounding\n"
    "  --skip FIXES           don't try these, such as read-ahead, with commas between them\n"
    "  --no-measure           keep every fix that might help, from a few runs\n"
    "  --until END            where the start ends: ready, an NVTX range's name, or a time\n"
    "  --stop-after TIME      end each run with SIGTERM after this long, as a server needs\n"
    "  --format FORMAT        text (default), json or csv\n",
    run,
};
