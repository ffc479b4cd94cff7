#include "collector/observe/abridge.h"

#include "collector/frameworks/roles.h"

#include <stdlib.h>
#include <string.h>

enum {
    KNOWN = 1,
    SYSTEM = 2,
    INTERPRETER = 4,
    USER = 8,
    ACTIVITY = 16,
    TUNING = 32,
    SHIM = 64,
    FRONT_END = 128,
    HOLDS_UP = 256
};

static bool is_users(struct place place) {
    if (strcmp(role_of_frame(place, NULL), "user") != 0)
        return false;
    char *root = role_find_package_root(place.object);
    bool is_installed = root != NULL;
    free(root);
    return !is_installed;
}

static unsigned traits_of(struct keymap *memo, const struct frame *frame) {
    unsigned *traits = keymap_get(memo, frame, offsetof(struct frame, address), NULL);
    struct place place = {frame->function, frame->file, frame->object};
    if (!*traits)
        *traits = KNOWN | (role_is_system(place) ? SYSTEM : 0) |
                  (role_is_interpreter(place) ? INTERPRETER : 0) | (is_users(place) ? USER : 0) |
                  (activity_of(place) ? ACTIVITY : 0) | (tuner_of(place) ? TUNING : 0) |
                  (front_end_of(place) ? FRONT_END : 0) |
                  (pool_of(place) || feed_of(place) || saver_of(place) ? HOLDS_UP : 0) |
                  (frame->object && strstr(frame->object, "/libaccspy") ? SHIM : 0);
    return *traits;
}

bool abridge_has_users(struct keymap *memo, const struct frame *frames, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (frames[i].file[0] != '<' && traits_of(memo, &frames[i]) & USER)
            return true;
    return false;
}

bool abridge_has_activity(struct keymap *memo, const struct sample *sample) {
    unsigned traits = 0;
    for (size_t i = 0; i < sample->frame_count; i++)
        traits |= traits_of(memo, &sample->frames[i]);
    return (traits & (ACTIVITY | TUNING)) == ACTIVITY;
}

/* A library such as cuDNN is several objects. The frame by which the outermost was entered names
 * the function that was called, and that of its caller may name the operation. Each is `count` if
 * there is none. */
static void find_entries(struct keymap *memo, const struct frame *frames, size_t count,
                         size_t entries[2]) {
    entries[0] = count;
    for (size_t i = 0; i < count; i++)
        entries[0] = traits_of(memo, &frames[i]) & ACTIVITY ? i : entries[0];
    entries[1] = entries[0] + 1;
    while (entries[1] + 1 < count && frames[entries[1] + 1].object == frames[entries[1]].object)
        entries[1]++;
    if (entries[1] >= count || traits_of(memo, &frames[entries[1]]) & USER)
        entries[1] = count;
}

/* The innermost frame; the first outside the system's libraries; the one by which its library was
 * entered; the same for a library with an activity; those two of find_entries; and the user's
 * first. Inside one of our wrappers the time is measured, and no frame is kept. */
void abridge_native(struct keymap *memo, const struct frame *frames, size_t count,
                    struct sample *sample) {
    const char *owner = NULL;
    const char *active = NULL;
    bool has_user = false;
    for (size_t i = 0; i < count; i++)
        if (traits_of(memo, &frames[i]) & SHIM)
            return;
    size_t entries[2];
    find_entries(memo, frames, count, entries);
    for (size_t i = 0; i < count && sample->frame_count < ABRIDGED_NATIVE_MAX; i++) {
        unsigned traits = traits_of(memo, &frames[i]);
        const char *object = frames[i].object;
        bool is_owner = !owner && !(traits & (SYSTEM | INTERPRETER));
        bool keep = i == 0 || is_owner || (!has_user && traits & USER);
        owner = is_owner ? object : owner;
        active = !active && traits & ACTIVITY ? object : active;
        has_user |= traits & USER;
        bool is_entry = i + 1 == count || frames[i + 1].object != object;
        keep |= is_entry && (object == owner || object == active) && !(traits & USER);
        if (keep || i == entries[0] || i == entries[1])
            sample->frames[sample->frame_count++] = frames[i];
    }
}

/* The innermost frame, the first that names an activity, a tuner or a front end, those that deal
 * with workers or write a checkpoint, and the user's own. */
void abridge_script(struct keymap *memo, const struct frame *frames, size_t count,
                    struct sample *sample) {
    bool has_owner = false;
    for (size_t i = 0; i < sample->frame_count; i++)
        has_owner |= !(traits_of(memo, &sample->frames[i]) & (SYSTEM | INTERPRETER));
    if (count && !has_owner)
        sample->frame_count = 0; /* the script's frames say it better */

    size_t users = 0;
    for (size_t i = 0; i < count; i++)
        users += (traits_of(memo, &frames[i]) & USER) != 0;
    unsigned wanted = ACTIVITY | TUNING | FRONT_END;
    for (size_t i = 0; i < count && sample->frame_count < SAMPLE_FRAMES_MAX; i++) {
        unsigned traits = traits_of(memo, &frames[i]);
        bool outer_user = traits & USER && users-- <= SAMPLE_FRAMES_MAX - ABRIDGED_NATIVE_MAX - 4;
        if (i == 0 || traits & (wanted | HOLDS_UP) || outer_user)
            sample->frames[sample->frame_count++] = frames[i];
        wanted &= ~traits;
    }
}
