"""For torchrun. The ranks share one GPU, which NCCL refuses, so they talk through Gloo."""

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
x = torch.ones(1024, device="cuda")
for _ in range(10 + dist.get_rank()):
    x.add_(1)
dist.all_reduce(x)
if dist.get_rank() == 0:
    print("result:", x[0].item())
dist.destroy_process_group()
