#pragma once

#include <sys/resource.h>

/* Records who this process is, and what the thread used `before` its first accelerator call. */
void identity_record(const struct rusage *before);
