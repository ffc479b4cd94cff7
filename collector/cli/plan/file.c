#include "collector/cli/plan/file.h"

#include "collector/base/memory.h"
#include "collector/cli/caches.h"
#include "collector/cli/plan/tree.h"
#include "collector/cli/plan/trust.h"
#include "collector/frameworks/frameworks.h"
#include "collector/present/json/json.h"
#include "common/hash.h"

#include <errno.h>
#include <inttypes.h>

enum { FORMAT = 1 };

#define FORMAT_KEY "accspy_plan"

static const char *const kind_names[FIX_KIND_COUNT] = {"cache", "settings", "early", "read_ahead"};

/* Of a file that is a fix's content, to free, or NULL with errno set. */
static char *sum_content(const struct plan *plan, const struct fix *fix) {
    char *path = plan_path_of(plan, fix);
    size_t bytes;
    char *text = tree_read_file(path, &bytes);
    int error = errno;
    char *sum = text ? string_format("%zu:%016" PRIx64, bytes, hash_text(text)) : NULL;
    free(text);
    free(path);
    errno = error;
    return sum;
}

static void add_text(json_object *object, const char *name, const char *text) {
    json_add(object, name, text ? json_text(text) : NULL);
}

static void add_time(json_object *object, const char *name, int64_t ns) {
    json_add(object, name, ns == UNKNOWN ? NULL : json_object_new_int64(ns));
}

static json_object *spell_timing(struct timing timing) {
    json_object *object = json_object_new_object();
    add_time(object, "start_ns", timing.start_ns);
    add_time(object, "steady_pass_ns", timing.steady_ns);
    return object;
}

static void add_means(json_object *object, const struct plan *plan, const struct fix *fix) {
    char *content = fix_content(fix);
    char *sum = content && fix->kind != FIX_CACHE ? sum_content(plan, fix) : NULL;
    add_text(object, "kind", kind_names[fix->kind]);
    if (fix->keeping)
        add_text(object, "variable", fix->keeping->variable);
    if (content)
        add_text(object, "path", content);
    if (sum)
        add_text(object, "checksum", sum);
    json_object *settings = json_object_new_object();
    for (size_t i = 0; i < fix->setting_count; i++)
        add_text(settings, fix->settings[i].name, fix->settings[i].value);
    json_add(object, "settings", settings);
    free(sum);
    free(content);
}

static json_object *spell_fixes(const struct plan *plan, bool kept) {
    json_object *list = json_object_new_array();
    for (const struct fix *fix = plan->fixes; fix < plan->fixes + plan->fix_count; fix++) {
        if (kept != !fix->dropped_for)
            continue;
        json_object *object = json_object_new_object();
        add_text(object, "name", fix->name);
        add_text(object, "does", fix->does);
        add_time(object, "saved_ns", fix->saved_ns);
        add_text(object, "measured_on", fix_measure(fix));
        if (kept)
            add_means(object, plan, fix);
        else
            add_text(object, "reason", fix->dropped_for);
        json_object_array_add(list, object);
    }
    return list;
}

char *plan_file_spell(const struct plan *plan) {
    json_object *object = json_object_new_object();
    json_add(object, FORMAT_KEY, json_object_new_int(FORMAT));
    add_text(object, "made_by", "accspy " ACCSPY_VERSION);
    add_time(object, "made_unix_ns", plan->made_unix_ns);
    add_text(object, "command", plan->command);
    add_text(object, "device", plan->device);
    add_text(object, "driver", plan->driver);
    add_text(object, "until", plan->until);
    json_add(object, "runs", json_object_new_int(plan->runs));
    json_add(object, "without_plan", spell_timing(plan->before));
    json_add(object, "with_plan", spell_timing(plan->after));
    json_add(object, "fixes", spell_fixes(plan, true));
    json_add(object, "dropped", spell_fixes(plan, false));
    int style = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
    char *text = concat(json_object_to_json_string_ext(object, style), "\n", NULL);
    json_object_put(object);
    return text;
}

bool plan_file_write(const struct plan *plan) {
    char *text = plan_file_spell(plan);
    char *path = concat(plan->folder, "/" PLAN_FILE, NULL);
    bool ok = tree_write_file(path, text, strlen(text), 0644);
    if (!ok)
        cli_say("cannot write %s: %s", path, strerror(errno));
    free(path);
    free(text);
    return ok;
}

/* NULL unless it is there, and of that type. */
static json_object *member(json_object *object, const char *name, json_type type) {
    json_object *value = json_object_object_get(object, name);
    return json_object_is_type(value, type) ? value : NULL;
}

static const char *text_of(json_object *object, const char *name) {
    json_object *value = member(object, name, json_type_string);
    return value ? json_object_get_string(value) : "";
}

/* Each of these returns what is wrong, to free, or NULL. */

static char *read_settings(struct fix *fix, json_object *settings) {
    if (!settings)
        return string_format("the fix %s has no settings", fix->name);
    json_object_object_foreach(settings, name, value) {
        if (!caches_are_names(name) || strchr(name, ',') ||
            !json_object_is_type(value, json_type_string))
            return string_format("the fix %s has a setting that is no variable", fix->name);
        fix_add_setting(fix, name, json_object_get_string(value));
    }
    return NULL;
}

