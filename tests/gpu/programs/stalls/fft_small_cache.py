"""Twelve sizes of transform, and room for four plans, or with the argument `fix` for all.

Expect: all passes after the first slower than with `fix`, by the time of their plans.
"""

import sys
import time

import torch


def main():
    if "fix" not in sys.argv[1:]:
        torch.backends.cuda.cufft_plan_cache.max_size = 4
    signals = [
        torch.randn(64, length, device="cuda", dtype=torch.complex64)
        for length in range(1000, 1360, 30)
    ]
    passes = []
    for _ in range(20):
        start = time.perf_counter()
        for signal in signals:
            torch.fft.fft(signal).abs()
        torch.cuda.synchronize()
        passes.append(round((time.perf_counter() - start) * 1e3, 3))
    print(f"passes_ms={passes}")


if __name__ == "__main__":
    main()
