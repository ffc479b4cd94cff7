/* "-" is none. Otherwise each is j or l, for the compiler's or the library's, and then KEY=VALUE
 * and a comma. */
#include "preload/early/options.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { VALUE_MAX = 0xffff /* anything larger may be an address */ };

static bool is_answered(CUjit_option option) {
    return option >= CU_JIT_THREADS_PER_BLOCK && option <= CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES;
}

static bool spell(char **end, char kind, int key, const void *value) {
    if ((uintptr_t)value > VALUE_MAX)
        return false;
    *end += sprintf(*end, "%c%d=%u,", kind, key, (unsigned)(uintptr_t)value);
    return true;
}

/* The runtime may give a table of unified functions that has none. */
static bool is_empty_table(CUlibraryOption option, const void *value) {
    const CUlibraryHostUniversalFunctionAndDataTable *table = value;
    return option == CU_LIBRARY_HOST_UNIVERSAL_FUNCTION_AND_DATA_TABLE &&
           (uintptr_t)value > VALUE_MAX && !table->functionWindowSize && !table->dataWindowSize;
}

bool options_spell(struct options options, char word[OPTIONS_WORD_BYTES]) {
    char *end = word;
    strcpy(word, "-");
    if (options.jit_count > OPTIONS_MAX || options.library_count > OPTIONS_MAX ||
        (options.jit_count && !(options.jit && options.jit_values)) ||
        (options.library_count && !(options.library && options.library_values)))
        return false;
    for (unsigned i = 0; i < options.jit_count; i++)
        if (is_answered(options.jit[i]) ||
            !spell(&end, 'j', (int)options.jit[i], options.jit_values[i]))
            return false;
    for (unsigned i = 0; i < options.library_count; i++)
        if (!is_empty_table(options.library[i], options.library_values[i]) &&
            !spell(&end, 'l', (int)options.library[i], options.library_values[i]))
            return false;
    return true;
}

CUlibrary options_load(const void *image, const char *word) {
    CUjit_option jit[OPTIONS_MAX];
    CUlibraryOption own[OPTIONS_MAX];
    void *jit_values[OPTIONS_MAX];
    void *own_values[OPTIONS_MAX];
    unsigned jit_count = 0;
    unsigned own_count = 0;
    for (const char *at = word; *at == 'j' || *at == 'l';) {
        char *end;
        long key = strtol(at + 1, &end, 10);
        uintptr_t value = *end == '=' ? strtoul(end + 1, &end, 10) : UINTPTR_MAX;
        if (*end != ',' || value > VALUE_MAX || (*at == 'j' ? jit_count : own_count) == OPTIONS_MAX)
            return NULL;
        if (*at == 'j') {
            jit[jit_count] = (CUjit_option)key;
            jit_values[jit_count++] = (void *)value;
        } else {
            own[own_count] = (CUlibraryOption)key;
            own_values[own_count++] = (void *)value;
        }
        at = end + 1;
    }
    CUlibrary library;
    return DRIVER_OK(load, &library, image, jit_count ? jit : NULL, jit_count ? jit_values : NULL,
                     jit_count, own_count ? own : NULL, own_count ? own_values : NULL, own_count)
               ? library
               : NULL;
}
