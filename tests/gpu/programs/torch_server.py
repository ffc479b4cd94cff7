"""Serves 6,000 requests. With "late", request 5,000 needs a kernel that the warm-up didn't."""

import sys

import torch

model = torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.ReLU()).cuda()
batch = torch.ones(8, 256, device="cuda")


def serve(rare):
    scores = model(batch)
    if rare:
        scores = scores.sort().values  # the rare path
    return scores.sum().item()


with torch.no_grad():
    with torch.cuda.nvtx.range("warm-up"):
        serve(False)
    for request in range(1, 6001):
        with torch.cuda.nvtx.range(f"request {request}"):
            serve(request == 5000 and "late" in sys.argv)
print("result: served")
