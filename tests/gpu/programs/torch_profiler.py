import torch

x = torch.ones(1 << 16, device="cuda")
for _ in range(3):
    x.mul_(2)
torch.cuda.synchronize()
with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
    for _ in range(11):
        x.add_(1)
    torch.cuda.synchronize()
on_device = [e for e in profile.events() if e.device_type == torch.autograd.DeviceType.CUDA]
print("result:", len(on_device), all(0 < e.device_time < 1000 for e in on_device))
