"""A small change of a matrix's layout is as slow at every call as at the first.

Thread: https://github.com/NVIDIA/cuml/issues/1517 (8 s for 50 calls there)
True cause: the cuda.jit kernel is a closure made anew in each call, so Numba compiles it each time.
Fix: make the kernel once and keep it. The argument `fix` does so.
Expect: every pass slow, pass 1 most; with `fix`, only pass 1.
"""

import functools
import os
import sys
import tempfile
import time

CACHE = tempfile.TemporaryDirectory(prefix="case-numba-")
os.environ["CUDA_CACHE_PATH"] = CACHE.name

import numpy as np  # noqa: E402

np.row_stack = np.vstack  # which numba-cuda 0.30 needs, and NumPy 2.5 lacks
from numba import cuda  # noqa: E402

FIX = "fix" in sys.argv[1:]


def make_transpose(rows, columns):
    @cuda.jit
    def transpose(source, target):
        column, row = cuda.grid(2)
        if row < rows and column < columns:
            target[column, row] = source[row, column]

    return transpose


def main():
    kernel_for = functools.cache(make_transpose) if FIX else make_transpose
    source = cuda.to_device(np.ones((1024, 512), dtype=np.float32))
    target = cuda.device_array((512, 1024), dtype=np.float32)
    passes = []
    for _ in range(20):
        cuda.synchronize()
        start = time.perf_counter()
        kernel_for(1024, 512)[(32, 64), (16, 16)](source, target)
        cuda.synchronize()
        passes.append(round((time.perf_counter() - start) * 1e3, 3))
    print(f"passes_ms={passes}")


if __name__ == "__main__":
    main()
