#!/usr/bin/env python3
"""Say how much of the first pass's excess has a cause, for six programs with empty caches.

Needs a GPU, PyTorch, JAX, Triton and CuPy. Exits with 1 unless each is from 95 to 105%.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

from timed_runs import ROOT, run_timed

WORKLOADS = ("conv", "transformer", "jax", "triton", "cupy", "openacc")
CACHES = ("CUDA_CACHE_PATH", "TRITON_CACHE_DIR", "CUPY_CACHE_DIR")
EXPLAINED = "cold_costs where cause != 'unexplained'"


def judge(options: argparse.Namespace, workload: str) -> bool:
    command = [sys.executable, str(ROOT / "examples/frameworks.py"), workload]
    if workload == "openacc":
        command = [str(options.programs / "transpose_acc")]
    with tempfile.TemporaryDirectory() as scratch:
        trace = (options.traces or Path(scratch)).resolve() / f"{workload}.sqlite"
        trace.parent.mkdir(parents=True, exist_ok=True)
        caches = {name: f"{scratch}/{name}" for name in CACHES}
        run = run_timed(command, options.build, trace, **caches)
        trace.with_suffix(".txt").write_text(run.output)
        excess_ms = run.excess_ms()
        share = run.covered_ms(EXPLAINED) / excess_ms
        without = run.covered_ms(f"{EXPLAINED} and cause != 'host_work'") / excess_ms
        loop = run.rows("select first_ns / 1e6, passes from loops") or [(0, 0)]
    good = 0.95 <= share <= 1.05
    print(f"| {workload} | {excess_ms:.0f} | {share:.1%} | {without:.1%} | {loop[0][0]:.0f} | "
          f"{loop[0][1]} of {len(run.passes_ms)} | {'ok' if good else 'MISSED'} |", flush=True)
    return good


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", nargs="*", help=f"only these, of {', '.join(WORKLOADS)}")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--programs", type=Path, default=ROOT / "build/gpu",
                        help="where tests/gpu/Makefile put transpose_acc")
    parser.add_argument("--traces", type=Path, help="a folder in which to keep the traces")
    options = parser.parse_args()
    print("| program | excess, ms | has a cause | without `host_work` | first pass found, ms"
          " | passes found | |")
    print("|---|--:|--:|--:|--:|--:|---|")
    verdicts = [judge(options, workload) for workload in options.workload or WORKLOADS]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
