/* This library's few lines on stderr. They bypass stdio, which is the program's. */
#pragma once

#include <stdbool.h>

extern bool say_debugs;

void say_debug(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For a run that has left the recorded one where that can't be undone: says what the program did
 * and the ways out, and ends the process. */
_Noreturn void say_and_stop(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Replaces control characters, so that a text stays one line and is safe for a terminal. */
void say_make_plain(char *text);
