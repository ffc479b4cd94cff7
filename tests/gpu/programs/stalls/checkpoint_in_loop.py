"""Training stops at regular intervals, with the GPU idle.

Thread: https://github.com/huggingface/transformers/issues/23419
True cause: the step waits while torch.save copies the weights to the host and writes the file.
Fix: copy them to pinned buffers and write on another thread. The argument `fix` does so.
Expect: passes 1, 15, 30 and 45 slow; with `fix`, the last three shrink to the copy of 256 MiB.
"""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import torch

FIX = "fix" in sys.argv[1:]


def main():
    model = torch.nn.Sequential(*(torch.nn.Linear(4096, 4096, device="cuda") for _ in range(4)))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batch = torch.randn(4096, 4096, device="cuda")
    state = model.state_dict()
    staged = {name: tensor.cpu().pin_memory() for name, tensor in state.items()} if FIX else {}
    passes, writing = [], None
    with tempfile.TemporaryDirectory(prefix="case-save-") as folder, ThreadPoolExecutor(1) as pool:
        for number in range(1, 51):
            torch.cuda.synchronize()
            start = time.perf_counter()
            optimizer.zero_grad()
            model(batch).square().mean().backward()
            optimizer.step()
            if number % 15 == 0 and FIX:
                if writing:
                    writing.result()
                for name, tensor in state.items():
                    staged[name].copy_(tensor)
                writing = pool.submit(torch.save, staged, f"{folder}/step{number}.pt")
            elif number % 15 == 0:
                torch.save(state, f"{folder}/step{number}.pt")
            torch.cuda.synchronize()
            passes.append(round((time.perf_counter() - start) * 1e3, 3))
    print(f"passes_ms={passes}")


if __name__ == "__main__":
    main()
