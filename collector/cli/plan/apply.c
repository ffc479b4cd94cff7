#include "collector/cli/plan/apply.h"

#include "collector/base/memory.h"
#include "collector/cli/plan/caches.h"
#include "collector/cli/plan/read_ahead.h"
#include "collector/cli/preloads.h"
#include "collector/present/text.h"
#include "schema/early.h"

static void start_early(const char *recipes) {
    char *library = preloads_find(EARLY_LIBRARY);
    if (!library) {
        cli_say("the fix " FIX_EARLY_NAME " is skipped, as this accspy has no " EARLY_LIBRARY);
    } else if (preloads_can_add(library)) {
        preloads_add(library);
        setenv(EARLY_RECIPES_VARIABLE, recipes, 1);
    }
    free(library);
}

static void apply(const struct plan *plan, const struct fix *fix) {
    char *path = fix->keeping ? plan_caches_prepare(plan, fix) : plan_path_of(plan, fix);
    if (fix->keeping && !path)
        return;
    if (fix->keeping)
        setenv(fix->keeping->variable, path, 1);
    else if (fix->kind == FIX_EARLY)
        start_early(path);
    else if (fix->kind == FIX_READ_AHEAD)
        read_ahead_start(path);
    for (size_t i = 0; i < fix->setting_count; i++)
        setenv(fix->settings[i].name, fix->settings[i].value, 0);
    free(path);
}

/* One cache's variable may place another too, so all are looked at before any is set. */
void plan_apply(const struct plan *plan, fix_set fixes) {
    for (size_t i = 0; i < plan->fix_count; i++)
        if (plan->fixes[i].keeping && keeping_set_by_user(plan->fixes[i].keeping))
            fixes &= ~FIX_BIT(i);
    for (size_t i = 0; i < plan->fix_count; i++)
        if (fixes & FIX_BIT(i))
            apply(plan, &plan->fixes[i]);
}

static bool write_variable(const char *indent, const char *name, const char *value, FILE *out) {
    char *printable = text_printable(value);
    bool is_plain = strcmp(printable, value) == 0;
    free(printable);
    if (!is_plain)
        return !cli_say("%s can't be given in an ENV line, as its value is not plain text: %s",
                        name, value);
    fprintf(out, "%sENV %s=\"", indent, name);
    for (; *value; value++)
        fprintf(out, "%s%c", strchr("\"\\$", *value) ? "\\" : "", *value);
    fputs("\"\n", out);
    return true;
}

bool plan_write_variables(const struct plan *plan, fix_set fixes, const char *indent, FILE *out) {
    bool ok = true;
    for (size_t i = 0; ok && i < plan->fix_count; i++) {
        const struct fix *fix = &plan->fixes[i];
        if (!(fixes & FIX_BIT(i)))
            continue;
        char *folder = plan_path_of(plan, fix);
        ok = !fix->keeping || write_variable(indent, fix->keeping->variable, folder, out);
        free(folder);
        for (size_t j = 0; ok && j < fix->setting_count; j++)
            ok = write_variable(indent, fix->settings[j].name, fix->settings[j].value, out);
    }
    return ok;
}
