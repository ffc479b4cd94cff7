#include "collector/cli/cli.h"

const struct command export_command = {"export", NULL, "", NULL};
