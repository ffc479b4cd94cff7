"""For torchrun. Both ranks have the driver compile one PTX kernel, and rank 1 many more.

The ranks share one GPU, which NCCL refuses, so they talk through Gloo. The JIT cache must be off.
"""

import ctypes
import itertools
import time

import torch
import torch.distributed as dist

EXTRA_SECONDS = 3
driver = ctypes.CDLL("libcuda.so.1")


def compile_kernel(steps):
    """Into the context that PyTorch has made current. Each step needs the one before."""
    body = "sin.approx.f32 %f, %f;\nfma.rn.f32 %f, %f, %f, %f;\n" * steps
    ptx = (
        ".version 7.0\n.target sm_75\n.address_size 64\n"
        ".visible .entry chain(.param .u64 out) {\n.reg .f32 %f;\n.reg .u64 %p;\n"
        f"ld.param.u64 %p, [out];\nld.f32 %f, [%p];\n{body}st.f32 [%p], %f;\nret;\n}}\n"
    )
    module, function = ctypes.c_void_p(), ctypes.c_void_p()
    result = driver.cuModuleLoadData(ctypes.byref(module), ptx.encode())
    assert result == 0, f"cuModuleLoadData gave {result}"
    assert driver.cuModuleGetFunction(ctypes.byref(function), module, b"chain") == 0


dist.init_process_group("gloo")
x = torch.ones(1024, device="cuda")
torch.cuda.synchronize()

compile_kernel(2000)
if dist.get_rank() == 1:
    until = time.monotonic() + EXTRA_SECONDS
    for steps in itertools.takewhile(lambda _: time.monotonic() < until, itertools.count(2001)):
        compile_kernel(steps)

for _ in range(10):
    x.add_(1)
    total = x.sum().cpu()
    dist.all_reduce(total)
if dist.get_rank() == 0:
    print("result:", total.item())
dist.destroy_process_group()
