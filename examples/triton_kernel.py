"""The kernel for frameworks.py. Triton reads its source from a file of its own."""

import triton
import triton.language as tl


@triton.jit  # type: ignore[misc]
def add(vector, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    at = vector + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(at, tl.load(at) + 1)
