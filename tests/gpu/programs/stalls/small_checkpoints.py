"""Batches of varying length, and a checkpoint of many small tensors that no call follows.

Expect: passes 1, 300 and 600 slow, the last two in torch.save.
"""

import random
import tempfile
import time

import torch


def main():
    model = torch.nn.Sequential(torch.nn.Linear(512, 512), torch.nn.ReLU()).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    state = [torch.randn(1 << 19, device="cuda") for _ in range(150)]
    choose, passes = random.Random(0), []
    with tempfile.TemporaryDirectory(prefix="case-save-") as folder:
        for number in range(1, 651):
            start = time.perf_counter()
            batch = torch.ones(choose.randrange(100, 128), 512).cuda()
            optimizer.zero_grad()
            loss = model(batch).square().mean()
            loss.backward()
            optimizer.step()
            loss.item()
            if number % 300 == 0:
                torch.save(state, f"{folder}/step{number}.pt")
            passes.append(round((time.perf_counter() - start) * 1e3, 3))
    print(f"passes_ms={passes}")


if __name__ == "__main__":
    main()
