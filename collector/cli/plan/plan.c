#include "collector/cli/plan/plan.h"

#include "collector/base/memory.h"
#include "collector/frameworks/frameworks.h"

struct fix *plan_add_fix(struct plan *plan, enum fix_kind kind, const char *name, char *does) {
    struct fix *fix = &plan->fixes[plan->fix_count++];
    *fix = (struct fix){kind, name, does, .saved_ns = UNKNOWN, .measured_on = PORTION_ALL};
    return fix;
}

void fix_add_setting(struct fix *fix, const char *name, const char *value) {
    *ARRAY_APPEND(fix->settings, fix->setting_count) =
        (struct variable){xstrdup(name), xstrdup(value)};
}

const char *fix_measure(const struct fix *fix) {
    static const char *const names[PORTION_ALL + 1] = {
        [PORTION_IMPORTS] = "the imports",
        [PORTION_COMPILING] = "compiling and loading code",
        [PORTION_COMPILING | PORTION_OTHER] = "the start without its imports",
        [PORTION_ALL] = "the start",
    };
    return fix->saved_ns == UNKNOWN      ? NULL
           : fix->kind == FIX_READ_AHEAD ? "the start with a cold page cache"
                                         : names[fix->measured_on];
}

fix_set plan_kept_fixes(const struct plan *plan) {
    fix_set kept = 0;
    for (size_t i = 0; i < plan->fix_count; i++)
        kept |= plan->fixes[i].dropped_for ? 0 : FIX_BIT(i);
    return kept;
}

char *fix_content(const struct fix *fix) {
    return fix->kind == FIX_SETTINGS ? NULL
           : fix->kind == FIX_CACHE  ? concat("caches/", fix->name, NULL)
                                     : concat(fix->name, ".txt", NULL);
}

char *plan_path_of(const struct plan *plan, const struct fix *fix) {
    char *content = fix_content(fix);
    return content ? reconcat(content, plan->folder, "/", content, NULL) : NULL;
}

static bool is_set(const char *variable) {
    const char *value = getenv(variable);
    return value && *value;
}

const char *keeping_set_by_user(const struct keeping *keeping) {
    if (is_set(keeping->variable))
        return keeping->variable;
    for (const char *const *other = keeping->yields_to; other && *other; other++)
        if (is_set(*other))
            return *other;
    return NULL;
}

bool fix_is_listed(const char *name, const char *names) {
    size_t length = strlen(name);
    for (const char *at = names; length && at && (at = strstr(at, name)); at++)
        if ((at == names || at[-1] == ',') && (!at[length] || at[length] == ','))
            return true;
    return false;
}

const char *fix_check_names(const struct command *command, const char *names) {
    static char *known;
    known = reconcat(known, FIX_EARLY_NAME "," FIX_READ_AHEAD_NAME, NULL);
    FOR_EACH_KNOWN(keeping, keepings, keeping->name) {
        known = reconcat(known, known, ",", keeping->name, NULL);
    }
    FOR_EACH_KNOWN(shortcut, shortcuts, shortcut->name) {
        known = reconcat(known, known, ",", shortcut->name, NULL);
    }
    static char *copy;
    char *rest = copy = reconcat(copy, names, NULL);
    for (const char *name; (name = strsep(&rest, ","));)
        if (!fix_is_listed(name, known))
            cli_refuse(command, "there is no fix '%s'; there are %s", name, known);
    return names;
}
