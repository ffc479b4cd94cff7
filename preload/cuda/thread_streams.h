/* The default streams that a thread has to itself, one in each context. They end with the thread,
 * so they are kept in its own storage, and a program may make any number of threads. */
#pragma once

#include "preload/cuda/call.h"

/* The calling thread's stream in a context that has an id. The stream's id is 0 if the thread has
 * no room for one more. */
struct cuda_stream cuda_thread_stream(struct cuda_call *call, struct cuda_context context);
