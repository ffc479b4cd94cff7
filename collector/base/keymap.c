#include "collector/base/keymap.h"

#include "collector/base/memory.h"

#include <libiberty/hashtab.h>
#include <stdint.h>

struct entry {
    const void *key;
    uint32_t key_bytes;
    hashval_t hash;
    _Alignas(8) unsigned char value[]; /* followed by the key */
};

static hashval_t hash_entry(const void *entry) {
    return ((const struct entry *)entry)->hash;
}

static int same_key(const void *left, const void *right) {
    const struct entry *a = left;
    const struct entry *b = right;
    return a->hash == b->hash && a->key_bytes == b->key_bytes &&
           memcmp(a->key, b->key, a->key_bytes) == 0;
}

static struct entry probe_for(const void *key, size_t key_bytes) {
    return (struct entry){key, (uint32_t)key_bytes, iterative_hash(key, key_bytes, 0)};
}

void *keymap_find(const struct keymap *map, const void *key, size_t key_bytes) {
    struct entry probe = probe_for(key, key_bytes);
    struct entry *entry = map->table ? htab_find_with_hash(map->table, &probe, probe.hash) : NULL;
    return entry ? entry->value : NULL;
}

void *keymap_get(struct keymap *map, const void *key, size_t key_bytes, bool *added) {
    if (!map->table)
        map->table = htab_create(16, hash_entry, same_key, free);
    struct entry probe = probe_for(key, key_bytes);
    struct entry **slot =
        (struct entry **)htab_find_slot_with_hash(map->table, &probe, probe.hash, INSERT);
    if (added)
        *added = !*slot;
    if (!*slot) {
        struct entry *entry = xcalloc(1, sizeof *entry + map->value_bytes + key_bytes);
        *entry = probe;
        entry->key = memcpy(entry->value + map->value_bytes, key, key_bytes);
        *slot = entry;
    }
    return (*slot)->value;
}

void *keymap_get_cached(struct keymap *map, const void *key, size_t key_bytes, size_t most) {
    if (keymap_count(map) >= most)
        keymap_clear(map, NULL);
    return keymap_get(map, key, key_bytes, NULL);
}

void keymap_remove(struct keymap *map, const void *key, size_t key_bytes) {
    struct entry probe = probe_for(key, key_bytes);
    if (map->table)
        htab_remove_elt_with_hash(map->table, &probe, probe.hash);
}

size_t keymap_count(const struct keymap *map) {
    return map->table ? htab_elements(map->table) : 0;
}

static int release_entry(void **slot, void *argument) {
    void (**release)(void *) = argument;
    (*release)(((struct entry *)*slot)->value);
    return 1;
}

void keymap_clear(struct keymap *map, void (*release)(void *value)) {
    if (!map->table)
        return;
    if (release)
        htab_traverse_noresize(map->table, release_entry, &release);
    htab_delete(map->table);
    map->table = NULL;
}

const char *keymap_intern(struct keymap *map, const char *text) {
    char **copy = keymap_get(map, text, strlen(text), NULL);
    if (!*copy)
        *copy = xstrdup(text);
    return *copy;
}

void keymap_free_interned(void *value) {
    free(*(char **)value);
}
