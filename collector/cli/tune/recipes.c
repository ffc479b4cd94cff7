#include "collector/cli/tune/recipes.h"

#include "collector/base/memory.h"
#include "collector/cli/plan/tree.h"
#include "collector/present/text.h"
#include "schema/early.h"

#include <dirent.h>

/* A program that looks up more has listed a module's kernels, and may use few of them. */
enum { KERNELS_OF_MODULE_MAX = 256 };

/* One process's. All but the stages' lines point into `text`. */
struct notes {
    char *text;
    const char *process;
    long long unloads; /* of any library, so far */
    struct noted_stage {
        char *lines; /* those of its recipe, or NULL */
        bool is_done;
        const char *hazard;
    } stages[STAGE_COUNT];
    struct noted_module {
        const char *handle;
        const char *words; /* NULL if it can't be found again */
        long long unloads; /* before it */
        const char **kernels;
        size_t kernel_count;
    } * modules;
    size_t module_count;
    const char **files;
    size_t file_count;
};

static struct noted_stage *find_stage(struct notes *notes, const char *words) {
    enum stage stage = STAGE_DRIVER;
    while (stage < STAGE_CODE && !starts_with(words, stage_name(stage)))
        stage++;
    return &notes->stages[stage];
}

static void add_line(struct noted_stage *stage, const char *kind, const char *words) {
    stage->lines =
        reconcat(stage->lines, stage->lines ? stage->lines : "", kind, " ", words, "\n", NULL);
}

/* A handle may be given out again, and then means the latest. */
static void add_kernel(struct notes *notes, const char *handle, const char *name) {
    size_t place = notes->module_count;
    while (place && strcmp(notes->modules[place - 1].handle, handle) != 0)
        place--;
    if (!place || !name)
        return;
    struct noted_module *module = &notes->modules[place - 1];
    if (module->kernel_count <= KERNELS_OF_MODULE_MAX)
        *ARRAY_APPEND(module->kernels, module->kernel_count) = name;
}

static void read_line(struct notes *notes, const char *kind, char *words) {
    if (strcmp(kind, "process") == 0) {
        notes->process = words;
    } else if (strcmp(kind, "await") == 0) {
        add_line(find_stage(notes, words), kind, words);
    } else if (strcmp(kind, "unsafe") == 0) {
        struct noted_stage *stage = find_stage(notes, strsep(&words, " "));
        stage->hazard = words ? words : kind;
    } else if (strcmp(kind, "driver") == 0 || strcmp(kind, "device") == 0) {
        struct noted_stage *stage =
            &notes->stages[strcmp(kind, "driver") == 0 ? STAGE_DRIVER : STAGE_CONTEXT];
        add_line(stage, kind, words);
        stage->is_done = true;
    } else if (strcmp(kind, "unloads") == 0) {
        notes->unloads = strtoll(words, NULL, 10);
    } else if (strcmp(kind, "file") == 0) {
        *ARRAY_APPEND(notes->files, notes->file_count) = words;
    } else {
        const char *handle = strsep(&words, " ");
        if (strcmp(kind, "kernel") == 0)
            add_kernel(notes, handle, words);
        else
            *ARRAY_APPEND(notes->modules, notes->module_count) =
                (struct noted_module){handle, words, notes->unloads};
        notes->stages[STAGE_CODE].is_done = true;
    }
}

/* A line with no end was cut short. */
static struct notes read_notes(const char *path) {
    struct notes notes = {tree_read_file(path, NULL)};
    char *rest = notes.text;
    for (char *line; (line = strsep(&rest, "\n")) && rest;) {
        const char *kind = strsep(&line, " ");
        if (line)
            read_line(&notes, kind, line);
    }
    return notes;
}

static void free_notes(struct notes *notes) {
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        free(notes->stages[stage].lines);
    for (size_t i = 0; i < notes->module_count; i++)
        free(notes->modules[i].kernels);
    free(notes->modules);
    free(notes->files);
    free(notes->text);
}

static bool is_alike(const struct notes *a, const struct notes *b) {
    return a->process && b->process && strcmp(a->process, b->process) == 0;
}

static bool stages_agree(struct noted_stage a, struct noted_stage b) {
    return a.is_done == b.is_done && !a.hazard == !b.hazard &&
           strcmp(a.lines ? a.lines : "", b.lines ? b.lines : "") == 0;
}

/* A later run can't tell processes with one identity apart, so what they do early has to suit all.
 */
