/* nolocks COMMAND...: runs it where every file lock fails, as on Lustre mounted without them. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define JUMP_IF(test, value, then, otherwise)                                                      \
    BPF_JUMP(BPF_JMP | (test) | BPF_K, value, then, otherwise)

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
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    if (count > 1 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0)
        execvp(arguments[1], arguments + 1);
    return 99;
}
