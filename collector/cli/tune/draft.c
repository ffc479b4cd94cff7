#include "collector/cli/tune/draft.h"

#include "collector/base/memory.h"
#include "collector/cli/caches.h"
#include "collector/cli/plan/caches.h"
#include "collector/cli/plan/file.h"
#include "collector/cli/plan/tree.h"
#include "collector/cli/plan/trust.h"
#include "collector/frameworks/frameworks.h"

#include <errno.h>
#include <unistd.h>

static enum tree_answer stop_within(struct tree_entry entry, void *unused) {
    (void)unused;
    return entry.depth ? TREE_STOP : TREE_GO_ON;
}

static enum tree_answer stop_at_stranger(struct tree_entry entry, void *shown) {
    const char *name = lbasename(entry.path);
    if (entry.depth == 0 || strcmp(entry.within, "/caches") == 0)
        return TREE_GO_ON;
    if (entry.depth == 1 && S_ISREG(entry.status->st_mode) &&
        fix_is_listed(name, PLAN_FILE "," FIX_EARLY_NAME ".txt," FIX_READ_AHEAD_NAME ".txt"))
        return TREE_GO_ON;
    FOR_EACH_KNOWN(keeping, keepings, entry.depth == 2 && keeping->name) {
        if (strcmp(keeping->name, name) == 0)
            return TREE_PASS_OVER;
    }
    cli_say("%s holds %s, which is no part of a plan; move that away, or choose another name",
            (const char *)shown, entry.within + 1);
    return TREE_STOP;
}

/* A plan's file alone doesn't tell, as `--format json` can put one anywhere. */
static bool holds_only_a_plan(const char *path, struct output output) {
    return tree_walk(path, stop_at_stranger, (void *)output.path);
}

static bool may_write(const char *path, struct output output) {
    struct stat status;
    if (lstat(path, &status) != 0 ||
        (S_ISDIR(status.st_mode) && tree_walk(path, stop_within, NULL)))
        return true;
    if (!S_ISDIR(status.st_mode) || !plan_file_is_in(path))
        cli_say("%s exists, and is no plan; choose another name", output.path);
    else if (!output.force)
        cli_say("%s exists; choose another name, or replace it with --force", output.path);
    else
        return holds_only_a_plan(path, output);
    return false;
}

/* The draft is still empty, so nothing is renamed. But Linux first compares the two mounts. */
static bool can_take_place(const char *draft, const char *path, struct output output) {
    char *from = concat(draft, "/" PLAN_FILE, NULL);
    char *to = concat(path, "/" PLAN_FILE, NULL);
    char *working = getcwd(NULL, 0);
    const char *what = rename(from, to) != 0 && errno == EXDEV ? "a mount point"
                       : working && strcmp(working, path) == 0 ? "the working folder"
                                                               : NULL;
    if (what)
        cli_say("%s is %s, so a plan can't take its place; name a folder inside it", output.path,
                what);
    free(working);
    free(to);
    free(from);
    return !what;
}

char *plan_draft_make(struct plan *plan, struct output output) {
    char *path = realpath(output.path, NULL);
    if (!path)
        path = xstrdup(output.path);
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
        path[--length] = '\0';
    plan->folder = may_write(path, output) ? output_make_folder(path, "accspy-plan-") : NULL;
    char *whole =
        plan->folder && can_take_place(plan->folder, path, output) && trust_place(plan->folder)
            ? string_format("%.*s%s", (int)(lbasename(plan->folder) - plan->folder), plan->folder,
                            lbasename(path))
            : NULL;
    if (plan->folder && !whole)
        rmdir(plan->folder);
    free(path);
    return whole;
}

bool plan_draft_publish(struct plan *plan, char *path, struct output output) {
    char *old = concat(plan->folder, ".old", NULL);
    bool replaces = output.force && plan_file_is_in(path) && holds_only_a_plan(path, output) &&
                    rename(path, old) == 0;
    bool ok = rename(plan->folder, path) == 0;
    if (!ok)
        cli_say("cannot create %s: %s; the plan is in %s", output.path, strerror(errno),
                plan->folder);
    if (replaces && ok)
        caches_remove(old);
    else if (replaces)
        rename(old, path);
    free(old);
    free(plan->folder);
    plan->folder = path;
    if (ok)
        plan_caches_follow_move(plan);
    return ok;
}
