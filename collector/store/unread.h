/* Stacks are most of a trace's summary, and a report shows a few dozen. So MERGE_BRIEF leaves them
 * in their traces until they are needed. */
#pragma once

#include "collector/base/db.h"

/* Call this before reading a stack's frames or site. It does nothing if `db` has them already. */
void unread_fetch_stack(struct db *db, int64_t stack);
