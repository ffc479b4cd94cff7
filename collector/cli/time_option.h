/* Times on the command line, such as 50ms or 2s, as nanoseconds. */
#pragma once

#include "collector/cli/cli.h"

/* UNKNOWN unless it is a number and a unit. */
int64_t time_option_parse(const char *text);

/* The same, but anything else is refused. */
int64_t time_option_require(const struct command *command, const char *option, const char *text);
