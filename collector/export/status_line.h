/* One line on a terminal's stderr that says how far an export is. Elsewhere it prints nothing. */
#pragma once

void status_line_show(const char *format, ...) __attribute__((format(printf, 1, 2)));
void status_line_clear(void);
