/* Which kernel of one side is which of the other. */
#include "collector/analysis/compare/kernels.h"
#include "collector/analysis/compare/pairs.sql.h"
#include "collector/base/memory.h"
#include "collector/base/names.h"

enum { NAMES_LISTED = 6, NAME_BYTES = 40 };

static const char *const side_names[] = {[BEFORE] = "before", [AFTER] = "after"};

/* The one kernel that goes by this name. Otherwise NULL, and `matches` is 0 or several. */
static struct compared_kernel *find(const struct side_kernels *side, const char *name,
                                    int *matches) {
    struct compared_kernel *found = keymap_find(&side->by_name, name, strlen(name));
    *matches = found != NULL;
    if (found)
        return found;
    for (size_t i = 0; i < side->count; i++) {
        char *bare = name_bare(side->all[i]->name);
        if (strcmp(bare, name) == 0) {
            found = side->all[i];
            ++*matches;
        }
        free(bare);
    }
    return *matches == 1 ? found : NULL;
}

struct launched {
    int64_t launches;
    const char *name;
};

static int by_most_launched(const void *left, const void *right) {
    const struct launched *a = left;
    const struct launched *b = right;
    return a->launches != b->launches ? (a->launches > b->launches ? -1 : 1)
                                      : strcmp(a->name, b->name);
}

static void refuse(const struct comparison *comparison, enum side side, const char *name,
                   int matches) {
    struct db *db = comparison->db;
    size_t count = comparison->sides[side].count;
    struct launched *kernels = xcalloc(count, sizeof *kernels);
    for (size_t i = 0; i < count; i++) {
        const struct compared_kernel *kernel = comparison->sides[side].all[i];
        kernels[i] = (struct launched){compared_launches(kernel), kernel->name};
    }
    qsort(kernels, count, sizeof *kernels, by_most_launched);
    char *list = xstrdup("");
    for (size_t i = 0; i < count && i < NAMES_LISTED; i++) {
        char *bare = name_shorten(kernels[i].name, NAME_BYTES);
        list = reconcat(list, list, *list ? ", " : "", bare, NULL);
        free(bare);
    }
    free(kernels);
    if (matches)
        db_fail(
            db,
            "--map: %d kernels %s are called '%.100s'; give the whole name, with its parameters",
            matches, side_names[side], name);
    else
        db_fail(db, "--map: no kernel %s is called '%.100s'; it has %s%s", side_names[side], name,
                *list ? list : "none", count > NAMES_LISTED ? " and more" : "");
    free(list);
}

static char *trimmed(const char *text, size_t length) {
    for (; length && *text == ' '; length--)
        text++;
    while (length && text[length - 1] == ' ')
        length--;
    return xstrndup(text, length);
}

static bool map_at(struct comparison *comparison, const char *mapping, const char *equals,
                   bool is_last_try) {
    char *given[] = {trimmed(mapping, (size_t)(equals - mapping)),
                     trimmed(equals + 1, strlen(equals + 1))};
    struct compared_kernel *pair[2];
    for (int side = BEFORE; side <= AFTER; side++) {
        int matches;
        pair[side] = find(&comparison->sides[side], given[side], &matches);
        if (!pair[side] && is_last_try)
            refuse(comparison, side, given[side], matches);
        free(given[side]);
    }
    if (!pair[BEFORE] || !pair[AFTER])
        return false;
    if (pair[BEFORE]->pair || pair[AFTER]->pair) {
        db_fail(comparison->db, "--map: '%.200s' names a kernel that another --map has paired",
                mapping);
    } else {
        pair[BEFORE]->pair = pair[AFTER];
        pair[AFTER]->pair = pair[BEFORE];
        sql_compare_add_mapped(comparison->db, pair[BEFORE]->name, pair[AFTER]->name);
    }
    return true;
}

/* A name may have an "=" of its own. */
void compare_map(struct comparison *comparison, const char *mapping) {
    const char *equals = strchr(mapping, '=');
    if (!equals)
        db_fail(comparison->db, "--map takes BEFORE=AFTER, the names of two kernels, not '%.200s'",
                mapping);
    while (equals && !map_at(comparison, mapping, equals, !strchr(equals + 1, '=')))
        equals = strchr(equals + 1, '=');
}

static int by_most_launched_and_last_name(const void *left, const void *right) {
    const struct launched *a = left;
    const struct launched *b = right;
    return a->launches == b->launches ? strcmp(b->name, a->name) : by_most_launched(a, b);
}

void compare_list_unpaired(const struct comparison *comparison) {
    for (int side = BEFORE; side <= AFTER; side++) {
        struct launched *alone = NULL;
        size_t count = 0;
        for (size_t i = 0; i < comparison->sides[side].count; i++) {
            const struct compared_kernel *kernel = comparison->sides[side].all[i];
            if (!kernel->pair)
                *ARRAY_APPEND(alone, count) = (struct launched){
                    compared_launches(kernel) / (int64_t)kernel->run_count, kernel->name};
        }
        if (count)
            qsort(alone, count, sizeof *alone, by_most_launched_and_last_name);
        for (size_t i = 0; i < count; i++)
            sql_compare_add_unpaired(comparison->db, side_names[side], alone[i].name,
                                     alone[i].launches);
        free(alone);
    }
}

/* Without its parameters, if that can mean no other kernel. */
static char *shortest_name(const struct side_kernels *side, const char *name) {
    int matches;
    char *bare = name_bare(name);
    const struct compared_kernel *found = find(side, bare, &matches);
    return found && strcmp(found->name, name) == 0 ? bare : reconcat(bare, name, NULL);
}

char *compare_mapping(const struct comparison *comparison, const char *before, const char *after) {
    char *first = shortest_name(&comparison->sides[BEFORE], before);
    char *second = shortest_name(&comparison->sides[AFTER], after);
    first = reconcat(first, first, "=", second, NULL);
    free(second);
    return first;
}
