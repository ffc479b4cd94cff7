"""The first matrix inverse takes far longer than the ones after it.

Thread: https://github.com/pytorch/pytorch/issues/3585 (290 ms against 6 ms there)
  (a like case: https://github.com/pytorch/pytorch/issues/24008)
True cause: the solver library, today cuSOLVER, is loaded and set up at its first use. The report
  times bare calls; here the inverse comes every tenth step, so the cost falls after warm-up.
Fix: invert one matrix at start-up. The argument `fix` does so.
Expect: passes 1 and 10 slow, but not 20, 30 and 40, which do the work of 10; with `fix`, only 1.
"""

import sys
import time

import torch

FIX = "fix" in sys.argv[1:]


def main():
    samples = torch.randn(8192, 256, device="cuda")
    covariance = torch.eye(256, device="cuda")
    whitening = torch.eye(256, device="cuda")
    if FIX:
        torch.linalg.inv(covariance)
    passes = []
    for number in range(1, 41):
        torch.cuda.synchronize()
        start = time.perf_counter()
        features = torch.tanh(samples @ whitening)
        covariance = 0.9 * covariance + (0.1 / len(features)) * (features.T @ features)
        if number % 10 == 0:
            whitening.copy_(torch.linalg.inv(covariance))
        torch.cuda.synchronize()
        passes.append(round((time.perf_counter() - start) * 1e3, 3))
    print(f"passes_ms={passes}")


if __name__ == "__main__":
    main()
