/* guest HAZARD: does something that interposers have broken, and prints what it saw. */
#include "tests/e2e/programs/common.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* The program's own allocator and locks come ahead of the C library's, for the shim too. */
static _Thread_local long allocations_and_locks;

extern void *__libc_malloc(size_t bytes);
extern void *__libc_calloc(size_t count, size_t bytes);

void *malloc(size_t bytes) {
    allocations_and_locks++;
    return __libc_malloc(bytes);
}

/* Where a real allocator would wait for its own lock. */
static _Thread_local int is_locked_for_fork;

void *calloc(size_t count, size_t bytes) {
    if (is_locked_for_fork)
        abort();
    allocations_and_locks++;
    return __libc_calloc(count, bytes);
}

int pthread_mutex_lock(pthread_mutex_t *mutex) {
    allocations_and_locks++;
    return pthread_mutex_timedlock(mutex, &(struct timespec){.tv_sec = INT64_C(1) << 33});
}

static void warm_calls(void) {
    CUdeviceptr device;
    CUstream stream;
    start();
    CHECK(cuMemAlloc(&device, 1));
    CHECK(cuStreamCreate(&stream, 0));
    for (int i = 0; i < 10000; i++) {
        if (i == 1)
            allocations_and_locks = 0;
        launch(1, NULL);
        launch(1, stream);
        CHECK(cuMemcpyHtoDAsync(device, image, 1, stream));
        CHECK(cuStreamSynchronize(stream));
    }
    printf("%ld\n", allocations_and_locks);
}

static void *launch_many_shapes(void *unused) {
    CHECK(cuCtxSetCurrent(context));
    for (unsigned i = 0; i < 1200; i++)
        launch(1 + i % 300, NULL);
    return unused;
}

static long pages_mapped(void) {
    char text[32] = "";
    int fd = open("/proc/self/statm", O_RDONLY);
    CHECK(read(fd, text, sizeof text - 1) <= 0);
    close(fd);
    return strtol(text, NULL, 10);
}

static void threads_come_and_go(void) {
    start();
    long pages = 0;
    for (int i = 0; i < 100; i++) {
        pthread_t worker;
        CHECK(pthread_create(&worker, NULL, launch_many_shapes, NULL));
        CHECK(pthread_join(worker, NULL));
        pages = i == 10 ? pages_mapped() : pages;
    }
    puts(pages_mapped() - pages < 89 ? "flat" : "grows");
}

static void *launch_in_own_stream(void *unused) {
    CHECK(cuCtxSetCurrent(context));
    launch(1, CU_STREAM_PER_THREAD);
    launch(1, CU_STREAM_PER_THREAD);
    return unused;
}

static void threads_have_own_streams(void) {
    start();
    long pages = 0;
    for (int i = 0; i < 3000; i++) {
        pthread_t worker;
        CHECK(pthread_create(&worker, NULL, launch_in_own_stream, NULL));
        CHECK(pthread_join(worker, NULL));
        pages = i == 10 ? pages_mapped() : pages;
    }
    puts(pages_mapped() - pages < 32 ? "flat" : "grows");
}

static void keeps_errno(void) {
    CUlibrary library;
    errno = EDOM;
    start();
    launch(1, NULL);
    launch(1, NULL);
    int failure = cuLibraryLoadData(&library, NULL, NULL, NULL, 0, NULL, NULL, 0);
    printf("%d %d\n", errno == EDOM, failure);
}

