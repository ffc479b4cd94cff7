/* How the processors differ: in their first glibc, and in what they do with a return address. */
#pragma once

#include <stdint.h>

#ifdef __aarch64__
#define MACHINE_OLDEST_GLIBC "GLIBC_2.17"

/* A call leaves it in a register, which the function saves wherever it likes in its own frame. */
enum { MACHINE_PUSHES_RETURN_ADDRESS = 0 };

/* libunwind 1.6 finds no frame beyond one whose return address is signed. libgcc's does. */
enum { MACHINE_SUITS_LIBUNWIND = 0 };

/* Takes off the signature that pointer authentication gives a saved address. The instruction is
 * xpaclri, which does nothing on a processor that signs nothing. */
static inline uint64_t machine_plain_address(uint64_t address) {
    register uint64_t link __asm__("x30") = address;
    __asm__("hint #7" : "+r"(link));
    return link;
}
#else
#define MACHINE_OLDEST_GLIBC "GLIBC_2.2.5"

enum { MACHINE_PUSHES_RETURN_ADDRESS = 1, MACHINE_SUITS_LIBUNWIND = 1 };

static inline uint64_t machine_plain_address(uint64_t address) {
    return address;
}
#endif
