/* Running a command with some system calls refused. */
#pragma once

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define JUMP_IF(test, value, then, otherwise)                                                      \
    BPF_JUMP(BPF_JMP | (test) | BPF_K, value, then, otherwise)

static inline int run_filtered(struct sock_filter *filter, unsigned short length, int count,
                               char **arguments) {
    struct sock_fprog program = {length, filter};
    if (count > 1 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0)
        execvp(arguments[1], arguments + 1);
    return 99;
}
