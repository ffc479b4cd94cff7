/* Beginning in a process, and following it through forks. */
#pragma once

#include <stdbool.h>

/* Whether this process takes notes or has a recipe, or is a fork of one that did. */
bool process_is_followed(void);
