#include "collector/cli/preloads.h"

#include "collector/base/memory.h"
#include "collector/cli/cli.h"
#include "schema/early.h"

char *preloads_find(const char *name) {
    static const char *const places[] = {".", ACCSPY_BINDIR_TO_LIBDIR};
    char *self = realpath("/proc/self/exe", NULL);
    char *found = NULL;
    for (size_t i = 0; self && !found && i < sizeof places / sizeof *places; i++) {
        char *path =
            string_format("%.*s%s/%s", (int)(lbasename(self) - self), self, places[i], name);
        found = realpath(path, NULL);
        free(path);
    }
    free(self);
    return found;
}

bool preloads_can_add(const char *path) {
    bool has_separator = path[strcspn(path, ":;")] != '\0';
    if (has_separator)
        cli_say("%s can't be preloaded, as its path holds ':' or ';'", path);
    return !has_separator;
}

/* Last, as a sanitizer's runtime has to come first. But the shim goes before a plan's library, so
 * that it sees the program's calls and not that one's. */
static void add_to_list(const char *name, const char *item) {
    const char *old = getenv(name);
    const char *early = old ? strstr(old, EARLY_LIBRARY) : NULL;
    while (early && early > old && !strchr(": ", early[-1]))
        early--;
    char *value = early         ? string_format("%.*s%s:%s", (int)(early - old), old, item, early)
                  : old && *old ? concat(old, ":", item, NULL)
                                : xstrdup(item);
    if (!early || !ends_with(item, EARLY_LIBRARY))
        setenv(name, value, 1);
    free(value);
}

/* LD_PRELOAD can't hold a path with a space, but LD_LIBRARY_PATH can. */
void preloads_add(const char *path) {
    const char *name = lbasename(path);
    if (strchr(path, ' ')) {
        char *folder = xstrndup(path, (size_t)(name - path) - 1);
        add_to_list("LD_LIBRARY_PATH", folder);
        free(folder);
    }
    add_to_list("LD_PRELOAD", strchr(path, ' ') ? name : path);
}
