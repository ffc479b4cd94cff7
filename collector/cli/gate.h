/* Whether a run can be judged at all. A gate that could not look must not pass. */
#pragma once

#include "collector/cli/inputs.h"

struct gate {
    bool allows_incomplete;
    bool minds_failed_work; /* a comparison weighs it against the other side's instead */
    bool saw_device_work;
    char **faults; /* why it can't be judged, a clause each */
    size_t fault_count;
};

/* Adds the faults of some traces. Those that `allows_incomplete` lets pass are said on stderr. */
void gate_inspect(struct gate *gate, const struct inputs *inputs);

/* Adds a fault unless some trace so far has a launch or a copy. */
void gate_require_device_work(struct gate *gate);

/* Says the faults on stderr, and returns whether there are none. */
bool gate_is_clear(const struct gate *gate);

void gate_free(struct gate *gate);
