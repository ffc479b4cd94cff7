#!/usr/bin/env python3
"""Measure what a launch costs bare, under accspy, and under Nsight Systems. Needs a GPU."""

from __future__ import annotations

import argparse
import json
import os
import random
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NSYS = ["nsys", "profile", "-t", "cuda", "-s", "none", "--cpuctxsw=none", "-o", "peer"]


@dataclass
class Watcher:
    name: str
    prefix: list[str] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)
    runs: list[dict[str, float]] = field(default_factory=list)

    def values(self, key: str) -> list[float]:
        return [run[key] for run in self.runs]

    def median(self, key: str) -> float:
        return statistics.median(self.values(key))


def check_trace(path: Path, launches: float, timed: bool) -> None:
    """A figure means nothing if the work that it stands for was not done."""
    with closing(sqlite3.connect(path)) as db:
        counts = db.execute("select count(*), count(gpu_ns) from launches").fetchone()
    if counts != (launches, launches if timed else 0):
        sys.exit(
            f"of {launches} launches, the trace has {counts[0]}, {counts[1]} with device times"
        )


def measure(watcher: Watcher, program: Path) -> None:
    clean = {k: v for k, v in os.environ.items() if not k.startswith(("ACCSPY_", "LD_PRELOAD"))}
    with tempfile.TemporaryDirectory() as folder:
        process = subprocess.run(
            [*watcher.prefix, str(program)],
            cwd=folder,
            env={**clean, **watcher.settings},
            capture_output=True,
            text=True,
            check=False,
        )
        lines = [line for line in process.stdout.splitlines() if line.startswith("{")]
        if process.returncode or not lines:
            sys.exit(f"{watcher.name} failed:\n{process.stdout}{process.stderr}")
        run = json.loads(lines[0])
        if watcher.settings:
            (trace,) = Path(folder).glob("*.sqlite")
            check_trace(trace, run["launches"], watcher.settings["ACCSPY_GPU"] == "full")
    watcher.runs.append(run)


def print_table(watchers: list[Watcher]) -> None:
    print("| watcher | warm launch (range) | against bare | first launch | start-up |")
    print("|---|---|---|---|---|")
    for watcher in watchers:
        warm, each = watcher.median("warm_us"), watcher.values("warm_us")
        print(
            f"| {watcher.name} | {warm:.2f} us ({min(each):.2f} to {max(each):.2f})"
            f" | {warm / watchers[0].median('warm_us'):.2f}"
            f" | {watcher.median('first_us'):.0f} us"
            f" | {watcher.median('start_up_us') / 1000:.0f} ms |"
        )


def find_gpu() -> str:
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader", "-i", "0"]
    if shutil.which(query[0]):
        answer = subprocess.run(query, capture_output=True, text=True, check=False)
        if answer.returncode == 0:
            return answer.stdout.strip().replace(", ", ", driver ")
    sys.exit("The benchmark needs an NVIDIA GPU, and this machine has none.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="Meson build folder")
    parser.add_argument("--programs", type=Path, help="a folder that tests/gpu/Makefile has filled")
    parser.add_argument("--rounds", type=int, default=9, help="runs of each watcher (default 9)")
    options = parser.parse_args()
    shim = (options.build / "libaccspy.so").resolve()
    if options.rounds < 1 or not shim.exists():
        parser.error(f"it needs at least one round, and {shim}")

    gpu = find_gpu()
    program = (options.programs or options.build / "gpu").resolve() / "launch_loop"
    if not options.programs:
        make = ["make", "-s", "-C", str(ROOT / "tests/gpu"), f"OUT={program.parent}", str(program)]
        subprocess.run(make, check=True)

    watchers = [Watcher("none")]
    for mode in ("off", "full"):
        settings = {"LD_PRELOAD": str(shim), "ACCSPY_GPU": mode}
        watchers.append(Watcher(f"ACCSPY_GPU={mode}", settings=settings))
    if shutil.which("nsys"):
        watchers.append(Watcher("Nsight Systems", prefix=NSYS))
    else:
        print("nsys is not on the PATH, so Nsight Systems is left out.", file=sys.stderr)

    order = random.Random(0)  # a run's start-up depends on what ran just before it
    for _ in range(options.rounds):
        for watcher in order.sample(watchers, len(watchers)):
            measure(watcher, program)
    launches = watchers[0].runs[0]["launches"]
    print(f"{gpu}; medians of {options.rounds} runs of {launches:,} launches\n")
    print_table(watchers)


if __name__ == "__main__":
    main()
