"""Runs the code in BEFORE, so that a later run can depart from the tuned one, and then computes."""

import os
import time

import torch


def compute():
    torch.manual_seed(0)
    values = torch.randn(512, 512, device="cuda")
    for _ in range(6):
        values = (values @ values).softmax(0).cumsum(1)
        total = values.sum().item()
    print("total", total.hex(), flush=True)


def in_child():
    if (child := os.fork()) == 0:
        compute()
        os._exit(0)
    print("child", os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def choose(devices):
    os.environ["CUDA_VISIBLE_DEVICES"] = devices


exec(os.environ.get("BEFORE", ""))
time.sleep(1.5)
compute()
