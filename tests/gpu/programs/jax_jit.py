import os

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax
import jax.numpy as jnp

step = jax.jit(lambda x: (x * 3 + 1) % 1001)
x = jnp.arange(1 << 16)
for _ in range(7):
    x = step(x)
print("result:", jax.default_backend(), int(x.sum()))
