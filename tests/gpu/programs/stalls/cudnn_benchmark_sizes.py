"""A convolutional network is slow on every image size that it has not met before.

Thread: https://github.com/pytorch/pytorch/issues/2759
  (also https://github.com/ofsoundof/IMDN/issues/2)
True cause: with cudnn.benchmark on, each convolution times its algorithms again for a new shape.
Fix: turn cudnn.benchmark off. The argument `fix` does so.
Expect: passes 1, 9, 17 and 25 slow; with `fix`, the last three shrink to the building of plans.
"""

import sys
import time

import torch
from torchvision.models import resnet18

FIX = "fix" in sys.argv[1:]
SIZES = [(576, 576)] * 8 + [(416, 544)] * 8 + [(512, 448)] * 8 + [(480, 480)] * 8


def main():
    torch.backends.cudnn.benchmark = not FIX
    model = resnet18().cuda().eval().requires_grad_(False)
    images = {size: torch.randn(1, 3, *size, device="cuda") for size in SIZES}
    passes = []
    for size in SIZES:
        torch.cuda.synchronize()
        start = time.perf_counter()
        model(images[size])
        torch.cuda.synchronize()
        passes.append(round((time.perf_counter() - start) * 1e3, 3))
    print(f"passes_ms={passes}")


if __name__ == "__main__":
    main()
