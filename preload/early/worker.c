#include "preload/early/worker.h"

#include "preload/early/recipe.h"
#include "preload/early/say.h"
#include "preload/early/settings.h"
#include "preload/early/steps.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { NAP_MS = 5, NAPS_MAX = 10 * 60 * 1000 / NAP_MS };

static _Atomic bool is_enabled;
static _Atomic bool has_thread;
static _Atomic bool has_arrived[STAGE_COUNT]; /* the program has */
static _Atomic bool started_driver;
static _Atomic bool holds_context;
static bool is_spoiled;
static _Thread_local __attribute__((tls_model("initial-exec"))) bool is_worker;

/* Runs before every exit handler, if this thread is the one that exits. */
extern int __cxa_thread_atexit_impl(void (*function)(void *), void *argument, void *object);

/* The driver must not be torn down beneath a step. */
static void end_work(void) {
    static _Atomic bool has_ended;
    if (!is_enabled || !has_thread || is_worker || atomic_exchange(&has_ended, true))
        return;
    steps_end();
    steps_hold(STEP_IN_LOADER);
}

static void end_work_at_thread_exit(void *unused) {
    (void)unused;
    end_work();
}

/* After pthread_exit in main, a worker that waits for the program would keep the process alive. */
static void end_work_with_main_thread(void *unused) {
    (void)unused;
    if (is_enabled)
        steps_end();
}

/* Handlers run last to first, so for an exit from another thread ours has to follow the driver's.
 */
static void end_step(void) {
    (void)atexit(end_work);
    step_end();
}

/* False once the work is over, or the program has taken so long that it must have gone elsewhere.
 */
static bool nap(void) {
    static int naps;
    nanosleep(&(struct timespec){.tv_nsec = NAP_MS * 1000000L}, NULL);
    return ++naps < NAPS_MAX && step_begin(STEP_NONE);
}

static bool begin_stage(enum stage stage) {
    while (!has_arrived[stage] && !recipe_allows(stage))
        if (!nap())
            return false;
    if (!step_begin(STEP_IN_DRIVER))
        return false;
    bool is_frozen = settings_freeze(stage);
    settings_read_for(stage);
    step_end();
    return is_frozen;
}

/* Takes `found` over. */
static bool is_as_recorded(const char *what, char *found, const char *recorded) {
    bool is_same = found && strcmp(found, recorded) == 0;
    if (!is_same)
        say_debug("the %s is %s, and the plan is for %s, so the rest is skipped", what,
                  found ? found : "missing", recorded);
    free(found);
    return is_same;
}

static bool start_driver(void) {
    if (!begin_stage(STAGE_DRIVER) || !step_begin(STEP_IN_LOADER))
        return false;
    bool matches = is_as_recorded("driver", driver_open(), recipe.driver);
    if (!matches) { /* the program may know of another place to find one */
        driver_close();
        settings_thaw(STAGE_DRIVER);
    }
    end_step();
    if (!matches || !step_begin(STEP_IN_DRIVER))
        return false;
    started_driver = true;
    bool ok = DRIVER_OK(init, 0);
    say_debug("%s the driver, which read %u variables", ok ? "started" : "could not start",
              settings_count_read(STAGE_DRIVER));
    end_step();
    return ok;
}

/* In the relaxed mode, nothing that this thread does can spoil another's capture of a graph. */
static bool make_context(void) {
    if (!begin_stage(STAGE_CONTEXT) || !step_begin(STEP_IN_DRIVER))
        return false;
    CUcontext context = NULL;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (is_as_recorded("device", driver_describe_device(recipe.ordinal), recipe.device))
        holds_context = DRIVER_OK(retain, &context, recipe.ordinal);
    else
        settings_thaw(STAGE_CONTEXT);
    bool ok =
        holds_context && DRIVER_OK(set_current, context) && DRIVER_OK(swap_capture_mode, &mode);
    say_debug(ok ? "made the context of device %d" : "has no context of device %d", recipe.ordinal);
    end_step();
    return ok;
}

static bool load_module(struct module *module, size_t *kernels_loaded) {
    if (!step_begin(STEP_IN_DRIVER))
        return false;
    CUlibrary library = options_load(module->image, module->options);
    module->library = library;
    step_end();
    for (size_t i = 0; library && i < module->kernel_count && step_begin(STEP_IN_DRIVER); i++) {
        CUkernel kernel;
        CUfunction function;
        *kernels_loaded += DRIVER_OK(find_kernel, &kernel, library, module->kernels[i]) &&
                           DRIVER_OK(load_kernel, &function, kernel);
        step_end();
    }
    return library != NULL;
}

/* Each search holds up the program's own loading, so an object is missed only once. */
static bool object_was_missed(const struct module *module) {
    for (const struct module *other = recipe.modules; other < module; other++)
        if (!other->image && strcmp(other->place.object, module->place.object) == 0)
            return true;
    return false;
}

