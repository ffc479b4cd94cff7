#!/usr/bin/env python3
"""Time a launch of an empty OpenCL kernel, bare and under accspy, on the first platform.

"profiled" is the bare program with profiling and an event for each launch, whose times it never
reads: the least that device times can cost.
"""

from __future__ import annotations

import argparse
import json
import random
import statistics
import subprocess
import tempfile
from pathlib import Path

from timed_runs import ROOT, run_timed

LAUNCHES = 100_000


def measure(mode: str, program: Path, build: Path) -> float:
    command = [str(program), str(LAUNCHES)]
    if mode in ("bare", "profiled"):
        command += [mode] * (mode == "profiled")
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return float(json.loads(output)["launch_ns"])
    with tempfile.TemporaryDirectory() as scratch:
        run = run_timed(command, build, Path(scratch) / "t.sqlite", ACCSPY_GPU=mode)
        expected = (LAUNCHES, LAUNCHES if mode == "full" else 0)
        if run.rows("select launches, timed_launches from kernels") != [expected]:
            raise SystemExit(f"the trace with ACCSPY_GPU={mode} lacks launches")
    return float(json.loads(run.output)["launch_ns"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--program", type=Path, help="launch_loop_cl, if it is not in the build")
    parser.add_argument("--runs", type=int, default=9)
    options = parser.parse_args()
    program = options.program or options.build / "tests/opencl/launch_loop_cl"
    times: dict[str, list[float]] = {"bare": [], "profiled": [], "off": [], "full": []}
    for _ in range(options.runs):
        for mode in random.sample(list(times), len(times)):
            times[mode].append(measure(mode, program, options.build) / 1e3)
    print("| mode | launch, us (range) | added, us |\n|---|--:|--:|")
    for mode, found in times.items():
        median = statistics.median(found)
        added = median - statistics.median(times["bare"])
        print(f"| {mode} | {median:.2f} ({min(found):.2f} to {max(found):.2f}) | {added:.2f} |")


if __name__ == "__main__":
    main()
