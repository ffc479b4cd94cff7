"""Two images of other sizes, for which cuDNN makes plans without timing any.

Expect: passes 1, 15 and 28 slow.
"""

import time

import torch
import torchvision

SIZES = {15: (232, 240), 28: (200, 216)}


def main():
    model = torchvision.models.resnet50().cuda().half().eval()
    images = [torch.ones(1, 3, *SIZES.get(number, (224, 224))).half() for number in range(1, 41)]
    passes = []
    for image in images:
        start = time.perf_counter()
        with torch.no_grad():
            model(image.cuda()).argmax(1).cpu()
        passes.append(round((time.perf_counter() - start) * 1e3, 3))
    print(f"passes_ms={passes}")


if __name__ == "__main__":
    main()
