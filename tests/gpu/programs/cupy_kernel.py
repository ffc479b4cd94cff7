import cupy

triple = cupy.RawKernel(
    'extern "C" __global__ void triple(int *x) { x[blockIdx.x * 256 + threadIdx.x] *= 3; }',
    "triple",
)
x = cupy.arange(1024, dtype=cupy.int32)
for _ in range(7):
    triple((4,), (256,), (x,))

# PyTorch links to CUPTI, and so has to work with the copy that is in the process by now.
import torch  # noqa: E402

print("result:", int(x.sum()), torch.ones(4, device="cuda").sum().item())
