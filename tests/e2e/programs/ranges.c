/* NVTX ranges for a program that loads this, as its functions are only in headers. */
#include <nvtx3/nvToolsExt.h>

#pragma GCC visibility push(default)
int push(const char *name);
int pop(void);
#pragma GCC visibility pop

int push(const char *name) {
    return nvtxRangePushA(name);
}

int pop(void) {
    return nvtxRangePop();
}
