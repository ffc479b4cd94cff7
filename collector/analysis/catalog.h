/* One process of a trace, and the names of what its rows refer to. Every text that is returned
 * lasts as long as the catalog, and equal ones are at one address. */
#pragma once

#include "collector/base/db.h"

struct catalog {
    struct db *db;
    int64_t process;
    struct keymap strings;
    struct keymap calls;  /* their names, by id */
    struct keymap stacks; /* these two are stack_facts.c's */
    struct keymap locations;
};

struct catalog catalog_open(struct db *db, int64_t process);
void catalog_close(struct catalog *catalog);

/* `text` may be NULL. catalog_take frees it. */
const char *catalog_keep(struct catalog *catalog, const char *text);
const char *catalog_take(struct catalog *catalog, char *text);

/* The value in `meta` whose key fits a GLOB pattern, or NULL. */
const char *catalog_fact(struct catalog *catalog, const char *key);
bool catalog_fact_is(struct catalog *catalog, const char *key, const char *value);

/* For sentences, and so never NULL. */
const char *name_of_call(struct catalog *catalog, int64_t name);
const char *name_of_kernel(struct catalog *catalog, int64_t kernel);