/* The shim is next after this program, and the neighbour library after the shim. */
static void lookups(void) {
    const char *(*next_of_neighbour)(void) = dlsym(RTLD_DEFAULT, "neighbour_next");
    start();
    printf("%d %d\n", dlsym(RTLD_NEXT, "malloc") == (void *)__libc_malloc,
           dlsym(RTLD_DEFAULT, "malloc") == (void *)malloc);
    printf("%s\n", next_of_neighbour ? next_of_neighbour() : "no neighbour");
    printf("%d\n", dlerror() == NULL);
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    const char *const absent[] = {"cuGraphUpload", "cuptiFinalize", "curl_easy_init"};
    for (size_t i = 0; i < sizeof absent / sizeof *absent; i++) {
        void *const places[] = {driver, RTLD_DEFAULT, RTLD_NEXT, dlopen(NULL, RTLD_NOW)};
        for (size_t j = 0; j < sizeof places / sizeof *places; j++) {
            void *found = dlsym(places[j], absent[i]);
            const char *error = dlerror();
            printf("%d %d\n", found == NULL, error && strstr(error, absent[i]));
        }
    }
    CUresult (*init)(unsigned) = dlsym(RTLD_DEFAULT, "cuInit");
    printf("%d %d\n", init(1), dlerror() == NULL);
}

static volatile sig_atomic_t child_signals;

static void on_child(int signal) {
    child_signals += signal == SIGCHLD;
}

static void children(void) {
    signal(SIGCHLD, on_child);
    start();
    launch(1, NULL);
    sigset_t blocked;
    sigprocmask(SIG_SETMASK, NULL, &blocked);
    pid_t child = wait(NULL);
    printf("%d %d %d %d\n", child, errno == ECHILD, child_signals, sigisemptyset(&blocked));
}

static void subreaper(void) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    children();
}

static void launch_once(void) {
    launch(1, NULL);
}

static void *launch_in_context(void *unused) {
    CHECK(cuCtxSetCurrent(context));
    launch(1, NULL);
    return unused;
}

static void reuse_descriptors_and(void (*go_on)(void)) {
    start();
    int out = fcntl(STDOUT_FILENO, F_DUPFD, 100);
    for (int fd = 0; fd < 100; fd++)
        close(fd);
    for (int fd = 0; fd < 20; fd++)
        open("victim", O_RDWR | O_CREAT, 0600);
    CHECK(chdir("/"));
    go_on();
    struct stat status;
    int intact = 0;
    for (int fd = 0; fd < 20; fd++)
        intact += fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    dprintf(out, "%d\n", intact);
}

static void reuses_descriptors(void) {
    reuse_descriptors_and(launch_once);
}

/* libunwind tests the addresses of a stack that it has not seen. */
static void launch_in_new_thread(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, launch_in_context, NULL));
    CHECK(pthread_join(thread, NULL));
}

static void reuses_descriptors_before_a_thread(void) {
    reuse_descriptors_and(launch_in_new_thread);
}

static void fork_with(pid_t (*make_child)(void)) {
    start();
    launch(1, NULL);
    pid_t child = make_child();
    if (child == 0) {
        launch(2, NULL);
        launch(2, NULL);
        exit(7);
    }
    int status;
    waitpid(child, &status, 0);
    launch(1, NULL);
    printf("%d\n", WEXITSTATUS(status));
}

static void forks(void) {
    fork_with(fork);
}

static void lock_allocator(void) {
    is_locked_for_fork = 1;
}

static void unlock_allocator(void) {
    is_locked_for_fork = 0;
}

static void locks_its_allocator_for_a_fork(void) {
    CHECK(pthread_atfork(lock_allocator, unlock_allocator, unlock_allocator));
    if (fork() == 0)
        _exit(0);
    wait(NULL);
    start();
    launch_once();
}

static pid_t fork_with_no_handlers(void) {
    return (pid_t)syscall(SYS_fork);
}

static void forks_raw(void) {
    fork_with(fork_with_no_handlers);
}

static void (*last_words)(void);

__attribute__((destructor)) static void on_unload(void) {
    if (last_words)
        last_words();
}

static void launches_during_exit(void) {
    atexit(launch_once);
    last_words = launch_once;
    start();
    launch_once();
}

/* The plugin is found only by this program's RUNPATH. */
static void opens_plugins(void) {
    start();
    launch_once();
    void *plugin = dlopen("libunwinding.so", RTLD_NOW | RTLD_LOCAL);
    CHECK(!plugin);
    ((void (*)(void))dlsym(plugin, "unwind"))();
    printf("%d %d\n", !dlsym(RTLD_DEFAULT, "sqlite3_open"), !dlsym(RTLD_DEFAULT, "unw_backtrace"));
}

