import glob
import os
import tempfile

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax
import jax.numpy as jnp

step = jax.jit(lambda x: x * 3 + 1)
x = step(jnp.arange(1024)).block_until_ready()
with tempfile.TemporaryDirectory() as folder:
    with jax.profiler.trace(folder):
        for _ in range(11):
            x = step(x)
        x.block_until_ready()
    (path,) = glob.glob(f"{folder}/**/*.xplane.pb", recursive=True)
    planes = jax.profiler.ProfileData.from_file(path).planes
    events = [
        event
        for plane in planes
        for line in plane.lines
        for event in line.events
        if plane.name.startswith("/device:GPU") and line.name.startswith("Stream")
    ]
    print("result:", len(events), all(0 < event.duration_ns < 1e6 for event in events))
