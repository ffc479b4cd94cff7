"""Resizing an image with CuPy stalls for each new size of the result.

Thread: https://github.com/cupy/cupy/issues/8385
True cause: ndimage.zoom writes the result's shape into its kernel's source, so NVRTC compiles
  a kernel for each shape.
Fix: the report asks for a change in CuPy. A caller can use map_coordinates, whose kernel serves
  all shapes. The argument `fix` does so.
Expect: passes 1, 9, 17 and 25 slow; with `fix`, only pass 1.
"""

import os
import sys
import tempfile
import time

CACHE = tempfile.TemporaryDirectory(prefix="case-cupy-")
os.environ["CUPY_CACHE_DIR"] = os.path.join(CACHE.name, "cupy")
os.environ["CUDA_CACHE_PATH"] = os.path.join(CACHE.name, "cuda")

import cupy as cp  # noqa: E402  (it reads those variables)
import numpy as np  # noqa: E402
from cupyx.scipy import ndimage  # noqa: E402

FIX = "fix" in sys.argv[1:]
SIZES = [448] * 8 + [320] * 8 + [416] * 8 + [352] * 8


def main():
    image = cp.asarray(np.ones((512, 512), dtype=np.float32))
    grids = {n: cp.asarray(np.indices((n, n), np.float32) * (511 / (n - 1))) for n in set(SIZES)}
    device = cp.cuda.Device()
    passes = []
    for size in SIZES:
        device.synchronize()
        start = time.perf_counter()
        if FIX:
            ndimage.map_coordinates(image, grids[size], order=1, mode="nearest")
        else:
            ndimage.zoom(image, size / 512, order=1, mode="nearest")
        device.synchronize()
        passes.append(round((time.perf_counter() - start) * 1e3, 3))
    print(f"passes_ms={passes}")


if __name__ == "__main__":
    with CACHE:
        main()
