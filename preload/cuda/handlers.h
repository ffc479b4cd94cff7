/* Everything that the statements in calls.txt may use. */
#pragma once

#include "preload/cuda/allocations.h"
#include "preload/cuda/contexts.h"
#include "preload/cuda/copies.h"
#include "preload/cuda/cupti.h"
#include "preload/cuda/functions.h"
#include "preload/cuda/graphs.h"
#include "preload/cuda/init.h"
#include "preload/cuda/launches.h"
#include "preload/cuda/local_memory.h"
#include "preload/cuda/modules.h"
#include "preload/cuda/proc_address.h"
#include "preload/cuda/recent.h"
#include "preload/cuda/timers.h"
#include "preload/host/compilers.h"

#include <cupti.h>
