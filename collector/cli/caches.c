#include "collector/cli/caches.h"

#include "collector/base/memory.h"
#include "collector/cli/cli.h"
#include "collector/frameworks/frameworks.h"

#include <ctype.h>
#include <errno.h>
#include <ftw.h>
#include <sys/stat.h>

const char *caches_temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

char *caches_make_scratch(const char *command) {
    const char *parent = caches_temporary_folder();
    char *pattern = concat(parent, "/accspy-", command, "-XXXXXX", NULL);
    char *folder = mkdtemp(pattern) ? realpath(pattern, NULL) : NULL;
    if (!folder)
        cli_say("cannot create a folder in %s: %s", parent, strerror(errno));
    free(pattern);
    return folder;
}

bool caches_are_names(const char *list) {
    for (const char *at = list;; at++) {
        bool is_first = at == list || at[-1] == ',';
        if (!isalpha((unsigned char)*at) && *at != '_' &&
            (is_first || (*at && *at != ',' && !isdigit((unsigned char)*at))))
            return false;
        if (!*at)
            return true;
    }
}

static bool make_empty(const char *scratch, const char *variable) {
    char *folder = concat(scratch, "/", variable, NULL);
    caches_remove(folder);
    bool ok = mkdir(folder, 0700) == 0 && setenv(variable, folder, 1) == 0;
    if (!ok)
        cli_say("cannot create %s: %s", folder, strerror(errno));
    free(folder);
    return ok;
}

bool caches_make_empty(const char *scratch, const char *more) {
    bool ok = true;
    FOR_EACH_KNOWN(cache, caches, ok && cache->variable) {
        const char *old = getenv(cache->variable);
        if (!cache->only_if_set || (old && *old))
            ok = make_empty(scratch, cache->variable);
    }
    char *names = xstrdup(more ? more : "");
    for (char *rest = more ? names : NULL; ok && rest;)
        ok = make_empty(scratch, strsep(&rest, ","));
    free(names);
    return ok;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

void caches_remove(const char *folder) {
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

void caches_warn_of_settings(void) {
    FOR_EACH_KNOWN(cache, caches, cache->variable) {
        for (const struct setting *off = cache->off; off && off->variable; off++)
            if (matches_any(getenv(off->variable), off->values))
                cli_say("%s=%s is set, so that cache stayed empty in every run", off->variable,
                        getenv(off->variable));
    }
}
