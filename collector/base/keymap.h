/* A map from any bytes to a zero-filled value of fixed size, which never moves. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct keymap {
    size_t value_bytes;
    struct keymap_table *table;
};

#define KEYMAP_OF(type) ((struct keymap){.value_bytes = sizeof(type)})

/* The value, or NULL. A struct used as a key must have no padding. */
void *keymap_find(const struct keymap *map, const void *key, size_t key_bytes);

/* The value, added if need be. `added` may be NULL. */
void *keymap_get(struct keymap *map, const void *key, size_t key_bytes, bool *added);

/* keymap_get for a cache of plain values, which starts again once it has `most` entries. */
void *keymap_get_cached(struct keymap *map, const void *key, size_t key_bytes, size_t most);

void keymap_remove(struct keymap *map, const void *key, size_t key_bytes);

size_t keymap_count(const struct keymap *map);

/* Empties the map, first passing each value to `release` unless that is NULL. */
void keymap_clear(struct keymap *map, void (*release)(void *value));

/* The one copy of a text that a KEYMAP_OF(char *) holds, and how to release those. */
const char *keymap_intern(struct keymap *map, const char *text);
void keymap_free_interned(void *value);
