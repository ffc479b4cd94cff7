#include "preload/core/identity.h"

#include "preload/core/session.h"

#include <errno.h>
#include <fcntl.h>

static void record_command(void) {
    char command[PATH_MAX];
    int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, command, sizeof command - 1);
    if (fd >= 0)
        close(fd);
    for (ssize_t i = 0; i < length - 1; i++)
        if (!command[i])
            command[i] = ' ';
    command[length > 0 ? length : 0] = '\0';
    spool_fact("command=%s", length > 0 ? command : program_invocation_name);
}

static long long nanoseconds(struct timeval time) {
    return time.tv_sec * 1000000000LL + time.tv_usec * 1000LL;
}

void identity_record(const struct rusage *before) {
    spool_fact("cpu_ns_before_first_call=%lld",
               nanoseconds(before->ru_utime) + nanoseconds(before->ru_stime));
    spool_fact("disk_bytes_before_first_call=%lld", before->ru_inblock * 512LL);
    struct output_fields fields = config_output_fields();
    spool_fact("host=%s", fields.host);
    if (fields.rank >= 0)
        spool_fact("rank=%ld", fields.rank);
    spool_fact("stacks=%s", config.stacks == STACKS_ALL    ? "all"
                            : config.stacks == STACKS_COLD ? "cold"
                                                           : "off");
    record_command();
}
