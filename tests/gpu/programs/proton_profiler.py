import json
import tempfile
from pathlib import Path

import torch
import triton.profiler as proton


def count(node):
    return node["metrics"].get("count", 0) + sum(map(count, node["children"]))


x = torch.ones(1 << 16, device="cuda")
x.mul_(2)
torch.cuda.synchronize()
with tempfile.TemporaryDirectory() as folder:
    proton.start(f"{folder}/profile")
    for _ in range(11):
        x.add_(1)
    torch.cuda.synchronize()
    proton.finalize()
    print("result:", count(json.loads(Path(f"{folder}/profile.hatchet").read_text())[0]))
