"""A JAX matrix computation is fast only when its input has a shape that it had before.

Thread: https://github.com/jax-ml/jax/issues/15412
  (padding is advised in https://github.com/jax-ml/jax/issues/803)
True cause: jit traces the function, and XLA compiles it, again for each new shape.
Fix: pad the input to one size, on the host. The argument `fix` does so.
Expect: passes 1, 11 and 21 slow; with `fix`, only pass 1.
"""

import os
import sys
import tempfile
import time

CACHE = tempfile.TemporaryDirectory(prefix="case-jax-")
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["JAX_ENABLE_COMPILATION_CACHE"] = "false"
os.environ["CUDA_CACHE_PATH"] = CACHE.name

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402
import numpy as np  # noqa: E402

FIX = "fix" in sys.argv[1:]
ROWS = [960] * 10 + [904] + [960, 904] * 4 + [960] + [1000] + [904, 960, 1000] * 3


@jax.jit
def response(rows, weights):
    return jnp.tanh(rows @ weights).sum(axis=0)


def main():
    weights = jax.device_put(np.full((512, 512), 1 / 512, np.float32)).block_until_ready()
    inputs = {count: np.ones((count, 512), np.float32) for count in ROWS}
    passes = []
    for count in ROWS:
        start = time.perf_counter()
        rows = np.pad(inputs[count], ((0, 1024 - count), (0, 0))) if FIX else inputs[count]
        response(rows, weights).block_until_ready()
        passes.append(round((time.perf_counter() - start) * 1e3, 3))
    print(f"passes_ms={passes}")


if __name__ == "__main__":
    with CACHE:
        main()
