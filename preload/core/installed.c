#include "preload/core/installed.h"

#include "preload/core/session.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The caller's stack may be small: hence static buffers. */
bool installed_path(const char *relative, char path[PATH_MAX]) {
    static char named[PATH_MAX];
    static char folder[PATH_MAX];
    Dl_info self;
    if (!dladdr(folder, &self) || !session_make_absolute(self.dli_fname, named) ||
        !realpath(named, folder))
        return false;
    *strrchr(folder, '/') = '\0';
    return snprintf(path, PATH_MAX, "%s/%s", folder, relative) < PATH_MAX;
}
