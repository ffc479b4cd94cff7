"""A plain training loop, which prints its loss every tenth step and ends on a short batch.

Expect: 45 passes.
"""

import time

import torch
from torch import nn

BATCH, STEPS, WIDTH, CLASSES = 512, 45, 1024, 10


def main():
    inputs = torch.randn(BATCH * (STEPS - 1) + 7, WIDTH)
    labels = torch.randint(CLASSES, (len(inputs),))
    model = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, CLASSES)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    passes = []
    for number, (x, y) in enumerate(zip(inputs.split(BATCH), labels.split(BATCH)), 1):
        start = time.perf_counter()
        x, y = x.cuda(), y.cuda()
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
        if number % 10 == 0:
            print(f"loss {loss.item():.3f}")
        passes.append(round((time.perf_counter() - start) * 1e3, 3))
    print(f"passes_ms={passes}")


if __name__ == "__main__":
    main()