static void keeps_signals(void) {
    start();
    launch_once();
    for (int number = 1; number < SIGRTMIN - 2; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        printf("%d", action.sa_handler == SIG_DFL ? 0 : action.sa_handler == SIG_IGN ? 1 : 2);
    }
    /* No thread of ours may take it. */
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGUSR1);
    sigprocmask(SIG_BLOCK, &only, NULL);
    kill(getpid(), SIGUSR1);
    usleep(20000);
    printf(" %d\n", sigwaitinfo(&only, NULL) == SIGUSR1);
}

static void closes_its_pipe(void) {
    int ends[2];
    CHECK(pipe(ends));
    start();
    close(ends[1]);
    printf("%d\n", (int)read(ends[0], ends, 1));
}

static void *call_with_cancel_pending(void *unused) {
    pthread_cancel(pthread_self());
    cuInit(0);
    pthread_testcancel();
    return unused;
}

static void first_caller_is_cancelled(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, call_with_cancel_pending, NULL));
    CHECK(pthread_join(thread, NULL));
    start();
    launch_once();
}

static void *start_with_cancel_pending(void *has_kept_errno) {
    pthread_cancel(pthread_self());
    errno = EDOM;
    start();
    *(int *)has_kept_errno = errno == EDOM;
    return NULL;
}

/* Only the first call may wait, which a cancel would end. */
static void starts_with_cancel_pending(void) {
    pthread_t thread;
    int has_kept_errno = 0;
    alarm(30);
    CHECK(cuInit(0));
    CHECK(setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 1));
    CHECK(pthread_create(&thread, NULL, start_with_cancel_pending, &has_kept_errno));
    CHECK(pthread_join(thread, NULL));
    CHECK(!has_kept_errno);
    launch_in_context(NULL);
}

_Atomic int plugin_is_loading;

static void *open_slow_plugin(void *unused) {
    CHECK(!dlopen("libslow_plugin.so", RTLD_NOW));
    return unused;
}

static void first_call_races_a_constructor(void) {
    pthread_t thread;
    CUresult (*init)(unsigned) = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuInit");
    CHECK(pthread_create(&thread, NULL, open_slow_plugin, NULL));
    while (!plugin_is_loading)
        usleep(1000);
    CHECK(init(0));
    CHECK(pthread_join(thread, NULL));
}

static void *launch_for_ever(void *unused) {
    CHECK(cuCtxSetCurrent(context));
    for (;;)
        launch_once();
    return unused;
}

/* With ACCSPY_STACKS=all, the other thread is mostly inside the loader's lock. */
static void forks_while_another_thread_unwinds(void) {
    pthread_t thread;
    start();
    CHECK(pthread_create(&thread, NULL, launch_for_ever, NULL));
    int failures = 0;
    for (int i = 0; i < 100; i++) {
        if (fork() == 0) {
            alarm(20);
            _exit(!dlopen("libneighbour.so", RTLD_NOW));
        }
        int status;
        wait(&status);
        failures += status != 0;
    }
    printf("%d\n", failures);
}

static void *start_and_launch(void *unused) {
    start();
    launch_once();
    return unused;
}

static void first_call_on_a_small_stack(void) {
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    CHECK(pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN));
    CHECK(pthread_create(&thread, &small, start_and_launch, NULL));
    CHECK(pthread_join(thread, NULL));
}

static char *main_frame;
static volatile sig_atomic_t ticks;
static volatile sig_atomic_t ticks_elsewhere;

static void on_tick(int signal) {
    ticks += signal == SIGALRM;
    ticks_elsewhere += (uintptr_t)main_frame - (uintptr_t)&signal > 1 << 20;
}

