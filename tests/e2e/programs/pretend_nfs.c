/* A preloaded library under which the workspace, and nothing else, seems to be on NFS. */
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

int statfs(const char *path, struct statfs *status) {
    int result = (int)syscall(SYS_statfs, path, status);
    status->f_type = strstr(path, "/work") ? 0x6969 : 0xef53;
    return result;
}

int statfs64(const char *path, struct statfs64 *status) {
    return statfs(path, (struct statfs *)status);
}
