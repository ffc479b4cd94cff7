"""A launch of an empty OpenCL kernel, bare and under accspy, on the first platform."""

from __future__ import annotations

import json
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from .table import environment, heading, row

LAUNCHES = 100_000
MODES = ("off", "sampled", "full")

# The least that a sample can cost, and the least that every device time can.
FLOORS = {
    "profiling": "bare, with profiling on in its queue",
    "profiled": "the same, with an event for every launch",
}


def launch_us(way: str, program: Path, build: Path) -> float:
    """`way` is "plain", one of FLOORS, or one of MODES."""
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "t.sqlite"
        shim = {"LD_PRELOAD": build / "libaccspy.so", "ACCSPY_OUTPUT": trace, "ACCSPY_GPU": way}
        output = subprocess.check_output(
            [program, str(LAUNCHES), "plain" if way in MODES else way],
            env=environment(ACCSPY_QUIET=1, **(shim if way in MODES else {})),
        )
        if way in MODES:
            with closing(sqlite3.connect(trace)) as db:
                kept, timed = db.execute("select count(*), count(gpu_ns) from launches").fetchone()
            if kept != LAUNCHES or timed < {"off": 0, "sampled": 1, "full": LAUNCHES}[way]:
                sys.exit(f"the trace with ACCSPY_GPU={way} lacks launches or device times")
    return float(json.loads(output)["launch_ns"]) / 1e3


def run(build: Path, programs: Path | None, rounds: int) -> None:
    program = (programs or build / "tests/opencl") / "launch_loop_cl"
    if not program.exists() or subprocess.run([program, "1000"], capture_output=True).returncode:
        print(f"\nOpenCL's table is skipped: {program} is absent, or finds no device.")
        return
    names = {"plain": "bare", **FLOORS, **{mode: f"`{mode}`" for mode in MODES}}
    times: dict[str, list[float]] = {way: [] for way in names}
    for _ in range(rounds * 3):
        for way in random.sample(list(times), len(times)):
            times[way].append(launch_us(way, program, build))
    heading("an OpenCL launch")
    bare = statistics.median(times["plain"])
    added = {way: statistics.median(found) - bare for way, found in times.items()}
    for way, name in names.items():
        row(name, times[way], None, " us", "" if way == "plain" else f"adds {added[way]:.2f} us")
    what = "what `sampled` adds, against `full`"
    if min(added["sampled"], added["full"]) > 0:
        row(what, [added["sampled"] / added["full"]], 0.25)
    else:
        print(f"| {what} | lost in the noise | at most 0.25 | unknown |")
