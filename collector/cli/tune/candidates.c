#include "collector/cli/tune/candidates.h"

#include "collector/base/figures.h"
#include "collector/base/memory.h"
#include "collector/cli/caches.h"
#include "collector/cli/plan/caches.h"
#include "collector/cli/plan/tree.h"
#include "collector/cli/tune/bytecode.h"
#include "collector/cli/tune/recipes.h"
#include "collector/cli/tune/trial.h"
#include "collector/cli/tune/trial.sql.h"
#include "collector/frameworks/frameworks.h"
#include "collector/present/text.h"
#include "collector/store/tuning.sql.h"

#include <errno.h>
#include <unistd.h>

enum {
    READ_AHEAD_LEAST_BYTES = 32 << 20,
    COLD_LEAST_GAINS = 3, /* only a part of the wait for storage can pass beside other work */
};

#define STARTING_DEVICE                                                                            \
    CAUSES(CAUSE_DRIVER_INIT, CAUSE_CONTEXT_CREATE, CAUSE_MODULE_LOAD, CAUSE_FUNCTION_LOAD,        \
           CAUSE_JIT_CACHE_LOAD)

/* Whether these took enough of the start for a fix to show. */
static bool costs(struct trial *trial, const enum cause *list, const char *subject) {
    return trial_spent_ns(trial, list, subject) >= judge_least_gain_ns(trial->times.start_ns);
}

static bool explore(struct trial *trial, struct tuning *tuning, const char *title) {
    struct setup setup = {title, plan_kept_fixes(&tuning->plan), .explores = true};
    bool ok = trial_run(trial, tuning, setup);
    trial_explain(trial, setup.fixes ? "the fixes can't be tried; --skip leaves some out"
                                     : "there is nothing to tune");
    return ok;
}

static char *copy_if_known(const char *text) {
    return text ? xstrdup(text) : NULL;
}

static void describe_run(struct plan *plan, struct trial *trial) {
    struct trial_read_setting_row row = sql_trial_read_setting(&trial->trace);
    plan->command = xstrdup(row.command ? row.command : "unknown");
    plan->device = copy_if_known(row.device);
    plan->driver = copy_if_known(row.driver);
}

static void add_settings(struct fix *fix, const struct assignment *settings) {
    for (; settings && settings->variable; settings++)
        fix_add_setting(fix, settings->variable, settings->value);
}

static bool add_cache(struct tuning *tuning, const struct keeping *keeping) {
    struct fix *fix = plan_add_fix(&tuning->plan, FIX_CACHE, keeping->name,
                                   concat("keeps ", keeping->holds, NULL));
    fix->keeping = keeping;
    add_settings(fix, keeping->with);
    const char *own = keeping_set_by_user(keeping);
    if (own) {
        fix->dropped_for = string_format("you have set %s, which is left as it is", own);
        return true;
    }
    char *folder = plan_path_of(&tuning->plan, fix);
    char *parent = concat(tuning->plan.folder, "/caches", NULL);
    bool ok = (mkdir(parent, 0755) == 0 || errno == EEXIST) && mkdir(folder, 0755) == 0;
    if (!ok)
        cli_say("cannot create %s: %s", folder, strerror(errno));
    free(parent);
    free(folder);
    return ok;
}

/* Which compiler stores what is plain only from the folders, so all are offered. Bytecode comes
 * first, as every later run is then shorter and varies less. */
static bool add_caches(struct tuning *tuning, struct trial *trial) {
    bool ok = true;
    for (int is_bytecode = 1; is_bytecode >= 0; is_bytecode--) {
        if (!costs(trial, is_bytecode ? CAUSES(CAUSE_BYTECODE_COMPILE) : COMPILING_CAUSES, "*"))
            continue;
        FOR_EACH_KNOWN(keeping, keepings, ok && keeping->name) {
            if (keeping->is_bytecode == is_bytecode &&
                !fix_is_listed(keeping->name, tuning->skipped))
                ok = add_cache(tuning, keeping);
        }
    }
    return ok;
}

