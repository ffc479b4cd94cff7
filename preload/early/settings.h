/* The environment as the driver meets it. The driver reads its settings once, so a stage may be
 * done early only with those that the program has when it gets there itself.
 *
 * The worker reads a frozen copy, which also keeps it safe from a setenv on another thread. */
#pragma once

#include "schema/early.h"

#include <stdbool.h>

/* Around a change of the environment, or a fork, with the variable's name or EARLY_FORK. The name
 * ends at any "=". */
void settings_change_begin(void);
void settings_change_end(const char *name);

/* In a forked child. */
void settings_forget_lock(void);

unsigned settings_count_changes(const char *name);
unsigned settings_count_read(enum stage stage);

/* Until settings_stop_reading, what this thread reads counts as that stage's settings, and comes
 * from the stage's frozen copy if there is one. */
void settings_read_for(enum stage stage);
void settings_stop_reading(void);

/* For getenv. Returns the frozen copy to search, or NULL. */
char **settings_note_reading(const char *name);
char *settings_search(char **variables, const char *name);

/* Takes a new copy for the stage. False if there is no memory for it. */
bool settings_freeze(enum stage stage);
void settings_thaw(enum stage stage);
bool settings_are_frozen(enum stage stage);

/* The name of one of the stage's settings that is not as it was frozen, to free, or NULL. */
char *settings_find_difference(enum stage stage);

/* Visits the stage's settings that have been changed. False if too many variables were set or read
 * to tell. */
bool settings_each_change(enum stage stage,
                          void (*visit)(enum stage stage, const char *name, unsigned count));
