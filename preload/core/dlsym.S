/* dlsym answers RTLD_NEXT and RTLD_DEFAULT for whoever called it, going by the return address. So
 * a lookup that isn't ours has to jump to the real one, which C can't promise. */

        .text
        .globl dlsym
        .type dlsym, %function
        .p2align 4
dlsym:
        .cfi_startproc
#if defined(__x86_64__)
        endbr64
        mov (%rsp), %rdx
        sub $24, %rsp
        .cfi_adjust_cfa_offset 24
        mov %rdi, (%rsp)
        mov %rsi, 8(%rsp)
        call lookup_intercept /* result in rax, forward_to in rdx */
        mov (%rsp), %rdi
        mov 8(%rsp), %rsi
        add $24, %rsp
        .cfi_adjust_cfa_offset -24
        test %rdx, %rdx
        jz 1f
        jmp *%rdx
1:      ret
#else
#error "the dlsym stub is written for x86-64 only"
#endif
        .cfi_endproc
        .size dlsym, . - dlsym

        .section .note.GNU-stack, "", %progbits
