/* Why the driver's cache of compiled code did not help. */
#pragma once

#include "collector/base/db.h"

/* Looks at the cache folder, and notes the facts jit_cache and jit_cache_path. Only for the
 * collector that the program started, as that has its environment. */
void jit_cache_inspect(struct db *db, int64_t process, int pid, int64_t started_unix_ns);
