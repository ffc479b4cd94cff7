/* Calls the driver from its constructor, and so under the loader's lock, once the program's other
 * thread has had time to make the first call and to need that lock. */
#include <cuda.h>
#include <unistd.h>

extern _Atomic int plugin_is_loading;

__attribute__((constructor)) static void on_load(void) {
    plugin_is_loading = 1;
    usleep(100000);
    for (int i = 0; i < 200; i++)
        cuCtxSynchronize();
}
