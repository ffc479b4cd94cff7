"""What accspy itself costs, with the stand-in driver. None of it is a GPU's figure."""

from __future__ import annotations

import json
import os
import re
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

from .table import environment, heading, loss_row, row

MILLION = 1_000_000
GROUP_BY = "select kernel, count(*), avg(gpu_ns) from launches group by kernel"


def peak_mib(pid: int | str) -> float:
    """The kernel's own peak misses pages that were given back, so this is also asked for often."""
    with suppress(OSError):
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
        return int(peak[1]) / 1024 if peak else 0
    return 0


def find_collector(trace: Path) -> str:
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if path.read_bytes().endswith(f"collect\0{trace}\0".encode()):
                return path.parent.name
    return ""


def start(
    build: Path, trace: Path, mode: str, program: str, *counts: int
) -> subprocess.Popen[bytes]:
    """Starts a program of tests/bench on the stand-in driver, bare if `mode` is empty."""
    settings = {"LD_PRELOAD": build / "libaccspy.so", "ACCSPY_GPU": mode, "ACCSPY_OUTPUT": trace}
    libraries = [str(build / "tests/standin"), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    trace.unlink(missing_ok=True)
    return subprocess.Popen(
        [build / "tests/standin" / program, *map(str, counts)],
        env=environment(
            LD_LIBRARY_PATH=":".join(libraries), ACCSPY_QUIET=1, **(settings if mode else {})
        ),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )


def loop(
    build: Path, trace: Path, mode: str, *counts: int, watch: bool = False
) -> dict[str, float]:
    """Runs standin_loop, and adds what its trace and collector show."""
    process = start(build, trace, mode, "standin_loop", *counts)
    collector, peak, own_peak = "", 0.0, 0.0
    while watch and process.poll() is None:
        collector = collector or find_collector(trace)
        peak, own_peak = max(peak, peak_mib(collector)), max(own_peak, peak_mib(process.pid))
        time.sleep(0.01)
    output, _ = process.communicate()
    if process.returncode:
        sys.exit(f"standin_loop exited with {process.returncode}")
    result: dict[str, float] = json.loads(output)
    result.update(collector_mib=peak, exit_s=time.monotonic() - result["end_s"])
    result["peak_mib"] = own_peak
    if mode:
        column = "gpu_ns" if mode == "full" else "host_ns"
        with closing(sqlite3.connect(trace)) as db:
            kept = db.execute(f"select count({column}) from launches").fetchone()[0]
        result["lost"] = counts[0] * counts[1] - kept
    return result


def seconds(*command: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def launch_rows(build: Path, trace: Path, rounds: int) -> None:
    for threads in (1, 2, 8):
        added, pairs = [], []
        for _ in range(rounds):
            bare, off = (loop(build, trace, m, threads, 1_600_000 // threads) for m in ("", "off"))
            if off["lost"]:
                sys.exit(f"{off['lost']} launches were lost, so their cost means nothing")
            added.append(off["launch_ns"] - bare["launch_ns"])
            pairs.append(bare["clock_pair_ns"])
        row(
            f"added to a warm launch, `off`, {threads} thread{'s' * (threads > 1)},"
            " against two `clock_gettime` calls",
            [a / b for a, b in zip(added, pairs)],
            1.25,
            note=f"{statistics.median(added):.0f} ns",
        )


def long_run_rows(build: Path, trace: Path, rounds: int) -> None:
    bare = loop(build, trace, "", 1, MILLION, watch=True)["peak_mib"]
    bursts = [loop(build, trace, "full", 1, MILLION, watch=True) for _ in range(rounds)]
    speed = 1 / statistics.median(run["seconds"] for run in bursts)
    row(
        "lost from a burst of a million",
        [max(run["lost"] for run in bursts)],
        0,
        note=f"at {speed:.1f} million a second",
    )
    short, long = (loop(build, trace, "full", 1, n * MILLION, MILLION, watch=True) for n in (1, 10))
    loss_row(
        "lost from 10 million at a million a second",
        long["lost"],
        10 * MILLION / long["seconds"],
        MILLION,
        f"finished {long['exit_s']:.2f} s after the last",
    )
    for name, runs in {"the burst": bursts, "1 million": [short], "10 million": [long]}.items():
        row(f"the shim's memory, {name}", [run["peak_mib"] - bare for run in runs], 32, " MiB")
        row(f"the collector's memory, {name}", [run["collector_mib"] for run in runs], 128, " MiB")

    command = build / "accspy"
    whole = seconds(command, "query", trace, GROUP_BY)
    for name, arguments in {
        "`report`": ("report", str(trace)),
        "`select * from kernels`": ("query", str(trace), "select * from kernels"),
    }.items():
        times = [seconds(command, *arguments) for _ in range(rounds)]
        row(
            f"{name} on {10 - long['lost'] / MILLION:.3g} million launches, against a GROUP BY",
            [t / whole for t in times],
            0.2,
            note=f"{statistics.median(times) * 1000:.0f} ms",
        )


def idle_row(build: Path, rounds: int) -> None:
    command = [
        build / name
        for name in ("tests/standin/start_up", "tests/standin/libempty.so", "libaccspy.so")
    ]
    runs = [
        list(map(float, subprocess.check_output(command, env=environment()).split()))
        for _ in range(rounds)
    ]
    row(
        "start-up of `true`, against an empty library",
        [b / a for a, b in runs],
        1.1,
        note=f"{statistics.median(b - a for a, b in runs):.0f} us more",
    )


def run(build: Path, rounds: int) -> None:
    if not (build / "tests/standin/standin_loop").exists():
        print("\nThe stand-in's table is skipped: build with -Dtests=enabled.")
        return
    heading("with the stand-in driver")
    idle_row(build, rounds * 3)  # first, while no large trace is being written back
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder).resolve() / "t.sqlite"
        launch_rows(build, trace, rounds)
        long_run_rows(build, trace, rounds)