static char *check_content(const struct plan *plan, const struct fix *fix, json_object *object) {
    char *path = plan_path_of(plan, fix);
    char *content = fix_content(fix);
    char *sum = NULL;
    char *problem = NULL;
    struct stat status;
    errno = ENOTDIR;
    if (strcmp(text_of(object, "path"), content) != 0)
        problem = string_format("the fix %s must have the path %s", fix->name, content);
    else if (fix->kind == FIX_CACHE ? stat(path, &status) != 0 || !S_ISDIR(status.st_mode)
                                    : !(sum = sum_content(plan, fix)))
        problem = string_format("%s can't be read (%s)", content, strerror(errno));
    else if (sum && strcmp(sum, text_of(object, "checksum")) != 0)
        problem = string_format("%s is not as it was written", content);
    free(sum);
    free(content);
    free(path);
    return problem;
}

static char *read_fix(struct plan *plan, json_object *object) {
    const char *name = text_of(object, "name");
    enum fix_kind kind = FIX_CACHE;
    while (kind < FIX_KIND_COUNT && strcmp(text_of(object, "kind"), kind_names[kind]) != 0)
        kind++;
    struct fix *fix = plan_add_fix(plan, kind, xstrdup(name), NULL);
    FOR_EACH_KNOWN(keeping, keepings, keeping->name) {
        if (kind == FIX_CACHE && strcmp(keeping->name, name) == 0 &&
            strcmp(keeping->variable, text_of(object, "variable")) == 0)
            fix->keeping = keeping;
    }
    if (!fix->keeping && !(kind == FIX_SETTINGS && *name) &&
        !(kind == FIX_EARLY && strcmp(name, FIX_EARLY_NAME) == 0) &&
        !(kind == FIX_READ_AHEAD && strcmp(name, FIX_READ_AHEAD_NAME) == 0))
        return string_format("its fix number %zu, '%.40s', is none that accspy " ACCSPY_VERSION
                             " knows by that name, kind and variable",
                             plan->fix_count, name);
    char *problem = read_settings(fix, member(object, "settings", json_type_object));
    return problem || kind == FIX_SETTINGS ? problem : check_content(plan, fix, object);
}

static char *read_fixes(struct plan *plan, json_object *fixes) {
    if (!fixes || json_object_array_length(fixes) > FIXES_MAX)
        return xstrdup(PLAN_FILE " has no list of fixes, or one that is too long");
    char *problem = NULL;
    for (size_t i = 0; !problem && i < json_object_array_length(fixes); i++)
        problem = read_fix(plan, json_object_array_get_idx(fixes, i));
    return problem;
}

/* With no `problem`, errno says why the file can't be read. */
static json_object *parse(const char *folder, char **problem) {
    char *path = concat(folder, "/" PLAN_FILE, NULL);
    char *text = tree_read_file(path, NULL);
    int error = errno;
    enum json_tokener_error fault = json_tokener_success;
    const char *start = text && starts_with(text, "\xef\xbb\xbf") ? text + 3 : text;
    json_object *object = text ? json_tokener_parse_verbose(start, &fault) : NULL;
    *problem = NULL;
    if (fault != json_tokener_success)
        *problem = string_format(PLAN_FILE " is not JSON (%s)", json_tokener_error_desc(fault));
    else if (text && !member(object, FORMAT_KEY, json_type_int))
        *problem = xstrdup(PLAN_FILE " has no format number, " FORMAT_KEY);
    free(text);
    free(path);
    errno = error;
    return object;
}

bool plan_file_is_in(const char *folder) {
    char *problem;
    json_object *object = parse(folder, &problem);
    bool is_plan = object && !problem;
    json_object_put(object);
    free(problem);
    return is_plan;
}

bool plan_file_read(struct plan *plan, const char *folder) {
    char *problem = NULL;
    plan->folder = realpath(folder, NULL);
    json_object *object = plan->folder ? parse(plan->folder, &problem) : NULL;
    int64_t format = json_object_get_int64(member(object, FORMAT_KEY, json_type_int));
    bool ok = false;
    if (!object && !problem)
        cli_say("cannot read the plan %s/" PLAN_FILE ": %s", folder, strerror(errno));
    else if (!problem && format != FORMAT)
        cli_say("the plan %s has format %" PRId64 ", and this accspy reads only format %d; run it "
                "with the accspy that made it, or run accspy tune again",
                folder, format, FORMAT);
    else if (!problem && trust_folder(plan->folder))
        ok = !(problem = read_fixes(plan, member(object, "fixes", json_type_array)));
    if (problem)
        cli_say("the plan %s is damaged: %s; copy it again, or run accspy tune again", folder,
                problem);
    plan->made_unix_ns = json_object_get_int64(member(object, "made_unix_ns", json_type_int));
    json_object_put(object);
    free(problem);
    return ok;
}
