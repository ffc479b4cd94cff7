#include "preload/early/process.h"

#include "preload/early/identity.h"
#include "preload/early/notes.h"
#include "preload/early/recipe.h"
#include "preload/early/say.h"
#include "preload/early/settings.h"
#include "preload/early/worker.h"
#include "schema/config.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static bool is_followed;

static void after_fork_in_parent(void) {
    int saved_errno = errno;
    settings_change_begin();
    settings_change_end(EARLY_FORK);
    worker_after_fork();
    errno = saved_errno;
}

static void after_fork_in_child(void) {
    settings_forget_lock();
    notes_forget();
    worker_forget();
}

static void begin(void) {
    static struct config config;
    const char *notes = getenv(EARLY_NOTES_VARIABLE);
    const char *recipes = getenv(EARLY_RECIPES_VARIABLE);
    config_parse(&config, environ);
    say_debugs = config.debug;
    char *identity = identity_of_process(config_output_fields(&config).rank);
    if (identity && notes) {
        notes_open(notes, identity);
        is_followed = true;
    } else if (identity && recipes) {
        is_followed = recipe_read(recipes, identity);
        say_debug("the plan has %s early start for %s", is_followed ? "an" : "no", identity);
    }
    free(identity);
    is_followed = is_followed && pthread_atfork(worker_before_fork, after_fork_in_parent,
                                                after_fork_in_child) == 0;
    if (is_followed && !notes)
        worker_enable();
}

/* Another library's constructor may call the driver before ours has run. */
bool process_is_followed(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, begin);
    errno = saved_errno;
    return is_followed;
}

__attribute__((constructor)) static void construct(void) {
    int saved_errno = errno;
    if (process_is_followed())
        worker_start_if_due();
    errno = saved_errno;
}
