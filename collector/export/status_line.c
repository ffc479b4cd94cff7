#include "collector/export/status_line.h"

#include "collector/base/memory.h"

#include <stdbool.h>
#include <unistd.h>

static int shown_columns;

/* A job in the background would write over what the user is typing. */
static bool is_watched(void) {
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return isatty(STDERR_FILENO) && (foreground < 0 || foreground == getpgrp());
}

void status_line_show(const char *format, ...) {
    if (!is_watched())
        return;
    va_list arguments;
    va_start(arguments, format);
    char *text = string_vformat(format, arguments);
    va_end(arguments);
    char *line = concat("accspy: ", text, NULL);
    shown_columns = fprintf(stderr, "\r%-*s", shown_columns, line) - 1;
    free(line);
    free(text);
}

void status_line_clear(void) {
    if (shown_columns > 0)
        fprintf(stderr, "\r%*s\r", shown_columns, "");
    shown_columns = 0;
}
