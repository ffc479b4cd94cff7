/* From its caller, dlopen takes the namespace and the meaning of $ORIGIN. For a name with no slash
 * it also takes the caller's RUNPATH and -z nodefaultlib, and the RPATH of the caller and of each
 * object that led to its being loaded. The executable's RPATH is searched for everybody. */
#include "preload/core/search_path.h"

#include "preload/core/fork_guard.h"

#include <link.h>
#include <stdint.h>
#include <string.h>

struct survey {
    uintptr_t caller;
    size_t objects;
    bool is_in_our_namespace;
    bool searches_differ;
};

static bool holds(const struct dl_phdr_info *object, uintptr_t address) {
    for (const ElfW(Phdr) *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD &&
            address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    return false;
}

static const ElfW(Dyn) * find_dynamic(const struct dl_phdr_info *object) {
    for (int i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
            return (const ElfW(Dyn) *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
    return NULL;
}

static int visit(struct dl_phdr_info *object, size_t size, void *argument) {
    (void)size;
    struct survey *survey = argument;
    bool is_executable = survey->objects++ == 0;
    bool is_caller = holds(object, survey->caller);
    bool is_party = is_caller || holds(object, (uintptr_t)visit);
    survey->is_in_our_namespace |= is_caller;
    for (const ElfW(Dyn) *entry = find_dynamic(object); entry && entry->d_tag != DT_NULL; entry++) {
        bool is_own_rule = entry->d_tag == DT_RUNPATH ||
                           (entry->d_tag == DT_FLAGS_1 && entry->d_un.d_val & DF_1_NODEFLIB);
        survey->searches_differ |=
            (is_own_rule && is_party) || (entry->d_tag == DT_RPATH && !is_executable);
    }
    return 0;
}

bool search_path_is_shared(const char *path, const void *caller) {
    struct survey survey = {.caller = (uintptr_t)caller};
    int guard = fork_guard_enter();
    dl_iterate_phdr(visit, &survey);
    fork_guard_leave(guard);
    return survey.is_in_our_namespace && !strchr(path, '$') &&
           (strchr(path, '/') || !survey.searches_differ);
}
