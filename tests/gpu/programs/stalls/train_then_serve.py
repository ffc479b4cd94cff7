"""Thirty steps that each gather the gradients of four batches, and then a loop of requests.

Expect: a garbage collection in step 19, and another in request 25. Only the steps are timed.
"""

import gc
import time

import torch
from torch import nn


def main():
    model = nn.Sequential(nn.Linear(512, 2048), nn.ReLU(), nn.Linear(2048, 10)).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    inputs, labels = torch.randn(256, 512), torch.randint(10, (256,))
    kept = [[number] for number in range(1_000_000)]
    gc.disable()
    passes = []
    for number in range(1, 31):
        start = time.perf_counter()
        for _ in range(4):
            loss = nn.functional.cross_entropy(model(inputs.cuda()), labels.cuda())
            loss.backward()
        if number == 19:
            gc.collect()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()
        passes.append(round((time.perf_counter() - start) * 1e3, 3))
    for number in range(1, 41):
        with torch.no_grad():
            answer = model(inputs[:8].cuda())
            if number == 25:
                gc.collect()
            answer.softmax(1).cpu()
    del kept
    print(f"passes_ms={passes}")


if __name__ == "__main__":
    main()
