"""A step that cuDNN or Triton tunes when it first runs."""

import sys

import torch
import triton
import triton.language as tl


@triton.autotune([triton.Config({"BLOCK": size}) for size in (256, 1024)], key=[])
@triton.jit
def double(x, out, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at) * 2)


torch.backends.cudnn.benchmark = True
conv = torch.nn.Conv2d(64, 64, 3).cuda()
x = torch.ones(64, 64, 64, 64, device="cuda")
out = torch.empty_like(x)
torch.cuda.synchronize()
for _ in range(10):
    if sys.argv[1] == "cudnn":
        conv(x)
    else:
        double[lambda meta: (x.numel() // meta["BLOCK"],)](x, out)
    torch.cuda.synchronize()
print("result: tuned")
