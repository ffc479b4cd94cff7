#include "collector/cli/cli.h"

const struct command merge_command = {"merge", NULL, "", NULL};
