/* How calls reach our wrappers, and how the wrappers find the real functions.
 *
 * Each intercepted function has two wrappers. The exported one, which direct linking reaches,
 * calls the next definition in the search order, perhaps another preloaded library's. The handed
 * one, which a lookup in the library itself returns, calls what that lookup found. With only one,
 * another interposer that looked the function up would be sent round in a circle. */
#pragma once

#include "schema/records.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    HOOK_PER_THREAD_STREAM = 1,
    HOOK_STARTS_DEVICE_WORK = 2,
    HOOK_PER_CALLER = 4, /* callers may be linked to different copies of its library */
};

/* With no pointer in it, as every process that inherits LD_PRELOAD would have to relocate those. */
struct hook {
    char name[56];    /* the symbol */
    char family[56];  /* the name without its version and stream suffixes */
    char library[16]; /* how the defining library's file name starts */
    uint32_t version; /* the API version that introduced this variant */
    uint32_t flags;
    enum call_class class;
};

struct hook_targets {
    void *_Atomic next; /* of the exported wrapper */
    void *_Atomic real; /* of the handed wrapper */
};

/* Generated, and sorted by name. A hook's place in the table, plus 1, is its call's id. */
extern const struct hook hooks[];
extern struct hook_targets hook_targets[];
extern const size_t hook_count;

void *hook_exported(const struct hook *hook);
void *hook_handed(const struct hook *hook);

const struct hook *hook_find(const char *name);

/* What to give the program in place of `real`: the handed wrapper, unless that is already bound
 * to another copy of the library. */
void *hook_hand_out(const struct hook *hook, void *real);

void *hook_resolve_next(size_t index, const void *caller);

/* Resolves, in one go, the exported wrappers that lead straight into `library`, so that their
 * first calls don't pay for it. */
void hook_resolve_all(void *library);

/* The exported wrapper's target, or NULL if no loaded library defines the function. */
static inline void *hook_next(size_t index, const void *caller) {
    void *next = atomic_load_explicit(&hook_targets[index].next, memory_order_relaxed);
    return __builtin_expect(next != NULL, 1) ? next : hook_resolve_next(index, caller);
}

static inline void *hook_real(size_t index) {
    return atomic_load_explicit(&hook_targets[index].real, memory_order_relaxed);
}

/* dlopen and dlsym for our own use. They see no wrappers and leave nothing for dlerror. */
void *lookup_open(const char *path, int flags);
void *lookup_symbol(void *library, const char *name);

/* The same as a library that is preloaded after us would answer, perhaps with its own wrapper. */
void *lookup_symbol_beneath(void *library, const char *name);

/* The loaded library whose file name starts with `prefix`, kept loaded from now on, or NULL. */
void *lookup_loaded(const char *prefix);

/* From now on, dlsym answers from `to` for names that start with `symbol_prefix`, when it is asked
 * to look in another library whose name starts with `file_prefix`. There is one redirection. */
void lookup_redirect(const char *symbol_prefix, const char *file_prefix, void *to);

struct lookup_answer {
    void *result;
    void *forward_to; /* if set, the caller goes on there, and `result` is unused */
};

/* The answer to a dlsym of the program's, whose return address lies at `return_slot`. */
struct lookup_answer lookup_intercept(void *library, const char *name, const uint64_t *return_slot);
