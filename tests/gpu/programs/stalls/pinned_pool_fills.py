"""Not just the first step is slow but the first few, though all do the same work.

Thread: https://github.com/pytorch/pytorch/issues/181094
  (also https://github.com/pytorch/pytorch/issues/124456)
True cause: PyTorch's pool of pinned host memory starts empty. Each step calls cudaHostAlloc until
  the pool has as many blocks as are ever in use at once: four of 512 MiB here.
Fix: allocate and free those blocks at start-up. The argument `fix` does so.
Expect: passes 1 to 4 slow; with `fix`, only pass 1, and less so.
"""

import collections
import sys
import time

import torch

FIX = "fix" in sys.argv[1:]
SHAPE = (18432, 4096)
KEPT = 3


def main():
    hidden = torch.randn(SHAPE, device="cuda")
    if FIX:
        blocks = [torch.empty(SHAPE, pin_memory=True) for _ in range(KEPT + 1)]
        del blocks
    recent = collections.deque(maxlen=KEPT)
    passes = []
    for _ in range(30):
        torch.cuda.synchronize()
        start = time.perf_counter()
        recent.append(torch.empty(SHAPE, pin_memory=True).copy_(hidden.tanh_()))
        torch.cuda.synchronize()
        passes.append(round((time.perf_counter() - start) * 1e3, 3))
    print(f"passes_ms={passes}")


if __name__ == "__main__":
    main()
