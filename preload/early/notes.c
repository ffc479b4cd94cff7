#include "preload/early/notes.h"

#include "common/hash.h"
#include "preload/core/plain_walk.h"
#include "preload/early/aside.h"
#include "preload/early/images.h"
#include "preload/early/say.h"
#include "preload/early/settings.h"
#include "preload/early/steps.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { KERNELS_REMEMBERED = 4096, CODE_LINES_MAX = 20000 };

static char *path;
static _Atomic bool has_begun[STAGE_COUNT];
static _Atomic int code_lines;

/* The file is opened for each line, as the program may close any descriptor. Notes with a gap
 * could make an unsafe start look safe. So they end at a failure, and what allows a stage comes
 * after what it has to await. */
__attribute__((format(printf, 1, 2))) static void add_line(const char *format, ...) {
    static _Atomic bool has_failed;
    if (!path || has_failed)
        return;
    va_list arguments;
    va_start(arguments, format);
    char *line;
    int length = vasprintf(&line, format, arguments);
    va_end(arguments);
    int fd = length < 0 ? -1 : open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd >= 0) {
        say_make_plain(line);
        line[length] = '\n';
    }
    if (fd < 0 || write(fd, line, (size_t)length + 1) != length + 1)
        has_failed = true;
    if (fd >= 0)
        close(fd);
    if (length >= 0)
        free(line);
}

/* The lowest address comes first, which is roughly the last to be mapped. */
static void add_files(void) {
    FILE *maps = path ? fopen("/proc/self/maps", "re") : NULL;
    char *line = NULL;
    size_t room = 0;
    uint64_t last = 0;
    while (maps && getline(&line, &room, maps) > 0) {
        line[strcspn(line, "\n")] = '\0';
        const char *file = strchr(line, '/');
        if (file && hash_text(file) != last)
            add_line("file %s", file);
        last = file ? hash_text(file) : last;
    }
    free(line);
    if (maps)
        fclose(maps);
}

static void add_files_at_exit(void) {
    struct aside aside = aside_begin();
    if (has_begun[STAGE_DRIVER])
        add_files();
    aside_end(aside);
}

void notes_open(const char *folder, const char *identity) {
    char *pattern;
    if (asprintf(&pattern, "%s/%d-XXXXXX", folder, (int)getpid()) < 0)
        return;
    int fd = mkostemp(pattern, O_CLOEXEC);
    if (fd < 0) {
        free(pattern);
        return;
    }
    close(fd);
    path = pattern;
    add_line("process %s", identity);
    (void)atexit(add_files_at_exit);
}

void notes_forget(void) {
    path = NULL;
}

void notes_forbid(enum stage stage, const char *reason) {
    if (path && !atomic_exchange(&has_begun[stage], true))
        add_line("unsafe %s %s", stage_name(stage), reason);
}

bool notes_begin_stage(enum stage stage) {
    if (!path || has_begun[stage])
        return false;
    if (!plain_walk_is_safe(__builtin_frame_address(0)))
        notes_forbid(stage, "it calls CUDA from a coroutine, which may be loading a library");
    else if (steps_caller_is_loading())
        notes_forbid(stage, "it calls CUDA while it loads a library");
    if (atomic_exchange(&has_begun[stage], true))
        return false;
    settings_read_for(stage);
    return true;
}

static void add_awaited(enum stage stage, const char *name, unsigned count) {
    add_line("await %s %u %s", stage_name(stage), count, name);
}

void notes_end_stage(enum stage stage, CUresult result, CUdevice device) {
    settings_stop_reading();
    if (!settings_each_change(stage, add_awaited))
        add_line("unsafe %s it sets too many variables to follow", stage_name(stage));
    if (stage == STAGE_CODE) {
        add_files();
        return;
    }
    char *found = result != CUDA_SUCCESS  ? NULL
                  : stage == STAGE_DRIVER ? driver_open()
                                          : driver_describe_device(device);
    if (found)
        add_line("%s %s", stage == STAGE_DRIVER ? "driver" : "device", found);
    free(found);
}

void notes_add_module(CUlibrary library, const void *image, struct options options) {
    if (!path || code_lines++ >= CODE_LINES_MAX)
        return;
    struct image_place place;
    const char *file;
    char word[OPTIONS_WORD_BYTES];
    bool is_fixed = image_locate(image, &place, &file);
    if (is_fixed && options_spell(options, word)) {
        add_line("unloads %llu", image_count_objects().unloads);
        add_line("module %p %s %zx %s %s", (void *)library, place.object, (size_t)place.offset,
                 word, file);
        return;
    }
    add_line("other %p", (void *)library);
    if (is_fixed)
        say_debug("a module of %s is left to the program, as its %u + %u options can't be given "
                  "again after %s",
                  file, options.jit_count, options.library_count, word);
}

/* Some programs look a kernel up before every launch. */
void notes_add_kernel(CUlibrary library, CUkernel kernel, const char *name) {
    static _Atomic uint64_t seen[KERNELS_REMEMBERED];
    if (!path)
        return;
    uint64_t key = hash_number((uintptr_t)kernel + hash_text(name));
    if (atomic_exchange(&seen[key % KERNELS_REMEMBERED], key) != key &&
        code_lines++ < CODE_LINES_MAX) {
        struct aside aside = aside_begin();
        add_line("kernel %p %s", (void *)library, name);
        aside_end(aside);
    }
}
