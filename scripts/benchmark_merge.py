#!/usr/bin/env python3
"""Time `accspy merge` and `accspy report` on jobs of many ranks, each a copy of one trace."""

from __future__ import annotations

import argparse
import os
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from timed_runs import ROOT

RANKS_ON_A_HOST = 8


def make_job(trace: Path, folder: Path, ranks: int) -> None:
    folder.mkdir()
    draft = shutil.copyfile(trace, folder / "draft")
    with closing(sqlite3.connect(draft, isolation_level=None)) as db:
        db.execute("pragma synchronous = off")
        for rank in range(ranks):
            db.execute(
                "update t_process set rank = ?, pid = pid + 1, host = ?",
                (rank, f"node{rank // RANKS_ON_A_HOST}"),
            )
            shutil.copyfile(draft, folder / f"{rank}.sqlite")
    os.unlink(draft)


def measure(command: list[str | Path], runs: int) -> tuple[float, float]:
    """The median time in seconds, and the peak memory in MB.

    GNU time starts the command, as a child of ours would count this interpreter's memory too.
    """
    seconds, kilobytes = [], []
    for _ in range(runs):
        start = time.monotonic()
        done = subprocess.run(["time", "-f", "%M", *command], capture_output=True, text=True)
        seconds.append(time.monotonic() - start)
        if done.returncode != 0:
            sys.exit(done.stderr)
        kilobytes.append(int(done.stderr.split()[-1]))
    return statistics.median(seconds), max(kilobytes) * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", nargs="?", type=Path, default=ROOT / "examples/transpose.sqlite")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--ranks", type=int, nargs="+", default=[250, 500, 1000])
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if not shutil.which("time"):
        sys.exit("this needs GNU time, from the package time")
    accspy = options.build / "accspy"

    print("| traces | merge | for each | memory | merged size | report | report on the folder |")
    print("|---|---|---|---|---|---|---|")
    for ranks in options.ranks:
        with tempfile.TemporaryDirectory() as scratch:
            job, merged = Path(scratch) / "job", Path(scratch) / "merged.sqlite"
            make_job(options.trace, job, ranks)
            merge_s, peak_mb = measure(
                [accspy, "merge", "--force", "-o", merged, job], options.runs
            )
            report_s, _ = measure([accspy, "report", merged], options.runs)
            folder_s, _ = measure([accspy, "report", job], options.runs)
            print(
                f"| {ranks:,} | {merge_s:.1f} s | {merge_s / ranks * 1e3:.1f} ms | {peak_mb:.0f} MB"
                f" | {merged.stat().st_size / 1e6:.0f} MB | {report_s:.1f} s | {folder_s:.1f} s |",
                flush=True,
            )


if __name__ == "__main__":
    main()
