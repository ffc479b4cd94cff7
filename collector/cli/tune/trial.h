/* One recorded run of the command, as in a new container: a compile cache that is neither the
 * user's nor one of these fixes is empty, and nothing is stored for the next run. */
#pragma once

#include "collector/cli/runner.h"
#include "collector/cli/tune/judge.h"
#include "collector/cli/tune/tuning.h"

struct setup {
    const char *title;
    fix_set fixes;
    bool explores;     /* it takes notes and stores bytecode, and so is not to be compared */
    bool is_cold;      /* the needed files are first dropped from the page cache */
    bool rehearses;    /* the driver's variables are as under `run`, so it is not to be compared */
    int64_t only_loop; /* unless 0, the host is not watched, and only this loop is timed */
};

struct trial {
    char *fault; /* how the command failed, or NULL */
    struct times times;
    struct db trace;
    char *notes; /* the folder of those, if it explores */
    char *folder;
    struct run run;
};

/* False if it gave no times. Unless there is then a `fault`, tuning can't go on. */
bool trial_run(struct trial *trial, struct tuning *tuning, struct setup setup);
void trial_close(struct trial *trial);

/* Says the fault, if there is one, and the end of the command's output. */
void trial_explain(const struct trial *trial, const char *consequence);

/* The time in its start that has one of these causes, and a subject that fits a shell pattern. */
int64_t trial_spent_ns(struct trial *trial, const enum cause *list, const char *subject);

#define CAUSES(...) ((const enum cause[]){__VA_ARGS__, CAUSE_END})

/* A library may compile while it plans or tunes, and the driver while it loads. */
#define COMPILING_CAUSES                                                                           \
    CAUSES(CAUSE_JIT_COMPILE, CAUSE_JIT_CACHE_LOAD, CAUSE_RUNTIME_COMPILE, CAUSE_AUTOTUNE,         \
           CAUSE_PLAN_BUILD, CAUSE_MODULE_LOAD)
