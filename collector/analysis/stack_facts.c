#include "collector/analysis/stack_facts.h"

#include "collector/base/memory.h"
#include "collector/base/names.h"
#include "collector/store/catalog.sql.h"

enum { FUNCTION_BYTES = 56 };

/* What one location says, which is worked out once. */
struct spot {
    const struct activity *activity;
    const char *tuner;
    const char *front_end;
    const char *planner;
    const char *operation;
    const char *pool;
    const char *feed;
    const char *saver;
    bool is_optimiser;
    struct place place;
    bool is_plumbing;
    bool is_interpreter;
    bool is_script;
    bool has_line;
    int64_t address;
    const char *owner;
    const char *function;
    const char *where;
};

static char *package_of(const char *file) {
    const char *inside = strstr(file, "-packages/");
    if (!inside)
        return xstrdup(lbasename(file));
    inside += strlen("-packages/");
    return xstrndup(inside, strcspn(inside, "/"));
}

static struct spot read_spot(struct catalog *catalog, int64_t location) {
    struct location_by_id_row row = sql_location_by_id(catalog->db, location);
    struct place place = {catalog_keep(catalog, row.function), catalog_keep(catalog, row.file),
                          catalog_keep(catalog, row.object)};
    struct spot spot = {
        .activity = activity_of(place),
        .tuner = tuner_of(place),
        .front_end = front_end_of(place),
        .planner = planner_of(place),
        .operation = operation_of(place),
        .pool = pool_of(place),
        .feed = feed_of(place),
        .saver = saver_of(place),
        .is_optimiser = place_is_optimiser(place),
        .place = place,
        .is_plumbing = role_is_system(place) || (!place.object && !place.file),
        .is_interpreter = role_is_interpreter(place),
        .is_script = place.file && !place.object,
        .address = row.address,
        .has_line = place.file && row.line != UNKNOWN,
    };
    const char *object = place.object ? lbasename(place.object) : NULL;
    spot.owner = spot.is_script ? catalog_take(catalog, package_of(place.file))
                                : catalog_keep(catalog, object);
    if (place.function)
        spot.function = spot.is_script
                            ? catalog_keep(catalog, place.function)
                            : catalog_take(catalog, name_shorten(place.function, FUNCTION_BYTES));
    spot.where = catalog_take(
        catalog, spot.has_line
                     ? string_format("%s:%lld", lbasename(place.file), (long long)row.line)
                     : string_format("%s+0x%llx", object ? object : "", (long long)row.address));
    return spot;
}

static const struct spot *spot_at(struct catalog *catalog, int64_t location) {
    bool added;
    struct spot *spot = keymap_get(&catalog->locations, &location, sizeof location, &added);
    if (added)
        *spot = read_spot(catalog, location);
    return spot;
}

static void add_user_frame(struct catalog *catalog, struct stack_facts *facts,
                           const struct spot *spot, char **statement) {
    if (spot->is_script && !facts->is_script) /* a script's own extensions count as libraries */
        **statement = '\0';
    if (!**statement) {
        facts->has_lines = true;
        facts->site = catalog_take(
            catalog, spot->function ? concat(spot->function, " (", spot->where, ")", NULL)
                                    : xstrdup(spot->where));
    }
    facts->is_script = spot->is_script;
    facts->has_lines &= spot->has_line;
    *statement = reconcat(*statement, spot->where, ";", *statement, NULL);
}

/* Python's own modules, such as subprocess, do only what their caller tells them to. */
static bool is_standard_script(const struct spot *spot) {
    return spot->is_script && !strstr(spot->place.file, "-packages/");
}

/* A library that calls back into the user's script is not doing that script's work. */
static void add_known(struct stack_facts *facts, const struct spot *spot) {
    if (!facts->library && spot->activity && spot->activity->cause == CAUSE_LIBRARY_INIT)
        facts->library = spot->activity;
    if (!spot->is_script)
        facts->is_cut_in_library = spot->activity && spot->activity->cause == CAUSE_LIBRARY_INIT;
    facts->tuner = facts->tuner ? facts->tuner : spot->tuner;
    if (facts->is_script)
        return;
    facts->activity = facts->activity ? facts->activity : spot->activity;
    facts->front_end = facts->front_end ? facts->front_end : spot->front_end;
    facts->planner = facts->planner ? facts->planner : spot->planner;
    facts->pool = spot->pool ? spot->pool : facts->pool;
    facts->feed = spot->feed ? spot->feed : facts->feed;
    facts->saver = spot->saver ? spot->saver : facts->saver;
    facts->is_in_optimiser |= spot->is_optimiser;
}

