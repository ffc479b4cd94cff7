/* Stretches of host time that are no call of ours, and within which calls are still traced. */
#pragma once

#include "schema/records.h"

/* `key` pairs it with its end, among those of its kind that are open. */
void interval_begin(enum interval_kind kind, uint64_t key, uint64_t start_ticks, const char *text);

/* The same for cold work that starts now, with a stack. Taking that is recorded as our own work. */
void interval_begin_cold(enum interval_kind kind, uint64_t key, const char *text);

void interval_end(enum interval_kind kind, uint64_t key, uint8_t flags);
