#!/usr/bin/env python3
"""Say how much of the first pass's excess has a cause, for six programs with empty caches.

Needs a GPU, PyTorch, JAX, Triton and CuPy. Exits with 1 if a median is below 95%, a run is above
105%, or the passes that were found are not the program's.
"""

from __future__ import annotations

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from timed_runs import ROOT, run_timed

WORKLOADS = ("conv", "transformer", "jax", "triton", "cupy", "openacc")
CACHES = ("CUDA_CACHE_PATH", "TRITON_CACHE_DIR", "CUPY_CACHE_DIR")
EXPLAINED = "cold_costs where cause != 'unexplained'"


def run_once(options: argparse.Namespace, workload: str, traces: Path) -> list[float]:
    """The excess, its share with a cause, that without host_work, and the passes found."""
    command = [sys.executable, str(ROOT / "examples/frameworks.py"), workload]
    if workload == "openacc":
        command = [str(options.programs / "transpose_acc")]
    trace = traces / f"{workload}.sqlite"
    with tempfile.TemporaryDirectory() as scratch:
        caches = {name: f"{scratch}/{name}" for name in CACHES}
        run = run_timed(command, options.build, trace, **caches)
    trace.with_suffix(".txt").write_text(run.output)
    excess_ms = run.excess_ms()
    return [
        excess_ms,
        run.covered_ms(EXPLAINED) / excess_ms,
        run.covered_ms(f"{EXPLAINED} and cause != 'host_work'") / excess_ms,
        run.rows("select count(*) from iterations")[0][0] == len(run.passes_ms),
    ]


def judge(options: argparse.Namespace, workload: str, traces: Path) -> bool:
    excess, shares, without, found = zip(
        *(run_once(options, workload, traces) for _ in range(options.runs))
    )
    share = statistics.median(shares)
    good = share >= 0.95 and max(shares) <= 1.05 and all(found)
    print(
        f"| {workload} | {statistics.median(excess):.0f} | {share:.1%} | "
        f"{min(shares):.1%} to {max(shares):.1%} | {statistics.median(without):.0%} | "
        f"{'yes' if all(found) else 'no'} | {'ok' if good else 'MISSED'} |",
        flush=True,
    )
    return good


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", nargs="*", help=f"only these, of {', '.join(WORKLOADS)}")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument(
        "--programs",
        type=Path,
        default=ROOT / "build/gpu",
        help="where tests/gpu/Makefile put transpose_acc",
    )
    parser.add_argument("--traces", type=Path, help="a folder in which to keep the traces")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.workload) - set(WORKLOADS):
        parser.error(f"there is no {', '.join(unknown)}; there are {', '.join(WORKLOADS)}")
    print("| program | excess, ms | has a cause | range | without `host_work` | passes found | |")
    print("|---|--:|--:|--:|--:|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        traces = (options.traces or Path(scratch)).resolve()
        traces.mkdir(parents=True, exist_ok=True)
        verdicts = [judge(options, name, traces) for name in options.workload or WORKLOADS]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
