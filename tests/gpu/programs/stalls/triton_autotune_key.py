"""Training on packed sequences has a very slow step now and then, as the token count moves.

Thread: https://github.com/fla-org/flash-linear-attention/issues/1147
True cause: the token count in blocks of 1024 is an autotune key and an unused tl.constexpr, so
  each new value compiles and times every configuration again.
Fix: keep that count out of the key and the constants. The argument `fix` always passes 0 for it.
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


@triton.autotune([triton.Config({}, num_warps=warps) for warps in (2, 4, 8)], key=["BLOCKS"])
@triton.jit
def mix_with_previous(source, target, BLOCKS: tl.constexpr):
    token = tl.program_id(0)
    offsets = token * 1024 + tl.arange(0, 1024)
    previous = tl.load(source + offsets - 1024, mask=offsets >= 1024, other=0.0)
    tl.store(target + offsets, 0.75 * tl.load(source + offsets) + 0.25 * previous)


def main():
    source = torch.randn(12288, 1024, device="cuda")
    target = torch.empty_like(source)
    passes = []
    for tokens in range(8192 + 128, 12288 + 128, 128):
        blocks = 0 if FIX else triton.cdiv(tokens, 1024)
        torch.cuda.synchronize()
        start = time.perf_counter()
        mix_with_previous[(tokens,)](source, target, BLOCKS=blocks)
        torch.cuda.synchronize()
        passes.append(round((time.perf_counter() - start) * 1e3, 3))
    print(f"passes_ms={passes}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="case-triton-") as cache:
        os.environ["TRITON_CACHE_DIR"] = cache
        main()
