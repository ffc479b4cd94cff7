import torch
import triton
import triton.language as tl


@triton.jit
def add_kernel(x, y, out, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < count
    tl.store(out + at, tl.load(x + at, mask=inside) + tl.load(y + at, mask=inside), mask=inside)


x = torch.arange(1 << 16, device="cuda")
out = torch.empty_like(x)
for _ in range(7):
    add_kernel[(64,)](x, x, out, x.numel(), BLOCK=1024)
print("result:", out.sum().item())
