"""Times the training steps of a small network that uses cuDNN and cuBLAS."""

import os
import sys
import time

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"  # for results that repeat exactly

import torch
from torch import nn


def main() -> None:
    steps = int(sys.argv[1]) if len(sys.argv) > 1 else 5
    torch.manual_seed(0)
    torch.use_deterministic_algorithms(True)
    model = nn.Sequential(
        nn.Conv2d(3, 32, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(32, 32, 3, padding=1),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(32 * 32 * 32, 256),
        nn.GELU(),
        nn.Linear(256, 10),
    ).cuda()
    optimiser = torch.optim.SGD(model.parameters(), lr=0.01)
    images, targets = torch.randn(64, 3, 32, 32), torch.randn(64, 10)

    losses = []
    for step in range(1, steps + 1):
        start = time.perf_counter()
        optimiser.zero_grad()
        loss = nn.functional.mse_loss(model(images.cuda()), targets.cuda())
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
        print(f"pass {step}: {(time.perf_counter() - start) * 1e3:.1f} ms")
    print("result:", losses[-1])


if __name__ == "__main__":
    main()
