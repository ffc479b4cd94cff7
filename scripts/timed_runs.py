"""Running a program that prints its passes' times, and setting its trace against those."""

from __future__ import annotations

import os
import re
import sqlite3
import statistics
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent


@dataclass
class TimedRun:
    output: str
    trace: Path

    @property
    def passes_ms(self) -> list[float]:
        return [float(ms) for ms in re.findall(r"^pass \d+: ([\d.]+) ms", self.output, re.M)]

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        with closing(sqlite3.connect(f"{self.trace.as_uri()}?mode=ro", uri=True)) as db:
            return db.execute(sql, parameters).fetchall()

    def first_pass(self) -> tuple[float, float]:
        """On the trace's clock: by the time of day that the program printed, or its first range."""
        began = re.search(r"^pass 1: .*, from ([\d.]+)", self.output, re.M)
        if not began:
            start, end = self.rows("select min(start_ns), start_ns + duration_ns from ranges")[0]
            return start, end
        start = float(began[1]) * 1e6 - self.rows("select started_unix_ns from processes")[0][0]
        return start, start + self.passes_ms[0] * 1e6

    def covered_ms(self, rows: str) -> float:
        """How much of the first pass these rows cover, where threads that overlap count once."""
        done, end = self.first_pass()
        total = 0.0
        for start, duration in self.rows(f"select start_ns, duration_ns from {rows} order by 1"):
            until = min(start + duration, end)
            total += max(until - max(start, done), 0)
            done = max(done, until)
        return total / 1e6

    def excess_ms(self) -> float:
        """The first pass less a steady one, by the program's clock, less the profiler's work."""
        first, *later = self.passes_ms
        return first - statistics.median(later) - self.covered_ms("overhead")


def run_timed(command: list[str], build: Path, trace: Path, **settings: str) -> TimedRun:
    environment = {
        **os.environ,
        "LD_PRELOAD": str(build.resolve() / "libaccspy.so"),
        "ACCSPY_OUTPUT": str(trace),
        **settings,
    }
    trace.unlink(missing_ok=True)
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode != 0 or not trace.exists():
        sys.exit(f"{' '.join(command)} failed or left no trace:\n{done.stderr}")
    return TimedRun(done.stdout, trace)