static void finish(struct catalog *catalog, struct stack_facts *facts, const struct spot *fallback,
                   const char *operation) {
    if (!facts->owner && fallback) {
        facts->owner = fallback->owner;
        facts->function = fallback->function;
    }
    if (facts->planner)
        facts->planner =
            catalog_take(catalog, concat(facts->planner, operation ? " " : NULL, operation, NULL));
}

static void read_facts(struct catalog *catalog, int64_t stack, struct stack_facts *facts) {
    const struct spot *fallback = NULL;
    const struct spot *named = NULL;
    const struct spot *called = NULL;
    const char *operation = NULL;
    char *statement = xstrdup("");
    FOR_EACH_ROW(frame, sql_frames_of_stack(catalog->db, stack)) {
        const struct spot *spot = spot_at(catalog, frame.location);
        bool is_users = frame.is_users == 1;
        if (!facts->innermost)
            facts->innermost =
                is_users || !spot->owner || starts_with(spot->where, spot->owner)
                    ? spot->where
                    : catalog_take(catalog, concat(spot->where, " of ", spot->owner, NULL));
        if (spot->is_script && !facts->has_script && !is_users)
            facts->library_line = spot->where;
        facts->has_script |= spot->is_script;
        facts->has_native |= !spot->is_script;
        add_known(facts, spot);
        operation = spot->operation ? spot->operation : operation;
        if (!facts->site && frame.is_librarys == 1 && !is_standard_script(spot))
            called = spot;
        if (!facts->site) /* a library's headers become part of the user's own object */
            facts->is_through_library = called && !(is_users && called->owner == spot->owner);
        if (!fallback || (spot->is_interpreter && !fallback->is_interpreter))
            fallback = spot;
        if (!facts->owner && !spot->is_plumbing && !spot->is_interpreter) {
            facts->owner = spot->owner;
            facts->is_users = is_users;
        }
        bool was_inlined = named && !spot->is_script && spot->address == named->address;
        if ((!named || was_inlined) && spot->function && facts->owner &&
            spot->owner == facts->owner) {
            named = spot;
            facts->function = spot->function;
        }
        if (is_users)
            add_user_frame(catalog, facts, spot, &statement);
    }
    finish(catalog, facts, fallback, operation);
    facts->statement = *statement ? catalog_keep(catalog, statement) : NULL;
    free(statement);
}

const struct stack_facts *stack_facts_of(struct catalog *catalog, int64_t stack) {
    catalog->locations.value_bytes = sizeof(struct spot);
    catalog->stacks.value_bytes = sizeof(struct stack_facts);
    bool added;
    struct stack_facts *facts = keymap_get(&catalog->stacks, &stack, sizeof stack, &added);
    if (added && stack != UNKNOWN)
        read_facts(catalog, stack, facts);
    return facts;
}

bool stack_passes_through(struct catalog *catalog, int64_t stack, const struct place *places) {
    catalog->locations.value_bytes = sizeof(struct spot);
    bool is_found = false;
    bool is_beyond = false;
    FOR_EACH_ROW(frame, sql_frames_of_stack(catalog->db, stack)) {
        const struct spot *spot = spot_at(catalog, frame.location);
        is_found |= !is_beyond && place_fits_any(spot->place, places);
        /* A framework that is run from a checkout has its scripts counted as the user's. */
        is_beyond |= frame.is_users == 1 && !spot->is_script;
    }
    return is_found;
}

const char *name_of_image(struct catalog *catalog, int64_t module, int64_t stack) {
    const struct activity *loader = stack_facts_of(catalog, stack)->activity;
    const char *path = sql_module_by_id(catalog->db, module).object;
    return path     ? catalog_keep(catalog, lbasename(path))
           : loader ? catalog_take(catalog, concat("an image that ", loader->name, " loaded", NULL))
                    : "an image in memory";
}
