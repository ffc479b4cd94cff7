/* dlsym and dlopen answer for whoever called them, going by the return address: it decides what
 * RTLD_NEXT means, and whose RUNPATH is searched. So a call that isn't ours to answer has to jump
 * to the real function, which C can't promise.
 *
 * Each stub passes its two arguments and the place of its return address to a C function, which
 * returns a struct lookup_answer. */
#include "preload/core/assembly.inc"

#if defined(__x86_64__)

.macro body intercept
        endbr64
        mov %rsp, %rdx
        sub $24, %rsp
        .cfi_adjust_cfa_offset 24
        mov %rdi, (%rsp)
        mov %rsi, 8(%rsp)
        call \intercept /* result in rax, forward_to in rdx */
        mov (%rsp), %rdi
        mov 8(%rsp), %rsi
        add $24, %rsp
        .cfi_adjust_cfa_offset -24
        test %rdx, %rdx
        jz 1f
        jmp *%rdx
1:      ret
.endm

#else

.macro body intercept
        enter_function
        stp x29, x30, [sp, #-32]!
        .cfi_def_cfa_offset 32
        .cfi_offset x29, -32
        .cfi_offset x30, -24
        mov x29, sp
        stp x0, x1, [sp, #16]
        add x2, sp, #8
        bl \intercept /* result in x0, forward_to in x1 */
        mov x16, x1 /* only a jump through x16 or x17 may land on a guarded function's entry */
        ldp x29, x30, [sp]
        .cfi_restore x29
        .cfi_restore x30
        str xzr, [sp, #8] /* a stale copy would pass for a load that is under way */
        cbz x16, 1f
        ldp x0, x1, [sp, #16]
1:      add sp, sp, #32
        .cfi_def_cfa_offset 0
        leave_function
        cbz x16, 2f
        br x16
2:      ret
.endm

#endif

.macro stub name, intercept
        .globl \name
        .type \name, %function
        .p2align 4
\name:
        .cfi_startproc
        body \intercept
        .cfi_endproc
        .size \name, . - \name
.endm
