#include "collector/cli/caches.h"

#include "collector/base/memory.h"
#include "collector/cli/cli.h"

#include <errno.h>
#include <ftw.h>
#include <sys/stat.h>

static const struct {
    const char *variable;
    bool only_if_set; /* setting it would turn on a cache that the user doesn't have */
} caches[] = {
    {"CUDA_CACHE_PATH"},         {"TRITON_CACHE_DIR"},
    {"TORCHINDUCTOR_CACHE_DIR"}, {"PYTORCH_KERNEL_CACHE_PATH"},
    {"CUPY_CACHE_DIR"},          {"NUMBA_CACHE_DIR"},
    {"POCL_CACHE_DIR"},          {"JAX_COMPILATION_CACHE_DIR", true},
};

char *caches_make_scratch(void) {
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    char *pattern = concat(parent, "/accspy-coldwarm-XXXXXX", NULL);
    char *folder = mkdtemp(pattern) ? realpath(pattern, NULL) : NULL;
    if (!folder)
        cli_say("cannot create a folder in %s: %s", parent, strerror(errno));
    free(pattern);
    return folder;
}

bool caches_make_empty(const char *scratch) {
    bool ok = true;
    for (size_t i = 0; ok && i < sizeof caches / sizeof *caches; i++) {
        const char *old = getenv(caches[i].variable);
        if (caches[i].only_if_set && !(old && *old))
            continue;
        char *folder = concat(scratch, "/", caches[i].variable, NULL);
        caches_remove(folder);
        ok = mkdir(folder, 0700) == 0 && setenv(caches[i].variable, folder, 1) == 0;
        if (!ok)
            cli_say("cannot create %s: %s", folder, strerror(errno));
        free(folder);
    }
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
    static const char *const settings[][2] = {
        {"CUDA_CACHE_DISABLE", "1"},   {"TRITON_ALWAYS_COMPILE", "1"},
        {"CUPY_CACHE_IN_MEMORY", "1"}, {"TORCHINDUCTOR_FORCE_DISABLE_CACHES", "1"},
        {"POCL_KERNEL_CACHE", "0"},
    };
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        const char *value = getenv(settings[i][0]);
        if (value && strcmp(value, settings[i][1]) == 0)
            cli_say("%s=%s is set, so that cache stayed empty in every run", settings[i][0], value);
    }
}
