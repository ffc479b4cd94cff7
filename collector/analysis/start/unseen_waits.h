/* A thread that polls an event, or waits for a callback, waits for the device in no call. If
 * another thread made calls meanwhile, it may have waited for that one instead. */
#pragma once

#include "collector/analysis/start/mark_list.h"

/* Adds them to the member's marks, which must have its calls, in order. */
void unseen_waits_add(struct catalog *catalog, const struct member *member, int64_t first_pass_ns,
                      int64_t until_ns);

/* Whether the thread waited for the device in no call, at some time within a span. */
bool unseen_waits_overlap(const struct marks *marks, int64_t tid, struct span span);
