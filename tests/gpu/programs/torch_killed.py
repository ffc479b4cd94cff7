import os
import signal
import time

import torch

x = torch.ones(1024, device="cuda")
for _ in range(100):
    x.add_(1)
time.sleep(1)
for _ in range(50):
    x.add_(1)
os.kill(os.getpid(), signal.SIGKILL)
