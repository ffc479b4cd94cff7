#include "collector/analysis/catalog.h"

#include "collector/base/memory.h"
#include "collector/base/names.h"
#include "collector/store/catalog.sql.h"

#include <strings.h>

enum { KERNEL_NAME_BYTES = 60 };

struct catalog catalog_open(struct db *db, int64_t process) {
    return (struct catalog){db, process, KEYMAP_OF(char *), KEYMAP_OF(const char *)};
}

void catalog_close(struct catalog *catalog) {
    keymap_clear(&catalog->calls, NULL);
    keymap_clear(&catalog->stacks, NULL);
    keymap_clear(&catalog->locations, NULL);
    keymap_clear(&catalog->strings, keymap_free_interned);
}

const char *catalog_keep(struct catalog *catalog, const char *text) {
    return text ? keymap_intern(&catalog->strings, text) : NULL;
}

const char *catalog_take(struct catalog *catalog, char *text) {
    const char *kept = catalog_keep(catalog, text);
    free(text);
    return kept;
}

const char *catalog_fact(struct catalog *catalog, const char *key) {
    return catalog_keep(catalog, sql_fact_like(catalog->db, catalog->process, key));
}

bool catalog_fact_is(struct catalog *catalog, const char *key, const char *value) {
    const char *fact = catalog_fact(catalog, key);
    return fact && strcasecmp(fact, value) == 0;
}

const char *name_of_call(struct catalog *catalog, int64_t name) {
    const char **text = keymap_get(&catalog->calls, &name, sizeof name, NULL);
    if (!*text)
        *text = catalog_keep(catalog, sql_name_by_id(catalog->db, name).name);
    return *text ? *text : "the driver";
}

const char *name_of_kernel(struct catalog *catalog, int64_t kernel) {
    const char *name = sql_kernel_name_by_id(catalog->db, kernel);
    if (!name)
        return "an unknown kernel";
    const char *simple = catalog_take(catalog, name_shorten(name, KERNEL_NAME_BYTES));
    return *simple ? simple : catalog_keep(catalog, name);
}
