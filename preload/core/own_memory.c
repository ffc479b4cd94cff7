#include "preload/core/own_memory.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAGE_SHIFT = 12, KERNEL_SIGNAL_SET_BYTES = 8, NO_SUCH_ACTION = -1 };

/* The kernel reads the set before it refuses the action, so the error says whether it could. Unlike
 * process_vm_readv, this is a call that no sandbox forbids. */
static bool is_readable(struct own_memory *memory, uint64_t page) {
    enum { SLOTS = sizeof memory->readable_pages / sizeof *memory->readable_pages };
    if (page == 0)
        return false;
    if (memory->readable_pages[page % SLOTS] == page)
        return true;
    syscall(SYS_rt_sigprocmask, NO_SUCH_ACTION, page << PAGE_SHIFT, NULL, KERNEL_SIGNAL_SET_BYTES);
    if (errno != EINVAL)
        return false;
    memory->readable_pages[page % SLOTS] = page;
    return true;
}

/* With no memcpy, which a sanitizer would check against its own idea of what may be read. */
static bool read_own(struct memory_reader *reader, uint64_t address, void *to, size_t bytes) {
    if (address + bytes < address)
        return false;
    for (uint64_t page = address >> PAGE_SHIFT; page << PAGE_SHIFT < address + bytes; page++)
        if (!is_readable((struct own_memory *)reader, page))
            return false;
    const volatile unsigned char *from = (const unsigned char *)(uintptr_t)address;
    for (size_t i = 0; i < bytes; i++)
        ((unsigned char *)to)[i] = from[i];
    return true;
}

struct own_memory own_memory_open(void) {
    return (struct own_memory){.reader.read = read_own};
}

bool own_memory_holds(uint64_t address, uint64_t word) {
    struct own_memory memory = own_memory_open();
    uint64_t held;
    return read_own(&memory.reader, address, &held, sizeof held) && held == word;
}
