"""Times the passes of one small workload: conv, transformer, jax, triton or cupy."""

import os
import sys
import time
from collections.abc import Callable

Step = Callable[[], object]


def train(model: "object", shape: tuple[int, ...]) -> Step:
    import torch

    assert isinstance(model, torch.nn.Module)
    network = model.cuda()
    optimiser = torch.optim.SGD(network.parameters(), lr=0.01)
    batch = torch.randn(shape, device="cuda")
    torch.cuda.synchronize()

    def step() -> object:
        optimiser.zero_grad()
        loss = network(batch).square().mean()
        loss.backward()
        optimiser.step()
        return loss.item()

    return step


def conv() -> Step:
    from torch import nn

    layers = [nn.Conv2d(3, 64, 3), nn.BatchNorm2d(64), nn.ReLU(), nn.Conv2d(64, 64, 3)]
    return train(nn.Sequential(*layers, nn.Flatten(), nn.Linear(64 * 28 * 28, 10)), (64, 3, 32, 32))


def transformer() -> Step:
    from torch import nn

    layer = nn.TransformerEncoderLayer(256, 8, 1024, batch_first=True)
    return train(nn.TransformerEncoder(layer, 4), (16, 128, 256))


def jax() -> Step:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    function = jax.jit(lambda x: jax.nn.softmax(jax.numpy.tanh(x @ x)).sum())
    matrix = jax.numpy.ones((1024, 1024)).block_until_ready()
    return lambda: function(matrix).block_until_ready()


def triton() -> Step:
    import torch
    from triton_kernel import add

    vector = torch.ones(1 << 20, device="cuda")
    torch.cuda.synchronize()

    def step() -> None:
        add[(1024,)](vector, BLOCK=1024)
        torch.cuda.synchronize()

    return step


def cupy() -> Step:
    import cupy

    wave = cupy.ElementwiseKernel("float32 x", "float32 y", "y = sinf(x) * x", "wave")
    vector = cupy.zeros(1 << 20, dtype=cupy.float32)
    cupy.cuda.Device().synchronize()

    def step() -> None:
        wave(vector, vector)
        cupy.cuda.Device().synchronize()

    return step


def main() -> None:
    workloads = {make.__name__: make for make in (conv, transformer, jax, triton, cupy)}
    if len(sys.argv) != 2 or sys.argv[1] not in workloads:
        sys.exit(f"usage: frameworks.py {'|'.join(workloads)}")
    step = workloads[sys.argv[1]]()
    for number in range(1, 11):
        began, start = time.time(), time.perf_counter()
        step()
        took = time.perf_counter() - start
        print(f"pass {number}: {took * 1e3:.3f} ms, from {began * 1e3:.3f}")


if __name__ == "__main__":
    main()
