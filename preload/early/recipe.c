#include "preload/early/recipe.h"

#include "preload/early/settings.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct recipe recipe;

static const char **next_kernel; /* each module's follow those of the one before */

static char *read_text(const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    struct stat status;
    char *text = fstat(fd, &status) == 0 ? calloc(1, (size_t)status.st_size + 1) : NULL;
    if (text && read(fd, text, (size_t)status.st_size) != status.st_size) {
        free(text);
        text = NULL;
    }
    close(fd);
    return text;
}

static const char *next_word(char **rest) {
    return *rest ? strsep(rest, " ") : "";
}

static bool read_awaited(char *rest) {
    const char *name = next_word(&rest);
    enum stage stage = STAGE_DRIVER;
    while (stage < STAGE_COUNT && strcmp(name, stage_name(stage)) != 0)
        stage++;
    unsigned count = (unsigned)strtoul(next_word(&rest), NULL, 10);
    recipe.awaited[recipe.awaited_count++] = (struct awaited){stage, count, rest};
    return stage < STAGE_COUNT && rest;
}

static bool read_module(char *rest) {
    struct module *module = &recipe.modules[recipe.module_count++];
    snprintf(module->place.object, sizeof module->place.object, "%s", next_word(&rest));
    module->place.offset = strtoull(next_word(&rest), NULL, 16);
    module->options = next_word(&rest);
    module->kernels = next_kernel;
    return rest != NULL;
}

static bool read_line(const char *kind, char *rest) {
    if (strcmp(kind, "await") == 0)
        return read_awaited(rest);
    if (strcmp(kind, "module") == 0)
        return read_module(rest);
    if (strcmp(kind, "kernel") == 0 && recipe.module_count) {
        recipe.modules[recipe.module_count - 1].kernel_count++;
        *next_kernel++ = rest;
    } else if (strcmp(kind, "device") == 0) {
        recipe.device = rest;
        recipe.ordinal = (CUdevice)strtol(rest, NULL, 10);
    } else if (strcmp(kind, "driver") == 0) {
        recipe.driver = rest;
    } else {
        return false;
    }
    return true;
}

static bool read_lines(char *lines) {
    size_t count = 1;
    for (const char *at = lines; *at; at++)
        count += *at == '\n';
    recipe.awaited = calloc(count, sizeof *recipe.awaited);
    recipe.modules = calloc(count, sizeof *recipe.modules);
    next_kernel = calloc(count, sizeof *next_kernel);
    bool ok = recipe.awaited && recipe.modules && next_kernel;
    for (char *line; ok && (line = strsep(&lines, "\n")) && *line;) {
        const char *kind = next_word(&line);
        if (strcmp(kind, "process") == 0)
            break;
        ok = line && read_line(kind, line);
    }
    return ok && recipe.driver;
}

bool recipe_read(const char *path, const char *identity) {
    static char *text; /* which the recipe points into */
    char *rest = text = read_text(path);
    for (char *line; (line = strsep(&rest, "\n")) && rest;)
        if (strcmp(next_word(&line), "process") == 0 && line && strcmp(line, identity) == 0)
            return read_lines(rest);
    free(text);
    text = NULL;
    return false;
}

bool recipe_allows(enum stage stage) {
    for (size_t i = 0; i < recipe.awaited_count; i++) {
        const struct awaited *each = &recipe.awaited[i];
        if (each->stage == stage && settings_count_changes(each->name) < each->count)
            return false;
    }
    return true;
}
