/* dlsym and dlopen answer for whoever called them, going by the return address: it decides what
 * RTLD_NEXT means, and whose RUNPATH is searched. So a call that isn't ours to answer has to jump
 * to the real function, which C can't promise.
 *
 * Each stub passes its two arguments and the place of its return address to a C function, which
 * returns a struct lookup_answer. */

#if !defined(__x86_64__)
#error "the loader stubs are written for x86-64 only"
#endif

.macro stub name, intercept
        .globl \name
        .type \name, %function
        .p2align 4
\name:
        .cfi_startproc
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
        .cfi_endproc
        .size \name, . - \name
.endm

        .text
        stub dlsym, lookup_intercept
        stub dlopen, loads_intercept

        .section .note.GNU-stack, "", %progbits
