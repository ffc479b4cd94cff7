#include "collector/frameworks/frameworks.h"

#include <fnmatch.h>
#include <string.h>

extern const struct framework framework_cuda_libraries, framework_cuda, framework_triton,
    framework_jax, framework_pytorch, framework_cupy, framework_numba, framework_python,
    framework_openacc, framework_opencv, framework_pocl, framework_mpi, framework_conda,
    framework_system;

const struct framework *const frameworks[] = {
    &framework_cuda_libraries,
    &framework_cuda,
    &framework_triton,
    &framework_jax,
    &framework_pytorch,
    &framework_cupy,
    &framework_numba,
    &framework_python,
    &framework_openacc,
    &framework_opencv,
    &framework_pocl,
    &framework_mpi,
    &framework_conda,
    &framework_system,
    NULL,
};

static bool matches(const char *text, const char *pattern) {
    if (!pattern || !text || fnmatch(pattern, text, 0) != 0)
        return !pattern;
    const char *pattern_name = strrchr(pattern, '/');
    return !pattern_name || fnmatch(pattern_name, strrchr(text, '/'), 0) == 0;
}

bool matches_any(const char *text, const char *const *patterns) {
    for (; patterns && *patterns; patterns++)
        if (matches(text, *patterns))
            return true;
    return false;
}

static bool fits(struct place place, struct place pattern) {
    return matches(place.object, pattern.object) && matches(place.file, pattern.file) &&
           matches(place.function, pattern.function);
}

bool place_fits_any(struct place place, const struct place *patterns) {
    for (; patterns && (patterns->function || patterns->file || patterns->object); patterns++)
        if (fits(place, *patterns))
            return true;
    return false;
}

/* `list` is the offset in struct framework of a list of places. */
static bool fits_known(struct place place, size_t list) {
    for (size_t i = 0; frameworks[i]; i++)
        if (place_fits_any(place,
                           *(const struct place *const *)((const char *)frameworks[i] + list)))
            return true;
    return false;
}

/* The same for a list of patterns. */
static bool matches_known(const char *text, size_t list) {
    for (size_t i = 0; frameworks[i]; i++)
        if (matches_any(text, *(const char *const *const *)((const char *)frameworks[i] + list)))
            return true;
    return false;
}

#define LIST(name) offsetof(struct framework, name)

const struct activity *activity_of(struct place place) {
    FOR_EACH_KNOWN(activity, activities, activity->name) {
        if (fits(place, activity->place))
            return activity;
    }
    return NULL;
}

/* The same for a list of named places, and returns the name. */
static const char *name_known(struct place place, size_t list) {
    for (size_t i = 0; frameworks[i]; i++)
        for (const struct named_place *each =
                 *(const struct named_place *const *)((const char *)frameworks[i] + list);
             each && each->name; each++)
            if (fits(place, each->place))
                return each->name;
    return NULL;
}

const char *front_end_of(struct place place) {
    return name_known(place, LIST(front_ends));
}

const char *tuner_of(struct place place) {
    return name_known(place, LIST(tuners));
}

const char *planner_of(struct place place) {
    return name_known(place, LIST(planners));
}

const char *operation_of(struct place place) {
    return name_known(place, LIST(operations));
}

const char *pool_of(struct place place) {
    return name_known(place, LIST(pools));
}

const char *feed_of(struct place place) {
    return name_known(place, LIST(feeds));
}

const char *saver_of(struct place place) {
    return name_known(place, LIST(savers));
}

bool place_is_optimiser(struct place place) {
    return fits_known(place, LIST(optimisers));
}

bool library_makes_plans(const char *name) {
    FOR_EACH_KNOWN(named_place, planners, named_place->name) {
        if (strcmp(named_place->name, name) == 0)
            return true;
    }
    return false;
}

bool activity_is_compiler(const char *program) {
    return matches_known(program, LIST(compilers));
}

bool activity_may_wait(const char *name, bool is_asleep) {
    return matches_known(name, LIST(spins)) || (is_asleep && matches_known(name, LIST(sleeps)));
}

bool kernel_is_a_service(const char *name) {
    return matches_known(name, LIST(service_kernels));
}

bool folder_has_downloads(const char *path) {
    return matches_known(path, LIST(downloads));
}

bool place_is_runtime(struct place place) {
    return fits_known(place, LIST(runtime));
}

bool place_is_library(struct place place) {
    return fits_known(place, LIST(libraries));
}
