"""A server stalls on some new batch sizes, but not on others.

Thread: https://github.com/triton-lang/triton/issues/10872
True cause: a stride, the row count rounded up to 32, is a tl.constexpr: each new value compiles.
Fix: pass the stride as an ordinary argument. The argument `fix` does so.
Expect: passes 1, 9, 17 and 25 slow; with `fix`, only pass 1.
"""

import os
import sys
import tempfile
import time

import torch
import triton
import triton.language as tl

FIX = "fix" in sys.argv[1:]


@triton.jit
def rank(scores, ranked, stride):
    row, experts = tl.program_id(0), tl.arange(0, 128)
    tl.store(ranked + experts * stride + row, tl.sort(tl.load(scores + row * 128 + experts)))


@triton.jit
def rank_with_constant(scores, ranked, stride: tl.constexpr):
    rank(scores, ranked, stride)


def main():
    kernel = rank if FIX else rank_with_constant
    scores, ranked = torch.randn(256, 128, device="cuda"), torch.empty(128 * 256, device="cuda")
    passes = []
    for rows in range(100, 228, 4):
        torch.cuda.synchronize()
        start = time.perf_counter()
        kernel[(rows,)](scores, ranked, triton.cdiv(rows, 32) * 32)
        torch.cuda.synchronize()
        passes.append(round((time.perf_counter() - start) * 1e3, 3))
    print(f"passes_ms={passes}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="case-triton-") as cache:
        os.environ["TRITON_CACHE_DIR"] = cache
        main()
