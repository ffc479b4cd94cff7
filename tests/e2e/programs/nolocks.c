/* nolocks COMMAND...: runs it where every file lock fails, as on Lustre mounted without them. */
#include "tests/e2e/programs/filtered.h"

#include <fcntl.h>

int main(int count, char **arguments) {
    struct sock_filter filter[] = {
        LOAD(nr),
        JUMP_IF(BPF_JEQ, SYS_flock, 4, 0),
        JUMP_IF(BPF_JEQ, SYS_fcntl, 0, 4),
        LOAD(args[1]),
        JUMP_IF(BPF_JGE, F_GETLK, 0, 2),
        JUMP_IF(BPF_JGT, F_SETLKW, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOLCK),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    return run_filtered(filter, sizeof filter / sizeof *filter, count, arguments);
}
