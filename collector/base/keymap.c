/* An open table with linear probing. Each slot has its entry's hash, so that a search or a growth
 * touches no entry but the one that it is after: in a large map, each would be a cache miss. */
#include "collector/base/keymap.h"

#include "collector/base/memory.h"

#include <stdint.h>

enum { FEWEST_SLOTS = 16 };

struct entry {
    size_t key_bytes;
    _Alignas(8) unsigned char value[]; /* followed by the key */
};

struct keymap_table {
    size_t count;
    size_t mask;
    struct slot {
        uint64_t hash;
        struct entry *entry; /* NULL if the slot is free */
    } slots[];
};

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static uint64_t hash_of(const unsigned char *key, size_t bytes) {
    uint64_t hash = mix(0, bytes);
    uint64_t word;
    for (; bytes >= sizeof word; bytes -= sizeof word, key += sizeof word) {
        memcpy(&word, key, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; bytes > 0; bytes--)
        word = word << 8 | *key++;
    return mix(mix(hash, word), 0);
}

/* The key's slot, or the free one where it would go. */
static struct slot *probe(const struct keymap *map, uint64_t hash, const void *key,
                          size_t key_bytes) {
    for (size_t at = hash;; at++) {
        struct slot *slot = &map->table->slots[at & map->table->mask];
        if (!slot->entry || (slot->hash == hash && slot->entry->key_bytes == key_bytes &&
                             memcmp(slot->entry->value + map->value_bytes, key, key_bytes) == 0))
            return slot;
    }
}

static void grow(struct keymap *map) {
    struct keymap_table *old = map->table;
    size_t slots = old ? (old->mask + 1) * 2 : FEWEST_SLOTS;
    struct keymap_table *table = xcalloc(1, sizeof *table + slots * sizeof(struct slot));
    table->count = keymap_count(map);
    table->mask = slots - 1;
    for (size_t i = 0; old && i <= old->mask; i++) {
        if (!old->slots[i].entry)
            continue;
        size_t at = old->slots[i].hash & table->mask;
        while (table->slots[at].entry)
            at = (at + 1) & table->mask;
        table->slots[at] = old->slots[i];
    }
    free(old);
    map->table = table;
}

void *keymap_find(const struct keymap *map, const void *key, size_t key_bytes) {
    struct entry *entry =
        map->table ? probe(map, hash_of(key, key_bytes), key, key_bytes)->entry : NULL;
    return entry ? entry->value : NULL;
}

void *keymap_get(struct keymap *map, const void *key, size_t key_bytes, bool *added) {
    if (!map->table || map->table->count * 4 > map->table->mask * 3)
        grow(map);
    uint64_t hash = hash_of(key, key_bytes);
    struct slot *slot = probe(map, hash, key, key_bytes);
    if (added)
        *added = !slot->entry;
    if (!slot->entry) {
        struct entry *entry = xcalloc(1, sizeof *entry + map->value_bytes + key_bytes);
        entry->key_bytes = key_bytes;
        memcpy(entry->value + map->value_bytes, key, key_bytes);
        *slot = (struct slot){hash, entry};
        map->table->count++;
    }
    return slot->entry->value;
}

void *keymap_get_cached(struct keymap *map, const void *key, size_t key_bytes, size_t most) {
    if (keymap_count(map) >= most)
        keymap_clear(map, NULL);
    return keymap_get(map, key, key_bytes, NULL);
}

/* A search stops at a free slot, so each later entry that was passed over the hole moves into it.
 */
void keymap_remove(struct keymap *map, const void *key, size_t key_bytes) {
    struct keymap_table *table = map->table;
    struct slot *slot = table ? probe(map, hash_of(key, key_bytes), key, key_bytes) : NULL;
    if (!slot || !slot->entry)
        return;
    free(slot->entry);
    table->count--;
    size_t hole = (size_t)(slot - table->slots);
    for (size_t at = (hole + 1) & table->mask; table->slots[at].entry;
         at = (at + 1) & table->mask) {
        if (((at - table->slots[at].hash) & table->mask) >= ((at - hole) & table->mask)) {
            table->slots[hole] = table->slots[at];
            hole = at;
        }
    }
    table->slots[hole] = (struct slot){0};
}

size_t keymap_count(const struct keymap *map) {
    return map->table ? map->table->count : 0;
}

void keymap_clear(struct keymap *map, void (*release)(void *value)) {
    struct keymap_table *table = map->table;
    for (size_t i = 0; table && release && i <= table->mask; i++)
        if (table->slots[i].entry)
            release(table->slots[i].entry->value);
    for (size_t i = 0; table && i <= table->mask; i++)
        free(table->slots[i].entry);
    free(table);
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
