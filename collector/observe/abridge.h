/* The few frames of a sample that say whose work it was. Keeping all would make nearly every
 * sample's stack a new one to name and store. */
#pragma once

#include "collector/base/keymap.h"
#include "collector/observe/sample.h"

enum { ABRIDGED_NATIVE_MAX = 7 };

/* Whether any of the frames is of the user's own code. */
bool abridge_has_users(struct keymap *memo, const struct frame *frames, size_t count);

/* Each adds to the sample's frames. `memo` is a KEYMAP_OF(unsigned), which they share. */
void abridge_native(struct keymap *memo, const struct frame *frames, size_t count,
                    struct sample *sample);
void abridge_script(struct keymap *memo, const struct frame *frames, size_t count,
                    struct sample *sample);

/* Whether a sample's frames give its cause away, as for an import or a compile. A tuner's don't
 * count, as its trials must be placed closely. */
bool abridge_has_activity(struct keymap *memo, const struct sample *sample);
