"""A warm model is slow again whenever a new thread calls it, though the input is the same.

Thread: https://github.com/pytorch/pytorch/pull/191744
  (the same symptom earlier: https://github.com/pytorch/pytorch/issues/27902)
True cause: PyTorch keeps cuDNN's convolution plans for each thread, so with cudnn.benchmark on,
  a new thread repeats the whole search.
Fix: serve every request from one lasting thread. The argument `fix` does so. (The pull request
  would share the plans inside PyTorch instead.)
Expect: passes 1, 9, 17 and 25 slow; with `fix`, only pass 1.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import torch
from torchvision.models import resnet18

FIX = "fix" in sys.argv[1:]


def serve(model, images):
    model(images)
    torch.cuda.synchronize()


def main():
    torch.backends.cudnn.benchmark = True
    model = resnet18().cuda().eval().requires_grad_(False)
    images = torch.randn(8, 3, 224, 224, device="cuda")
    passes = []
    torch.cuda.synchronize()
    for number in range(1, 33):
        start = time.perf_counter()
        if number in (9, 17, 25) and not FIX:
            with ThreadPoolExecutor(1) as new_thread:
                new_thread.submit(serve, model, images).result()
        else:
            serve(model, images)
        passes.append(round((time.perf_counter() - start) * 1e3, 3))
    print(f"passes_ms={passes}")


if __name__ == "__main__":
    main()
