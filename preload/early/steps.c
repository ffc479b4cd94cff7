#include "preload/early/steps.h"

#include "preload/core/plain_walk.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <time.h>

enum { PATIENCE_S = 5, NAP_NS = 100000, FRAMES_MAX = 128 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t is_free = PTHREAD_COND_INITIALIZER;
static _Atomic enum step current;
static int holders;
static bool is_over;

bool step_begin(enum step step) {
    pthread_mutex_lock(&lock);
    while (holders && !is_over)
        pthread_cond_wait(&is_free, &lock);
    bool may_begin = !is_over;
    if (may_begin)
        current = step;
    pthread_mutex_unlock(&lock);
    return may_begin;
}

void step_end(void) {
    current = STEP_NONE;
}

static time_t now_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

bool steps_hold(enum step from) {
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&lock);
    holders++;
    pthread_mutex_unlock(&lock);
    for (time_t until_s = now_s() + PATIENCE_S; current >= from && now_s() <= until_s;)
        nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
    pthread_setcancelstate(cancel_state, NULL);
    return current < from;
}

void steps_let_go(void) {
    pthread_mutex_lock(&lock);
    holders--;
    pthread_cond_signal(&is_free);
    pthread_mutex_unlock(&lock);
}

void steps_end(void) {
    pthread_mutex_lock(&lock);
    is_over = true;
    pthread_cond_signal(&is_free);
    pthread_mutex_unlock(&lock);
}

bool steps_caller_is_loading(void) {
    void *frames[FRAMES_MAX];
    int count = plain_walk_is_safe(__builtin_frame_address(0)) ? plain_walk(frames, FRAMES_MAX) : 0;
    for (int i = 0; i < count; i++) {
        Dl_info info;
        if (dladdr(frames[i], &info) && info.dli_fbase &&
            (uintptr_t)info.dli_fbase == getauxval(AT_BASE))
            return true;
    }
    return false;
}
