/* A library that links to the driver, for a program that doesn't to open with RTLD_LOCAL. */
#include "tests/e2e/programs/common.h"

__attribute__((constructor)) static void on_load(void) {
    start();
    launch(1, NULL);
}
