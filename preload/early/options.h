/* The options with which a library of device code is loaded, and their spelling as one word. */
#pragma once

#include "preload/early/driver.h"

enum { OPTIONS_MAX = 8, OPTIONS_WORD_BYTES = OPTIONS_MAX * 2 * sizeof "j-2147483648=65535," };

struct options {
    CUjit_option *jit;
    void **jit_values;
    unsigned jit_count;
    CUlibraryOption *library;
    void **library_values;
    unsigned library_count;
};

/* False if they can't be given again: one asks for an answer, or points at the program's memory. */
bool options_spell(struct options options, char word[OPTIONS_WORD_BYTES]);

/* Loads an image with the options that the word spells. NULL if that fails. */
CUlibrary options_load(const void *image, const char *word);