static void forget_fix(struct plan *plan, struct fix *fix) {
    for (size_t i = 0; i < fix->setting_count; i++) {
        free(fix->settings[i].name);
        free(fix->settings[i].value);
    }
    free(fix->settings);
    free(fix->does);
    memmove(fix, fix + 1, (size_t)(plan->fixes + --plan->fix_count - fix) * sizeof *fix);
}

/* The program has no use for a compiler's cache that stayed empty. */
static void sift_caches(struct plan *plan) {
    for (size_t left = plan->fix_count; left; left--) {
        struct fix *fix = &plan->fixes[left - 1];
        char *folder = plan_path_of(plan, fix);
        char *home = concat(folder, "/" PLAN_CACHE_HOME_FILE, NULL);
        unlink(home);
        bool is_empty = !fix->dropped_for && !tree_has_content(folder);
        if (is_empty)
            caches_remove(folder);
        if (is_empty && fix->keeping->is_bytecode)
            fix->dropped_for = xstrdup("Python stored none there; it won't with -B, -E or -I");
        else if (is_empty)
            forget_fix(plan, fix);
        free(home);
        free(folder);
    }
}

static bool write_content(struct tuning *tuning, const struct fix *fix, const char *text) {
    char *path = plan_path_of(&tuning->plan, fix);
    bool ok = tree_write_file(path, text, strlen(text), 0644);
    if (!ok)
        cli_say("cannot write %s: %s", path, strerror(errno));
    free(path);
    return ok;
}

static void append_count(char **text, const char *lead, size_t count, const char *one,
                         const char *many) {
    text_append(text, "%s%s %s", lead, figure_count((int64_t)count).text, count == 1 ? one : many);
}

static char *describe_recipes(const struct recipes *recipes) {
    char *does = xstrdup("starts the driver");
    if (recipes->contexts)
        text_append(&does, "%sthe context", recipes->modules ? ", " : " and ");
    if (recipes->modules) {
        append_count(&does, ", ", recipes->modules, "module", "modules");
        append_count(&does, " and ", recipes->kernels, "kernel", "kernels");
    }
    text_append(&does, " early");
    if (recipes->processes > 1)
        text_append(&does, ", in %zu processes", recipes->processes);
    if (recipes->processes && recipes->hindrance)
        text_append(&does, "; no more, as %s", recipes->hindrance);
    return does;
}

static bool add_early_start(struct tuning *tuning, struct trial *trial) {
    struct recipes recipes = recipes_draw(trial->notes, &tuning->files);
    bool ok = true;
    if ((recipes.processes || recipes.hindrance) && costs(trial, STARTING_DEVICE, "*") &&
        !fix_is_listed(FIX_EARLY_NAME, tuning->skipped)) {
        struct fix *fix =
            plan_add_fix(&tuning->plan, FIX_EARLY, FIX_EARLY_NAME, describe_recipes(&recipes));
        if (recipes.processes)
            ok = write_content(tuning, fix, recipes.text);
        else
            fix->dropped_for = concat("not safe, as ", recipes.hindrance, NULL);
    }
    recipes_free(&recipes);
    return ok;
}

/* Returns whether any is to be tried. */
static bool add_shortcuts(struct tuning *tuning, struct trial *trial) {
    bool any = false;
    FOR_EACH_KNOWN(shortcut, shortcuts, shortcut->name) {
        bool applies = costs(trial, CAUSES(shortcut->cause), shortcut->subject) ||
                       sql_trial_has_kernel(&trial->trace, shortcut->kernel) == 1;
        if (!applies || fix_is_listed(shortcut->name, tuning->skipped))
            continue;
        struct fix *fix =
            plan_add_fix(&tuning->plan, FIX_SETTINGS, shortcut->name, xstrdup(shortcut->does));
        add_settings(fix, shortcut->settings);
        if (getenv(shortcut->settings->variable))
            fix->dropped_for = string_format("you have set %s, which is left as it is",
                                             shortcut->settings->variable);
        else if (!tuning->allows_other_kernels)
            fix->dropped_for = xstrdup("may change rounding; --allow-other-kernels tries it");
        any |= !fix->dropped_for;
    }
    return any;
}

