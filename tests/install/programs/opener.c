/* opener NAME...: opens each library once recording has begun, and prints what dlopen did. */
#include "tests/e2e/programs/common.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>

int main(int count, char **arguments) {
    start();
    launch(1, NULL);
    for (int i = 1; i < count; i++) {
        errno = EDOM;
        struct link_map *library = dlopen(arguments[i], RTLD_NOW);
        int error = errno;
        const char *message = dlerror();
        printf("%s, %d, %s\n", library ? library->l_name : "none", error, message ? message : "");
        launch(1, NULL);
    }
    return 0;
}
