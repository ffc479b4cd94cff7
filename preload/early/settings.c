#include "preload/early/settings.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { VARIABLES_MAX = 1024, NAME_BYTES = 80 };

/* Only names are kept here, as a value may be a secret. Nothing is allocated, since an allocator
 * may read the environment. */
static struct variable {
    char name[NAME_BYTES];
    unsigned changes;
    bool is_read_for[STAGE_COUNT];
    bool is_drivers_own; /* the driver set it, as it would have with no plan */
} variables[VARIABLES_MAX];
static size_t variable_count;
static bool is_full;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static char **_Atomic frozen[STAGE_COUNT];

/* None is freed, as the driver may keep a value. Listed, they are no leak to a sanitizer. */
static struct copy {
    struct copy *earlier;
    char *entries[];
} * copies;

/* The stage plus 1, or 0. */
static _Thread_local __attribute__((tls_model("initial-exec"))) int reading;

/* `entry` ends at any "=". */
static bool is_named(const char *entry, const char *name) {
    size_t length = strcspn(entry, "=");
    return strncmp(name, entry, length) == 0 && !name[length];
}

static struct variable *find(const char *name, bool may_add) {
    size_t length = strcspn(name, "=");
    if (length == 0 || length >= NAME_BYTES)
        return NULL;
    for (struct variable *each = variables; each < variables + variable_count; each++)
        if (is_named(name, each->name))
            return each;
    is_full |= may_add && variable_count == VARIABLES_MAX;
    if (!may_add || is_full)
        return NULL;
    memcpy(variables[variable_count].name, name, length);
    return &variables[variable_count++];
}

/* The driver may also read its own variables on other threads, or without getenv. Those that say
 * where the toolkit is are not its own. */
static bool is_setting(enum stage stage, const char *name) {
    static const char prefixes[][8] = {"CUDA_", "NVIDIA_", "__CUDA", "__NV"};
    static const char toolkits[][12] = {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"};
    const struct variable *variable = find(name, false);
    if (variable && (variable->is_drivers_own || variable->is_read_for[stage]))
        return !variable->is_drivers_own;
    for (size_t i = 0; i < sizeof toolkits / sizeof *toolkits; i++)
        if (is_named(name, toolkits[i]))
            return false;
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

void settings_change_begin(void) {
    pthread_mutex_lock(&lock);
}

void settings_change_end(const char *name) {
    struct variable *variable = name ? find(name, true) : NULL;
    if (variable) {
        variable->changes += !reading;
        variable->is_drivers_own = reading != 0;
    }
    pthread_mutex_unlock(&lock);
}

void settings_forget_lock(void) {
    lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

unsigned settings_count_changes(const char *name) {
    pthread_mutex_lock(&lock);
    const struct variable *variable = find(name, false);
    unsigned changes = variable ? variable->changes : 0;
    pthread_mutex_unlock(&lock);
    return changes;
}

void settings_read_for(enum stage stage) {
    reading = (int)stage + 1;
}

void settings_stop_reading(void) {
    reading = 0;
}

char **settings_note_reading(const char *name) {
    if (!reading)
        return NULL;
    pthread_mutex_lock(&lock);
    struct variable *variable = find(name, true);
    if (variable)
        variable->is_read_for[reading - 1] = true;
    bool is_live = variable && variable->is_drivers_own;
    pthread_mutex_unlock(&lock);
    return is_live ? NULL : frozen[reading - 1];
}

/* Calls nothing, as sanitizers read the environment while they start. */
char *settings_search(char **entries, const char *name) {
    for (; entries && *entries; entries++) {
        size_t length = 0;
        while (name[length] && name[length] != '=' && name[length] == (*entries)[length])
            length++;
        if (length && (!name[length] || name[length] == '=') && (*entries)[length] == '=')
            return *entries + length + 1;
    }
    return NULL;
}

bool settings_freeze(enum stage stage) {
    pthread_mutex_lock(&lock);
    size_t count = 0;
    size_t bytes = 0;
    for (; environ && environ[count]; count++)
        bytes += strlen(environ[count]) + 1;
    struct copy *copy = calloc(1, sizeof *copy + (count + 1) * sizeof(char *) + bytes);
    if (copy) {
        char *text = (char *)(copy->entries + count + 1);
        for (size_t i = 0; i < count; i++) {
            copy->entries[i] = text;
            text = stpcpy(text, environ[i]) + 1;
        }
        copy->earlier = copies;
        copies = copy;
        frozen[stage] = copy->entries;
    }
    pthread_mutex_unlock(&lock);
    return copy != NULL;
}

void settings_thaw(enum stage stage) {
    frozen[stage] = NULL;
}

bool settings_are_frozen(enum stage stage) {
    return frozen[stage] != NULL;
}

static const char *find_unmatched(enum stage stage, char **entries, char **others) {
    for (char **entry = entries; entry && *entry; entry++) {
        const char *own = is_setting(stage, *entry) ? settings_search(entries, *entry) : NULL;
        const char *other = own ? settings_search(others, *entry) : NULL;
        if (own && (!other || strcmp(own, other) != 0))
            return *entry;
    }
    return NULL;
}

char *settings_find_difference(enum stage stage) {
    char **then = frozen[stage];
    if (!then)
        return NULL;
    pthread_mutex_lock(&lock);
    const char *entry = find_unmatched(stage, then, environ);
    entry = entry ? entry : find_unmatched(stage, environ, then);
    char *name = entry ? strndup(entry, strcspn(entry, "=")) : NULL;
    pthread_mutex_unlock(&lock);
    return name;
}

unsigned settings_count_read(enum stage stage) {
    unsigned count = 0;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < variable_count; i++)
        count += variables[i].is_read_for[stage];
    pthread_mutex_unlock(&lock);
    return count;
}

bool settings_each_change(enum stage stage,
                          void (*visit)(enum stage stage, const char *name, unsigned count)) {
    pthread_mutex_lock(&lock);
    for (const struct variable *each = variables; each < variables + variable_count; each++)
        if (each->changes && (is_setting(stage, each->name) ||
                              (stage == STAGE_DRIVER && strcmp(each->name, EARLY_FORK) == 0)))
            visit(stage, each->name, each->changes);
    bool is_whole = !is_full;
    pthread_mutex_unlock(&lock);
    return is_whole;
}