static void tie_bytecode(const struct plan *plan) {
    for (const struct fix *fix = plan->fixes; fix < plan->fixes + plan->fix_count; fix++) {
        char *folder = plan_path_of(plan, fix);
        if (fix->keeping && fix->keeping->is_bytecode && !fix->dropped_for)
            bytecode_tie_to_sources(folder);
        free(folder);
    }
}

/* Leaves `trial` as a run like those under the plan, in which the rest can be looked for. */
static bool fill_caches(struct tuning *tuning, struct trial *trial) {
    struct plan *plan = &tuning->plan;
    if (!plan_kept_fixes(plan))
        return true;
    trial_close(trial);
    if (!explore(trial, tuning, "filling the caches"))
        return false;
    sift_caches(plan);
    if (!plan_kept_fixes(plan))
        return true;
    trial_close(trial);
    return explore(trial, tuning, "seeing what is left with filled caches");
}

bool candidates_find(struct tuning *tuning) {
    tuning->others = other_caches_open();
    struct trial trial;
    bool ok = explore(&trial, tuning, "seeing where the start goes");
    if (ok)
        describe_run(&tuning->plan, &trial);
    ok = ok && add_caches(tuning, &trial) && fill_caches(tuning, &trial);
    if (ok) {
        FOR_EACH_ROW(file, sql_tuning_files(&trial.trace))
            page_cache_add_file(&tuning->files, file.path);
    }
    ok = ok && add_early_start(tuning, &trial);
    bool has_shortcuts = ok && add_shortcuts(tuning, &trial);
    trial_close(&trial);
    if (has_shortcuts) { /* if it fails with them, measuring finds with which */
        fix_set fixes = plan_kept_fixes(&tuning->plan);
        struct setup setup = {"filling the caches for other kernels", fixes, .explores = true};
        ok = trial_run(&trial, tuning, setup) || trial.fault;
        trial_close(&trial);
    }
    tie_bytecode(&tuning->plan);
    return ok;
}

bool candidates_may_read_ahead(const struct tuning *tuning) {
    return tuning->files.bytes >= READ_AHEAD_LEAST_BYTES &&
           !fix_is_listed(FIX_READ_AHEAD_NAME, tuning->skipped);
}

static bool time_start(struct tuning *tuning, const char *title, bool is_cold, int64_t *ns) {
    struct trial trial;
    struct setup setup = {title, plan_kept_fixes(&tuning->plan), .is_cold = is_cold};
    bool ok = trial_run(&trial, tuning, setup);
    trial_explain(&trial, "tuning can't go on");
    *ns = trial.times.start_ns;
    trial_close(&trial);
    return ok;
}

/* The parts are listed before the warm run, which may read ahead by itself. */
bool candidates_add_read_ahead(struct tuning *tuning) {
    int64_t cold_ns;
    int64_t warm_ns = 0;
    if (!time_start(tuning, "seeing what a cold page cache costs", true, &cold_ns))
        return false;
    size_t count;
    int64_t bytes;
    char *list = page_cache_list_parts(&tuning->files, &count, &bytes);
    bool ok = time_start(tuning, "the same with a warm one", false, &warm_ns);
    char *does = concat("reads ", figure_bytes(bytes).text, NULL);
    append_count(&does, " of ", count, "file ahead", "files ahead");
    struct fix *fix = plan_add_fix(&tuning->plan, FIX_READ_AHEAD, FIX_READ_AHEAD_NAME, does);
    if (!ok || !count || cold_ns - warm_ns < judge_least_gain_ns(warm_ns) * COLD_LEAST_GAINS)
        fix->dropped_for = xstrdup("a cold page cache costs little here");
    else
        ok = write_content(tuning, fix, list);
    free(list);
    return ok;
}

void candidates_tidy(struct tuning *tuning) {
    const struct plan *plan = &tuning->plan;
    for (const struct fix *fix = plan->fixes; fix < plan->fixes + plan->fix_count; fix++) {
        char *path = plan_path_of(plan, fix);
        if (path && fix->dropped_for)
            caches_remove(path);
        free(path);
    }
    char *caches = concat(plan->folder, "/caches", NULL);
    rmdir(caches);
    free(caches);
    tie_bytecode(plan);
}
