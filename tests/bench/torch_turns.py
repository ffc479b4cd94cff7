"""usage: torch_turns.py ORDERS ANSWERS [profiled]. As launch_turns, with a training step."""

import json
import os
import sys
import time

import torch


def microseconds(work, times=1):
    start = time.perf_counter()
    for _ in range(times):
        work()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1e6 / times


def step():
    optimiser.zero_grad()
    model(data).pow(2).mean().backward()
    optimiser.step()


torch.set_num_threads(1)
torch.autograd.set_multithreading_enabled(False)
model = torch.nn.Sequential(*(torch.nn.TransformerEncoderLayer(256, 4, 512) for _ in range(2)))
optimiser = torch.optim.SGD(model.parameters(), lr=1e-3)
activities = torch.profiler.ProfilerActivity
profiler = torch.profiler.profile(activities=[activities.CPU, activities.CUDA])

with open(sys.argv[1]) as orders, open(sys.argv[2], "w", buffering=1) as answers:
    print("{}", file=answers)
    orders.readline()
    model.cuda()
    data = torch.randn(32, 8, 256).cuda()
    if sys.argv[3:]:
        profiler.start()
    first = microseconds(step)
    microseconds(step, 100)
    print(json.dumps({"first": first}), file=answers)
    for processor in orders:
        os.sched_setaffinity(0, {int(processor)})
        print(json.dumps({"warm": microseconds(step, 5)}), file=answers)
