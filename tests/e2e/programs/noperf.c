/* noperf COMMAND...: runs it where perf_event_open is refused, as in most containers. */
#include "tests/e2e/programs/filtered.h"

int main(int count, char **arguments) {
    struct sock_filter filter[] = {
        LOAD(nr),
        JUMP_IF(BPF_JEQ, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    return run_filtered(filter, sizeof filter / sizeof *filter, count, arguments);
}
