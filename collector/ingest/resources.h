/* What a symbol or a kernel takes, on each device that it has run on. */
#pragma once

#include "collector/base/memory.h"
#include "schema/records.h"

#define RESOURCES_UNKNOWN                                                                          \
    ((struct kernel_resources){RESOURCE_UNKNOWN, RESOURCE_UNKNOWN, RESOURCE_UNKNOWN})

struct resources {
    struct on_device {
        int32_t device;
        struct kernel_resources resources;
    } * devices;
    size_t count;
};

static inline struct kernel_resources resources_on(const struct resources *known, int32_t device) {
    for (size_t i = 0; i < known->count; i++)
        if (known->devices[i].device == device)
            return known->devices[i].resources;
    return RESOURCES_UNKNOWN;
}

/* Two accounts that differ leave it unknown, as when kernels of one name have different code. */
static inline void resources_add(struct resources *known, const struct record_resources *record) {
    for (size_t i = 0; i < known->count; i++) {
        struct on_device *on = &known->devices[i];
        if (on->device != record->device)
            continue;
        if (memcmp(&on->resources, &record->resources, sizeof on->resources) != 0)
            on->resources = RESOURCES_UNKNOWN;
        return;
    }
    *ARRAY_APPEND(known->devices, known->count) =
        (struct on_device){record->device, record->resources};
}