/* Returns whether any object has come since the last time. */
static bool find_new_images(size_t *missing) {
    static unsigned long long loads_seen;
    if (!step_begin(STEP_IN_LOADER))
        return false;
    unsigned long long loads = image_count_objects().loads;
    bool is_new = loads != loads_seen;
    loads_seen = loads;
    for (size_t i = 0; is_new && i < recipe.module_count; i++) {
        struct module *module = &recipe.modules[i];
        if (module->image || object_was_missed(module))
            continue;
        module->image = image_find(&module->place);
        module->is_due = module->image != NULL;
        *missing -= module->is_due;
    }
    step_end();
    return is_new;
}

/* The program's libraries come as it imports them. None is opened for it, as that runs code. */
static void load_code(void) {
    size_t missing = recipe.module_count;
    size_t modules = 0;
    size_t kernels = 0;
    while (missing && (find_new_images(&missing) || nap())) {
        size_t before = modules;
        for (struct module *each = recipe.modules; each < recipe.modules + recipe.module_count;
             each++) {
            modules += each->is_due && load_module(each, &kernels);
            each->is_due = false;
        }
        if (modules != before)
            say_debug("has loaded %zu of %zu modules, and %zu kernels", modules,
                      recipe.module_count, kernels);
    }
}

static void *work(void *unused) {
    (void)unused;
    is_worker = true;
    pthread_setname_np(pthread_self(), "accspy-early");
    if (start_driver() && recipe.device && make_context() && recipe.module_count &&
        begin_stage(STAGE_CODE))
        load_code();
    settings_stop_reading(); /* as the last thread, it runs the program's exit handlers */
    return NULL;
}

void worker_enable(void) {
    is_enabled = true;
    __cxa_thread_atexit_impl(end_work_at_thread_exit, NULL, &recipe);
    (void)atexit(end_work);
    pthread_key_t key;
    if (pthread_key_create(&key, end_work_with_main_thread) == 0)
        pthread_setspecific(key, &recipe);
}

/* The program's signals are for its own threads. */
void worker_start_if_due(void) {
    if (!is_enabled || has_thread || has_arrived[STAGE_DRIVER] || !recipe_allows(STAGE_DRIVER) ||
        atomic_exchange(&has_thread, true))
        return;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* The program's own call would have waited for the same work. But inside a library's constructor it
 * has the loader's lock, which the driver may need. */
static void hold_for_call(void) {
    while (!steps_hold(STEP_IN_DRIVER)) {
        if (steps_caller_is_loading())
            say_and_stop("it called CUDA while it was loading a library, which keeps the plan's "
                         "early start of CUDA from finishing");
        steps_let_go();
    }
}

void worker_note_arrival(enum stage stage) {
    if (!is_enabled || is_worker || has_arrived[stage])
        return;
    if (stage == STAGE_CODE) /* a load beside the program's kernels could hold them up */
        steps_end();
    hold_for_call();
    char *name = has_arrived[stage] ? NULL : settings_find_difference(stage);
    if (name)
        say_and_stop("it changed %s after the plan had started CUDA early, so CUDA would go by "
                     "the old value",
                     name);
    if (settings_are_frozen(stage)) /* for what the worker has yet to read */
        settings_freeze(stage);
    has_arrived[stage] = true;
    say_debug("the program has come to the %s", stage_name(stage));
    steps_let_go();
}

void worker_stand_down(const char *reason) {
    if (!is_enabled || is_worker)
        return;
    steps_end();
    hold_for_call();
    if (atomic_exchange(&holds_context, false) && DRIVER_OK(release, recipe.ordinal))
        say_debug("gave the context back, as the program %s", reason);
    steps_let_go();
}

CUlibrary worker_hand_over(const void *image, struct options options) {
    if (!is_enabled || is_worker)
        return NULL;
    for (struct module *each = recipe.modules; each < recipe.modules + recipe.module_count;
         each++) {
        char word[OPTIONS_WORD_BYTES];
        if (!each->library || each->image != image || !options_spell(options, word) ||
            strcmp(word, each->options) != 0)
            continue;
        char *changed = settings_find_difference(STAGE_CODE);
        CUlibrary library = changed ? NULL : atomic_exchange(&each->library, NULL);
        free(changed);
        if (library) {
            say_debug("handed module %zu over", (size_t)(each - recipe.modules) + 1);
            return library;
        }
    }
    return NULL;
}

void worker_before_fork(void) {
    if (is_enabled && !is_worker)
        steps_hold(STEP_IN_LOADER);
}

void worker_after_fork(void) {
    if (is_enabled && !is_worker)
        steps_let_go();
}

void worker_forget(void) {
    is_spoiled |= is_enabled && started_driver && !has_arrived[STAGE_DRIVER];
    is_enabled = false;
}

bool worker_spoiled_child(void) {
    return is_spoiled;
}
