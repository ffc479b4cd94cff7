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

void *calloc(size_t count, size_t bytes) {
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

static void reuses_descriptors(void) {
    start();
    int out = fcntl(STDOUT_FILENO, F_DUPFD, 100);
    for (int fd = 0; fd < 100; fd++)
        close(fd);
    for (int fd = 0; fd < 20; fd++)
        open("victim", O_RDWR | O_CREAT, 0600);
    CHECK(chdir("/"));
    launch(1, NULL);
    struct stat status;
    int intact = 0;
    for (int fd = 0; fd < 20; fd++)
        intact += fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    dprintf(out, "%d\n", intact);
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

static pid_t fork_with_no_handlers(void) {
    return (pid_t)syscall(SYS_fork);
}

static void forks_raw(void) {
    fork_with(fork_with_no_handlers);
}

static void launch_once(void) {
    launch(1, NULL);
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

static void gets_killed(void) {
    start();
    for (int i = 0; i < 3; i++)
        launch_once();
    raise(SIGKILL);
}

int main(int count, char **arguments) {
#define HAZARD(name)                                                                               \
    { #name, name }
    static const struct {
        const char *name;
        void (*run)(void);
    } hazards[] = {
        HAZARD(warm_calls),  HAZARD(keeps_errno), HAZARD(lookups),
        HAZARD(children),    HAZARD(subreaper),   HAZARD(reuses_descriptors),
        HAZARD(forks),       HAZARD(forks_raw),   HAZARD(launches_during_exit),
        HAZARD(gets_killed),
    };
    for (size_t i = 0; count == 2 && i < sizeof hazards / sizeof *hazards; i++) {
        if (strcmp(arguments[1], hazards[i].name) == 0) {
            hazards[i].run();
            return 0;
        }
    }
    return 2;
}
