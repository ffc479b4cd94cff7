/* Reading parts of files into the page cache, beside the program that will need them. Their list is
 * a line for each file, and then one for each part of it:
 *
 *   file BYTES PATH
 *   part OFFSET BYTES */
#pragma once

/* Starts a process that does so and ends. It is no child of ours, and holds none of our files. */
void read_ahead_start(const char *list_path);