static bool may_do(struct recipes *recipes, const struct notes *own, enum stage stage,
                   const struct notes *all, size_t count) {
    static const char *const differences[STAGE_COUNT] = {
        "processes with the same command differ in how they start CUDA",
        "processes with the same command differ in their devices or settings",
        "processes with the same command differ in their settings",
    };
    const char *hindrance = own->stages[stage].hazard;
    for (size_t i = 0; !hindrance && i < count; i++)
        if (is_alike(own, &all[i]) && !stages_agree(own->stages[stage], all[i].stages[stage]))
            hindrance = differences[stage];
    if (hindrance && !recipes->hindrance)
        recipes->hindrance = xstrdup(hindrance);
    bool is_allowed = own->stages[stage].is_done && !hindrance;
    if (is_allowed && stage == STAGE_DRIVER)
        text_append(&recipes->text, "process %s\n", own->process);
    if (is_allowed && own->stages[stage].lines)
        text_append(&recipes->text, "%s", own->stages[stage].lines);
    return is_allowed;
}

static const char *file_of(const struct noted_module *module) {
    const char *file = module->words;
    for (int i = 0; i < 3 && strchr(file, ' '); i++)
        file = strchr(file, ' ') + 1;
    return file;
}

/* After a library was unloaded, the same code came again, or another build of the same file. */
static bool shows_reloading(const struct noted_module *first, const struct noted_module *second) {
    return first->unloads != second->unloads && first->words && second->words &&
           strcmp(file_of(first), file_of(second)) == 0 &&
           (strcmp(first->words, second->words) == 0 ||
            strncmp(first->words, second->words, strcspn(first->words, " ") + 1) != 0);
}

/* The early start holds a library open, so opening it anew would give its old code and state. */
static void leave_reloaded_libraries(struct notes *notes) {
    struct noted_module *end = notes->modules + notes->module_count;
    for (struct noted_module *second = notes->modules; second < end; second++)
        for (const struct noted_module *first = notes->modules; first < second; first++) {
            const char *file = shows_reloading(first, second) ? file_of(first) : NULL;
            for (struct noted_module *each = notes->modules; file && each < end; each++)
                if (each->words && strcmp(file_of(each), file) == 0)
                    each->words = NULL;
        }
}

/* Code that is loaded twice is handed over only the first time. */
static void add_modules(struct recipes *recipes, const struct notes *notes) {
    for (size_t i = 0; i < notes->module_count; i++) {
        const struct noted_module *module = &notes->modules[i];
        bool is_new = module->words != NULL;
        for (size_t j = 0; is_new && j < i; j++)
            is_new =
                !notes->modules[j].words || strcmp(notes->modules[j].words, module->words) != 0;
        if (!is_new)
            continue;
        text_append(&recipes->text, "module %s\n", module->words);
        recipes->modules++;
        size_t count = module->kernel_count <= KERNELS_OF_MODULE_MAX ? module->kernel_count : 0;
        for (size_t j = 0; j < count; j++)
            text_append(&recipes->text, "kernel %s\n", module->kernels[j]);
        recipes->kernels += count;
    }
}

static void add_recipe(struct recipes *recipes, const struct notes *own, const struct notes *all,
                       size_t count) {
    for (const struct notes *other = all; other < own; other++)
        if (is_alike(own, other))
            return;
    if (!own->process || !may_do(recipes, own, STAGE_DRIVER, all, count))
        return;
    recipes->processes++;
    if (!may_do(recipes, own, STAGE_CONTEXT, all, count))
        return;
    recipes->contexts++;
    if (may_do(recipes, own, STAGE_CODE, all, count))
        add_modules(recipes, own);
}

struct recipes recipes_draw(const char *folder, struct needed_files *files) {
    struct dirent **entries = NULL;
    int found = scandir(folder, &entries, NULL, versionsort);
    size_t count = found < 0 ? 0 : (size_t)found;
    struct notes *all = xcalloc(count + 1, sizeof *all);
    for (size_t i = 0; i < count; i++) {
        char *path = concat(folder, "/", entries[i]->d_name, NULL);
        all[i] = read_notes(path);
        leave_reloaded_libraries(&all[i]);
        free(path);
        free(entries[i]);
    }
    free(entries);
    struct recipes recipes = {xstrdup("")};
    for (size_t i = 0; i < count; i++) {
        add_recipe(&recipes, &all[i], all, count);
        for (size_t left = all[i].file_count; left; left--)
            page_cache_add_file(files, all[i].files[left - 1]);
    }
    for (size_t i = 0; i < count; i++)
        free_notes(&all[i]);
    free(all);
    return recipes;
}

void recipes_free(struct recipes *recipes) {
    free(recipes->text);
    free(recipes->hindrance);
}
