/* The form in which each file of this folder tells what is known of one framework. Every list ends
 * with a zeroed entry, and may be missing. A file's heading says what it was checked against. */
#pragma once

#include "collector/base/causes.h"
#include "collector/base/warm_rules.h"

#include <stddef.h>

/* A frame, or shell patterns for one. A member of either may be NULL, and as a pattern then matches
 * anything. A script's frame has a file and no object. The end of a pattern, after its last slash,
 * fits only a file's own name and never a folder's, unless it is a lone star. */
struct place {
    const char *function;
    const char *file;
    const char *object;
};

/* Code whose place says what kind of cold work it does. */
struct activity {
    const char *name;
    enum cause cause;
    struct place place;
};

struct named_place {
    const char *name;
    struct place place;
};

/* Advice in the framework's own terms, for a finding with this cause. Each condition that is given
 * must hold. */
struct remedy {
    enum cause cause;
    const char *subject;
    const struct place *frames; /* one lies between the work and the user's code */
    const char *fix;
    const char *cache;     /* the variable of the cache that the fix relies on */
    bool has_no_cure;      /* `fix` only says why, and a warm-up is all that is left */
    bool needs_new_thread; /* for a stall: its pass had one, and nothing else new */
    bool needs_restart;    /* for a stall: one statement started workers more than once */
};

/* The same for a finding about the steady state. */
struct warm_remedy {
    enum warm_rule rule;
    const char *kernel;
    const struct place *frames;
    const char *fix;
};

/* An environment variable, and patterns for the values that count. A trace has only those that
 * the shim lists, in preload/cuda/init.c and preload/opencl/init.c. */
struct setting {
    const char *variable;
    const char *const *values;
};

/* A folder of compiled code that is kept between runs. */
struct cache {
    const char *variable;
    bool only_if_set;            /* setting it would turn on a cache that the user doesn't have */
    const char *opencl_platform; /* how the name of a platform that uses it begins, or NULL */
    const char *folder;          /* where that has it by default */
    bool binaries_cost;          /* that platform compiles more when it is asked for a binary */
    const struct setting *off;   /* those that turn it off */
};

struct assignment {
    const char *variable;
    const char *value;
};

/* How a plan keeps a cache inside itself. Its name is a part of the plan's format. */
struct keeping {
    const char *name;
    const char *holds;
    const char *variable;
    const struct assignment *with;
    const char *const *yields_to; /* other variables with which a user has placed it */
    bool is_bytecode;
    bool is_off_by_default;
    bool may_be_read_only; /* the others fail if they can't add to it */
    const char *indexes;   /* a pattern for JSON files that name their neighbours by whole paths */
};

/* Settings that spare the start a cost by choosing other kernels. */
struct shortcut {
    const char *name;
    const char *does;
    enum cause cause;
    const char *subject; /* a shell pattern */
    const struct assignment *settings;
    const char *kernel; /* a pattern for one that shows the cost, whatever cause that was given */
};

struct framework {
    const struct activity *activities;
    /* Frames that have another's compiler work for them, and decide where its result is kept. */
    const struct named_place *front_ends;
    const struct named_place *tuners;     /* frames that time trial launches */
    const struct named_place *planners;   /* a library's, that make a plan or choose an algorithm */
    const struct named_place *operations; /* its callers', that say what the plan is for */
    const struct named_place *pools;      /* frames that start or end worker processes */
    const struct named_place *feeds;    /* those that wait for such workers, and so not for input */
    const struct named_place *savers;   /* those that write a checkpoint */
    const struct place *optimisers;     /* those that update a model, once in each training step */
    const struct place *runtime;        /* the plumbing between a caller and the driver */
    const struct place *libraries;      /* its other code, wherever it is installed */
    const char *const *root_marks;      /* a name that shows a folder to hold installed packages */
    const char *const *compilers;       /* names of the processes that it compiles with */
    const char *const *spins;           /* libraries and functions that poll for another rank */
    const char *const *sleeps;          /* those that may sleep for one */
    const char *const *service_kernels; /* that wait or check, so that their sizes are no fault */
    const struct remedy *remedies;
    const struct warm_remedy *warm_remedies;
    /* For some passes after the first, and for what every pass does again. In these a subject is a
     * shell pattern, and a fix is plain text. */
    const struct remedy *stall_remedies;
    const struct remedy *repeat_remedies;
    const struct cache *caches;
    const struct keeping *keepings;
    const struct shortcut *shortcuts;
    const char *const *downloads; /* folders among the user's caches that hold nothing compiled */
};

#define LIST_OF(type, ...) ((type const[]){__VA_ARGS__, {0}})
#define PLACES(...) LIST_OF(struct place, __VA_ARGS__)
#define SETTINGS(...) LIST_OF(struct setting, __VA_ARGS__)
#define ASSIGNMENTS(...) LIST_OF(struct assignment, __VA_ARGS__)
#define PATTERNS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Advice that several frameworks share. */
#define OR_WARM_UP "[{in_pass}, or call it once with each shape {early}]."
#define NO_KNOWN_FIX "There is no known fix."
