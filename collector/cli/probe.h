#pragma once

/* The exit statuses of `accspy probe`. */
enum { PROBE_RAN = 0, PROBE_NO_DRIVER = 10, PROBE_CALL_FAILED = 11 };

/* The names of the OpenCL platforms, to free, or NULL if there are none. */
char *probe_opencl_platforms(void);
