/* A plan: the fixes that `tune` tried on a command, and what it measured. It lives in a folder:
 *
 *   plan.json       this, for people and for `run`
 *   caches/NAME/    a cache for each fix that keeps one
 *   early.txt       the recipes of schema/early.h
 *   read-ahead.txt  the parts of files that the start reads */
#pragma once

#include "collector/cli/cli.h"
#include "collector/frameworks/framework.h"

#define FIX_EARLY_NAME "early"
#define FIX_READ_AHEAD_NAME "read-ahead"

enum fix_kind { FIX_CACHE, FIX_SETTINGS, FIX_EARLY, FIX_READ_AHEAD, FIX_KIND_COUNT };

/* Portions of a start, which add up. */
enum portion {
    PORTION_IMPORTS = 1,
    PORTION_COMPILING = 2, /* with loading code, tuning and planning, which may hide some */
    PORTION_OTHER = 4,
    PORTION_ALL = 7,
};

struct fix {
    enum fix_kind kind;
    const char *name;
    char *does;
    const struct keeping *keeping; /* of a cache */
    struct variable {
        char *name;
        char *value;
    } * settings;
    size_t setting_count;
    int64_t saved_ns; /* or UNKNOWN */
    enum portion measured_on;
    char *dropped_for; /* NULL if it is kept */
};

/* Some of a plan's fixes, with a bit for each. */
typedef uint64_t fix_set;
#define FIX_BIT(index) (UINT64_C(1) << (index))
enum { FIXES_MAX = 64 };

struct plan {
    char *folder; /* absolute, and with no link in it */
    int64_t made_unix_ns;
    char *command;
    char *device; /* this and the next may be NULL */
    char *driver;
    const char *until;
    int runs; /* behind each median, or 0 */
    struct timing {
        int64_t start_ns; /* each may be UNKNOWN */
        int64_t steady_ns;
    } before, after;
    bool gain_shows_only_in_part; /* the whole start varies by more */
    struct fix fixes[FIXES_MAX];
    size_t fix_count;
};

/* Takes `does` over. */
struct fix *plan_add_fix(struct plan *plan, enum fix_kind kind, const char *name, char *does);
void fix_add_setting(struct fix *fix, const char *name, const char *value);

/* What its saving was measured on, or NULL. */
const char *fix_measure(const struct fix *fix);

fix_set plan_kept_fixes(const struct plan *plan);

/* The folder or file that holds a fix's content, within the plan, to free. NULL if it has none. */
char *fix_content(const struct fix *fix);

/* The same as a whole path. */
char *plan_path_of(const struct plan *plan, const struct fix *fix);

/* The variable by which the user has placed this cache, or NULL. */
const char *keeping_set_by_user(const struct keeping *keeping);

/* `names` has commas between them, and may be NULL. */
bool fix_is_listed(const char *name, const char *names);

/* Refuses a list with a name that no fix has, and otherwise returns it. */
const char *fix_check_names(const struct command *command, const char *names);
