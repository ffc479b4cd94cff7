/* Everything that the statements in calls.txt may use. */
#pragma once

#include "preload/opencl/copies.h"
#include "preload/opencl/events.h"
#include "preload/opencl/programs.h"
#include "preload/opencl/queues.h"
