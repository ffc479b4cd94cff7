#include "preload/early/say.h"

#include "common/ticks.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { EXIT_DEPARTED = 2 };

bool say_debugs;

void say_make_plain(char *text) {
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == '\x7f')
            *text = '?';
}

static void print(const char *lead, const char *moment, const char *format, va_list arguments,
                  const char *ending) {
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        return;
    say_make_plain(text);
    dprintf(STDERR_FILENO, "accspy: %s %d%s: %s%s\n", lead, (int)getpid(), moment, text, ending);
    free(text);
}

void say_debug(const char *format, ...) {
    if (!say_debugs)
        return;
    int saved_errno = errno;
    va_list arguments;
    va_start(arguments, format);
    static _Atomic int64_t first_ns;
    int64_t now_ns = clock_read_ns(CLOCK_MONOTONIC);
    first_ns = first_ns ? first_ns : now_ns;
    char moment[32];
    snprintf(moment, sizeof moment, " at %lld ms", (long long)(now_ns - first_ns) / 1000000);
    print("early", moment, format, arguments, "");
    va_end(arguments);
    errno = saved_errno;
}

void say_and_stop(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print(
        "stopping process", "", format, arguments,
        ". The tuned run didn't do that. Run accspy tune again, or give accspy run --skip early.");
    va_end(arguments);
    _exit(EXIT_DEPARTED);
}
