#include "preload/core/loads.h"

#include "preload/core/handle_map.h"
#include "preload/core/intervals.h"
#include "preload/core/session.h"
#include "preload/core/watch.h"
#include "schema/hash.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>

static void *_Atomic next_dlopen;
static struct handle_map opened = HANDLE_MAP_INIT;

static uint64_t hash_file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return hash_text(slash ? slash + 1 : path);
}

/* Some libraries open another on every call, and get the copy that is loaded already. */
static bool is_new(const char *path) {
    uint64_t key = hash_text(path);
    if (handle_map_get(&opened, key, 0))
        return false;
    handle_map_set(&opened, key, 0, 1, (struct handle_owner){0});
    return true;
}

/* A load from a constructor is part of the load that runs the constructor. */
struct lookup_answer loads_intercept(const char *path, int flags, const uint64_t *return_slot) {
    int saved_errno = errno;
    if (!next_dlopen)
        next_dlopen = lookup_symbol(RTLD_NEXT, "dlopen");
    if (!thread.inside && session_is_recording()) {
        thread.inside = true;
        watch_check_load(return_slot, 0);
        if (path && !(flags & RTLD_NOLOAD) && !thread.load_slot && is_new(path)) {
            interval_begin_cold(INTERVAL_LIBRARY_LOAD, (uintptr_t)&thread, path);
            watch_load(return_slot);
            thread.load_name = hash_file_name(path);
        }
        thread.inside = false;
    }
    errno = saved_errno;
    return (struct lookup_answer){.forward_to = next_dlopen};
}

void loads_note_lookup(void *library, const uint64_t *return_slot) {
    if (!thread.load_slot || !session_is_recording())
        return;
    int saved_errno = errno;
    thread.inside = true;
    bool is_same = library != RTLD_DEFAULT && library != RTLD_NEXT &&
                   hash_file_name(((struct link_map *)library)->l_name) == thread.load_name;
    watch_check_load(return_slot, is_same ? END_AT_LOOKUP : 0);
    thread.inside = false;
    errno = saved_errno;
}

void loads_forget(void) {
    handle_map_reset(&opened);
}
