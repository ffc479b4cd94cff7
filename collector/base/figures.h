/* Numbers for people to read. */
#pragma once

#include <stdint.h>

struct figure {
    char text[32];
};

/* Three significant digits and a unit; "-" for UNKNOWN. */
struct figure figure_time(int64_t ns);
struct figure figure_bytes(int64_t bytes);
struct figure figure_rate(int64_t bytes, int64_t ns);

/* With thousands separated. */
struct figure figure_count(int64_t count);
