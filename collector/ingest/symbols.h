/* Function names and source lines for addresses in one ELF file. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { SYMBOLS_INLINE_MAX = 16 };

/* The strings belong to the file's `symbols`, and either may be NULL. */
struct source_place {
    const char *function; /* as mangled */
    const char *file;
    int line;
};

/* NULL if the file can't be read. */
struct symbols *symbols_open(const char *path);
void symbols_close(struct symbols *symbols);

/* The functions that hold an address of the file, innermost inlined one first. At least one. */
size_t symbols_resolve(struct symbols *symbols, uint64_t address,
                       struct source_place places[SYMBOLS_INLINE_MAX]);
