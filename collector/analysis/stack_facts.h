/* What a stored stack says about the work that was done on it. */
#pragma once

#include "collector/analysis/catalog.h"
#include "collector/frameworks/roles.h"

/* Equal strings are at one address. Any may be NULL. */
struct stack_facts {
    const struct activity *activity; /* the innermost */
    const struct activity *library;  /* the innermost whose cause is library_init */
    const char *tuner;               /* the innermost's name */
    const char *front_end;           /* likewise */
    const char *planner;             /* the library that is making a plan, and what for, if known */
    const char *pool;                /* the outermost's name */
    const char *feed;                /* likewise */
    const char *saver;               /* likewise */
    bool is_in_optimiser;
    bool is_through_library;  /* the user's code called an installed library, and that the rest */
    bool is_cut_in_library;   /* its native frames end in `library`, whose caller is unknown */
    bool is_users;            /* the owner is the user's own code */
    bool is_script;           /* the statement is a script's */
    bool has_script;          /* any frame is */
    bool has_native;          /* any is not */
    bool has_lines;           /* in the statement */
    const char *owner;        /* the library or Python package whose code was running */
    const char *function;     /* in the owner, or else the one by which that was entered */
    const char *statement;    /* the user's frames, outermost first */
    const char *innermost;    /* the file and line of the first frame, with its package */
    const char *library_line; /* the innermost script frame's file and line, if a library's */
    const char *site;         /* the innermost of those, for people */
};

/* `stack` may be UNKNOWN. */
const struct stack_facts *stack_facts_of(struct catalog *catalog, int64_t stack);

/* Whether one of these places lies between the innermost frame and the user's native code. */
bool stack_passes_through(struct catalog *catalog, int64_t stack, const struct place *places);

/* The file that held a module, or else the library on this stack that loaded it. Never NULL. */
const char *name_of_image(struct catalog *catalog, int64_t module, int64_t stack);
