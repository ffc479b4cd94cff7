/* Built twice, and linked to two copies of CUPTI. */
#include <cupti_activity.h>

int enable(void) {
    volatile int result = cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY); /* no tail call */
    return result;
}
