/* A tiny CUDA program, which `doctor` runs under the shim. It opens the driver by name, so that
 * accspy needs none to start. Its exit status says how far it got. */
#include "collector/cli/probe.h"

#include "collector/cli/cli.h"

#include <dlfcn.h>

static const char kernel[] = ".version 6.0\n.target sm_50\n.address_size 64\n"
                             ".visible .entry accspy_probe() { ret; }\n";

static int run(int count, char **arguments) {
    (void)count, (void)arguments;
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver)
        return PROBE_NO_DRIVER;
    int (*init)(unsigned) = dlsym(driver, "cuInit");
    int (*retain)(void **, int) = dlsym(driver, "cuDevicePrimaryCtxRetain");
    int (*set_current)(void *) = dlsym(driver, "cuCtxSetCurrent");
    int (*load)(void **, const void *) = dlsym(driver, "cuModuleLoadData");
    int (*find)(void **, void *, const char *) = dlsym(driver, "cuModuleGetFunction");
    int (*launch)(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                  void *, void **, void **) = dlsym(driver, "cuLaunchKernel");
    int (*wait)(void) = dlsym(driver, "cuCtxSynchronize");
    if (!init || !retain || !set_current || !load || !find || !launch || !wait)
        return PROBE_NO_DRIVER;

    void *context;
    void *module;
    void *function;
    bool failed = init(0) || retain(&context, 0) || set_current(context) || load(&module, kernel) ||
                  find(&function, module, "accspy_probe") ||
                  launch(function, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL) || wait();
    return failed ? PROBE_CALL_FAILED : PROBE_RAN;
}

const struct command probe_command = {
    "probe",
    NULL,
    "usage: accspy probe\n\nLaunches an empty kernel. accspy doctor runs this.\n",
    run,
};
