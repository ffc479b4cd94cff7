/* steady COUNTS THREADS LAUNCHES PAUSE_US ENDING: each thread numbers its launches in grid_x and
 * itself in block_x, and keeps the count of those that returned in the file COUNTS, where it
 * outlives any ending. It pauses after every 100. */
#include "tests/e2e/programs/common.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

static volatile uint64_t *counts;
static long launches;
static long pause_us;

static void *work(void *argument) {
    uintptr_t index = (uintptr_t)argument;
    CHECK(cuCtxSetCurrent(context));
    for (long n = 1; n <= launches; n++) {
        CHECK(cuLaunchKernel((CUfunction)kernel, n, 1, 1, index + 1, 1, 1, 0, NULL, NULL, NULL));
        counts[index] = n;
        if (pause_us && n % 100 == 0)
            usleep(pause_us);
    }
    return NULL;
}

static void exit_from_handler(int signal) {
    exit(0); // NOLINT(bugprone-signal-handler,cert-sig30-c): programs do
}

static void end(const char *how) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    if (strcmp(how, "wait") == 0) {
        puts("ready");
        fflush(stdout);
        getchar();
    } else if (strcmp(how, "_exit") == 0) {
        _exit(0);
    } else if (strcmp(how, "exec") == 0) {
        execlp("cat", "cat", NULL);
    } else if (strcmp(how, "abort") == 0) {
        abort();
    } else if (strcmp(how, "segv") == 0 || strcmp(how, "kill") == 0) {
        raise(how[0] == 's' ? SIGSEGV : SIGKILL);
    }
}

int main(int count, char **arguments) {
    long threads = strtol(arguments[2], NULL, 10);
    const char *ending = arguments[count - 1];
    launches = strtol(arguments[3], NULL, 10);
    pause_us = strtol(arguments[4], NULL, 10);
    int fd = open(arguments[1], O_RDWR | O_CREAT | O_TRUNC, 0600);
    CHECK(fd < 0 || ftruncate(fd, threads * 8) != 0);
    counts = mmap(NULL, threads * 8, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    start();

    if (strcmp(ending, "handler") == 0) {
        signal(SIGALRM, exit_from_handler);
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
    }
    pthread_t others[16];
    for (long i = 1; i < threads; i++)
        CHECK(pthread_create(&others[i], NULL, work, (void *)i));
    if (strcmp(ending, "race") == 0) /* exits while the others launch */
        return usleep(20000);
    work(NULL);
    for (long i = 1; i < threads; i++)
        CHECK(pthread_join(others[i], NULL));
    end(ending);
    return 0;
}