/* A garbage collector's handler scans from its own frame to the top of the thread's stack. */
static void handlers_stay_on_the_threads_stack(void) {
    main_frame = __builtin_frame_address(0);
    signal(SIGALRM, on_tick);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL));
    start();
    for (ticks = 0; ticks < 100;)
        launch_once();
    printf("%d\n", ticks_elsewhere);
}

static void launch_and_exit(void) {
    start_and_launch(NULL);
    exit(0);
}

enum { COROUTINE_WORDS = 1 << 16 };

/* A coroutine's first function never returns, so some libraries give it a dummy return address. */
static void run_on(uint64_t stack[COROUTINE_WORDS]) {
    uint64_t *top = &stack[COROUTINE_WORDS - 17];
    *top = UINT64_C(0xdeaddeaddeaddead);
#if defined(__x86_64__)
    __asm__ volatile("mov %0, %%rsp; jmp *%1" : : "r"(top), "r"(launch_and_exit) : "memory");
#endif
    launch_and_exit();
}

static void runs_in_a_coroutine(void) {
    static _Alignas(16) uint64_t stack[COROUTINE_WORDS];
    run_on(stack);
}

static void runs_in_a_coroutine_within_its_stack(void) {
    _Alignas(16) uint64_t stack[COROUTINE_WORDS];
    run_on(stack);
}

/* A plugin that brings a newer libgcc gets whichever is loaded already. */
static void has_no_libgcc(void) {
    start_and_launch(NULL);
    printf("%d\n", !dlopen("libgcc_s.so.1", RTLD_LAZY | RTLD_NOLOAD));
}

static void *read_for_ever(void *stream) {
    (void)fgetc(stream);
    return NULL;
}

static void leaves_streams_to_exit(void) {
    int ends[2];
    pthread_t reader;
    CHECK(pipe(ends));
    CHECK(pthread_create(&reader, NULL, read_for_ever, fdopen(ends[0], "r")));
    start_and_launch(NULL);
    fputs("log\n", fdopen(dup(STDOUT_FILENO), "w"));
    puts("result");
}

static void main_thread_exits(void) {
    pthread_exit(start_and_launch(NULL));
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        void (*run)(void);
    } hazards[] = {
        {"warm_calls", warm_calls},
        {"first_call_on_a_small_stack", first_call_on_a_small_stack},
        {"handlers_stay_on_the_threads_stack", handlers_stay_on_the_threads_stack},
        {"runs_in_a_coroutine", runs_in_a_coroutine},
        {"runs_in_a_coroutine_within_its_stack", runs_in_a_coroutine_within_its_stack},
        {"has_no_libgcc", has_no_libgcc},
        {"leaves_streams_to_exit", leaves_streams_to_exit},
        {"main_thread_exits", main_thread_exits},
        {"threads_come_and_go", threads_come_and_go},
        {"threads_have_own_streams", threads_have_own_streams},
        {"keeps_errno", keeps_errno},
        {"lookups", lookups},
        {"children", children},
        {"subreaper", subreaper},
        {"reuses_descriptors", reuses_descriptors},
        {"reuses_descriptors_before_a_thread", reuses_descriptors_before_a_thread},
        {"forks", forks},
        {"locks_its_allocator_for_a_fork", locks_its_allocator_for_a_fork},
        {"forks_raw", forks_raw},
        {"launches_during_exit", launches_during_exit},
        {"opens_plugins", opens_plugins},
        {"keeps_signals", keeps_signals},
        {"closes_its_pipe", closes_its_pipe},
        {"first_caller_is_cancelled", first_caller_is_cancelled},
        {"starts_with_cancel_pending", starts_with_cancel_pending},
        {"first_call_races_a_constructor", first_call_races_a_constructor},
        {"forks_while_another_thread_unwinds", forks_while_another_thread_unwinds},
    };
    for (size_t i = 0; count == 2 && i < sizeof hazards / sizeof *hazards; i++) {
        if (strcmp(arguments[1], hazards[i].name) == 0) {
            hazards[i].run();
            return 0;
        }
    }
    return 2;
}
