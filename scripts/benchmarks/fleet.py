"""How accspy grows with kernels, traces, launches and threads: at full size, and at a tenth of it.

The kernels, launches and threads are on the stand-in driver, so none of it is a GPU's figure.
"""

from __future__ import annotations

import json
import re
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import closing
from pathlib import Path

from .standin import MILLION, find_collector, loop, peak_mib, seconds, start
from .table import heading, loss_row, row

RECORDED = Path(__file__).resolve().parents[2] / "tests/recorded.tar.xz"
RANKS_ON_A_HOST = 8


def require(trace: Path, sql: str, expected: int) -> None:
    with closing(sqlite3.connect(trace)) as db:
        found = db.execute(sql).fetchone()[0]
    if found != expected:
        sys.exit(f"`{sql}` gave {found} and not {expected}, so the figures would mean nothing")


def exit_seconds(build: Path, trace: Path, kernels: int) -> float:
    process = start(build, trace, "full", "standin_kernels", kernels)
    output, _ = process.communicate()
    if process.returncode:
        sys.exit(f"standin_kernels exited with {process.returncode}")
    held = time.monotonic() - float(json.loads(output)["end_s"])
    require(trace, "select count(*) from kernels where timed_launches = 3", kernels)
    return held


def writing_seconds(trace: Path) -> float:
    """SQLite's own time to write a finished trace's rows and indexes, in order."""
    with tempfile.TemporaryDirectory() as folder, closing(sqlite3.connect(trace)) as db:
        db.execute("pragma synchronous = off")
        began = time.perf_counter()
        db.execute("vacuum into ?", (f"{folder}/copy",))
        return time.perf_counter() - began


def kernel_rows(build: Path, folder: Path, rounds: int, kernels: int, is_full: bool) -> None:
    accspy, before, after = build / "accspy", folder / "before.sqlite", folder / "after.sqlite"
    most = 2 if is_full else None
    held = [exit_seconds(build, before, kernels) for _ in range(rounds)]
    row(f"{kernels:,} distinct kernels: the exit is held for", held, most, " s")
    row("only copying its rows", [writing_seconds(before) for _ in range(rounds)], None, " s")
    exit_seconds(build, after, kernels)
    times = [seconds(accspy, "analyse", before) for _ in range(rounds)]
    row("`analyse` of that trace", times, None, " s")
    times = [seconds(accspy, "compare", before, after) for _ in range(rounds)]
    row("`compare` of two such traces", times, most, " s")


def make_job(build: Path, folder: Path, ranks: int) -> None:
    """Each rank is a copy of a PyTorch step that was recorded on a GPU, in today's format."""
    folder.mkdir()
    draft = folder / "draft"
    with tarfile.open(RECORDED) as archive:
        recorded = archive.extractfile("conv.sqlite")
        assert recorded
        draft.write_bytes(recorded.read())
    seconds(build / "accspy", "analyse", draft)
    with closing(sqlite3.connect(draft, isolation_level=None)) as db:
        db.execute("pragma synchronous = off")
        for rank in range(ranks):
            db.execute(
                "update t_process set rank = ?, pid = pid + 1, host = ?",
                (rank, f"node{rank // RANKS_ON_A_HOST}"),
            )
            shutil.copyfile(draft, folder / f"{rank}.sqlite")
    draft.unlink()


def opening_seconds(job: Path) -> float:
    """SQLite's own time to open each trace once and read one row."""
    began = time.perf_counter()
    for trace in job.iterdir():
        with closing(sqlite3.connect(trace)) as db:
            db.execute("select pid from t_process").fetchall()
    return time.perf_counter() - began


def job_rows(build: Path, folder: Path, rounds: int, ranks: int, is_full: bool) -> None:
    accspy, job, merged = build / "accspy", folder / "job", folder / "merged.sqlite"
    make_job(build, job, ranks)
    times = [seconds(accspy, "report", job) for _ in range(rounds)]
    row(f"`report` on {ranks:,} traces", times, 3 if is_full else None, " s")
    row("only opening each of them", [opening_seconds(job) for _ in range(rounds)], None, " s")
    began, peak = time.perf_counter(), 0.0
    with subprocess.Popen([accspy, "merge", "-o", merged, job], stderr=subprocess.PIPE) as merge:
        while merge.poll() is None:
            peak = max(peak, peak_mib(merge.pid))
            time.sleep(0.01)
    elapsed = time.perf_counter() - began
    require(merged, "select count(*) from processes", ranks)
    note = f"{peak:.0f} MiB of memory, and a file of {merged.stat().st_size / 1e6:,.0f} MB"
    row("`merge` of them", [elapsed], None, " s", note)


def rate_row(build: Path, folder: Path, duration_s: int) -> None:
    run = loop(build, folder / "t.sqlite", "full", 1, duration_s * MILLION, MILLION)
    loss_row(
        f"lost in {duration_s} s of a million launches a second",
        run["lost"],
        duration_s * MILLION / run["seconds"],
        MILLION,
        f"finished {run['exit_s']:.2f} s after the last",
    )


def own_bytes(pid: int | str) -> int:
    """Resident memory that is no file's."""
    found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 if found else 0


def thread_rows(build: Path, folder: Path, threads: int, is_full: bool) -> None:
    """Growth is over the later half, as the collector's tables of fixed size fill up at first."""
    trace = folder / "t.sqlite"
    readings = []
    with start(build, trace, "full", "standin_threads", threads) as process:
        assert process.stdin and process.stdout
        for _ in process.stdout:
            readings.append((own_bytes(process.pid), own_bytes(find_collector(trace))))
            process.stdin.write(b"\n")
            process.stdin.flush()
    require(trace, "select count(gpu_ns) from launches", 2 * threads)
    for whose, halfway, last in zip(("the program", "the collector"), *readings):
        row(
            f"{threads:,} short threads: {whose} grows, for each, by",
            [max(last - halfway, 0) / (threads / 2)],
            8 if is_full else None,
            " bytes",
            f"{last / 2**20:.1f} MiB at the end",
        )


def run(build: Path, rounds: int) -> None:
    if not (build / "tests/standin/standin_kernels").exists():
        print("\nThe tables of growth are skipped: build with -Dtests=enabled.")
        return
    rounds = min(rounds, 3)
    for title, part in {"at a tenth of the size": 10, "at full size": 1}.items():
        heading(title)
        is_full = part == 1
        with tempfile.TemporaryDirectory() as folder:
            kernel_rows(build, Path(folder).resolve(), rounds, 100_000 // part, is_full)
        with tempfile.TemporaryDirectory() as folder:
            job_rows(build, Path(folder).resolve(), rounds, 1000 // part, is_full)
        with tempfile.TemporaryDirectory() as folder:
            rate_row(build, Path(folder).resolve(), 60 // part)
            thread_rows(build, Path(folder).resolve(), MILLION // part, is_full)
