/* host_side KIND: a loop whose first pass also spends 200 ms on the host, in one of several ways.
 */
#include "tests/e2e/programs/common.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <time.h>

static double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

__attribute__((noinline)) static void *planted_spin(void *ms) {
    for (double end_ms = now_ms() + *(double *)ms; now_ms() < end_ms;) {
    }
    return NULL;
}

__attribute__((noinline)) static void planted_sleep(void) {
    CHECK(nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL));
}

/* Its return address stays where it is for as long as the caller stays shallow. */
__attribute__((noinline)) static void *load_from_deep(void) {
    char path[16384];
    strcpy(path, "libcublas.so.13");
    void *library = dlopen(path, RTLD_NOW);
    __asm__ volatile("" : : "r"(path) : "memory");
    return library;
}

static void spend(const char *kind, int pass) {
    double ms = 200;
    pthread_t helper;
    if (strcmp(kind, "more-work") == 0) {
        ms = pass == 1 ? 100 : 20;
        planted_spin(&ms);
    } else if (pass > 1) {
        return;
    } else if (strcmp(kind, "spin") == 0) {
        planted_spin(&ms);
    } else if (strcmp(kind, "sleep") == 0) {
        planted_sleep();
    } else if (strcmp(kind, "thread") == 0) {
        CHECK(pthread_create(&helper, NULL, planted_spin, &ms));
        CHECK(pthread_join(helper, NULL));
    } else if (strcmp(kind, "load-then-spin") == 0) {
        void *library = load_from_deep();
        planted_spin(&ms);
        CHECK(!dlsym(library, "cublasCreate_v2"));
    }
}

int main(int count, char **arguments) {
    CHECK(count != 2);
    start();
    for (int pass = 1; pass <= 8; pass++) {
        launch(1, NULL);
        spend(arguments[1], pass);
        CHECK(cuCtxSynchronize());
    }
    return 0;
}
