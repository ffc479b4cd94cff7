"""A compiled model that replays CUDA graphs, and meets a new batch size.

Inductor times its last layer with and without padding, in many more launches than the loop makes.
Expect: passes 1 and 30 slow. They run without a graph, and the pass after each records one.
"""

import os
import tempfile
import time

import torch
from torch import nn


def main():
    layers = nn.Linear(512, 2048), nn.ReLU(), nn.Linear(2048, 512), nn.Linear(512, 10)
    model = torch.compile(nn.Sequential(*layers).cuda(), mode="reduce-overhead", dynamic=False)
    passes = []
    for number in range(1, 61):
        batch = torch.randn(48 if 30 <= number <= 32 else 32, 512)
        start = time.perf_counter()
        with torch.no_grad():
            model(batch.cuda()).cpu()
        passes.append(round((time.perf_counter() - start) * 1e3, 3))
    print(f"passes_ms={passes}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="case-inductor-") as cache:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache
        main()
