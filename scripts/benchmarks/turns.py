"""One program under each watcher, all alive at once and taking turns on one core.

A machine's speed drifts by more than a watcher costs, and turns of milliseconds cancel that.
"""

from __future__ import annotations

import json
import os
import random
import select
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from .table import environment

PATIENCE_S = 180
order = random.Random(0)


@dataclass
class Watcher:
    prefix: list[str] = field(default_factory=list)
    settings: dict[str, object] = field(default_factory=dict)
    arguments: list[str] = field(default_factory=list)
    leaves_nothing: bool = False  # that is checked, so that it need not be waited for
    has_graphs: bool = False  # whose kernels only `full` sees
    copies: int = 1  # a process is a few percent fast or slow for life, by where its memory fell


class Player:
    def __init__(self, name: str, watcher: Watcher, command: list[str], folder: Path) -> None:
        self.name, self.watcher, self.folder = name, watcher, folder
        self.figures: dict[str, list[float]] = {}
        folder.mkdir()
        for pipe in ("orders", "answers"):
            os.mkfifo(folder / pipe)
        self.orders = os.open(folder / "orders", os.O_RDWR)
        self.answers = os.open(folder / "answers", os.O_RDWR)
        with (folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                [*watcher.prefix, *command, "orders", "answers", *watcher.arguments],
                cwd=folder,
                env=environment(**watcher.settings),
                stdout=log,
                stderr=log,
            )

    def fail(self, problem: str) -> None:
        sys.exit(f"{self.name}: {problem}\n{(self.folder / 'log').read_text()}")

    def listen(self) -> None:
        for _ in range(PATIENCE_S):
            if select.select([self.answers], [], [], 1)[0]:
                for key, value in json.loads(os.read(self.answers, 4096)).items():
                    self.figures.setdefault(key, []).append(value)
                return
            if self.process.poll() is not None:
                break
        self.fail("it gave no answer")

    def take_turn(self) -> None:
        os.write(self.orders, f"{max(os.sched_getaffinity(0))}\n".encode())
        self.listen()

    def stop(self) -> None:
        os.close(self.orders)
        os.close(self.answers)
        if self.watcher.leaves_nothing:
            self.process.kill()

    def check(self) -> int | None:
        """A figure means nothing if the work behind it was not done. Returns the launches seen."""
        if self.process.wait() and not self.watcher.leaves_nothing:
            self.fail(f"it exited with {self.process.returncode}")
        mode = self.watcher.settings.get("ACCSPY_GPU")
        if not mode:
            log = (self.folder / "log").read_text()
            return int(log.split("records: ")[1].split()[0]) if "records: " in log else None
        with closing(sqlite3.connect(next(self.folder.glob("*.sqlite")))) as db:
            state = db.execute("select complete, gpu_timing from processes").fetchone()
            launches, timed, drawn = db.execute(
                "select count(*), count(gpu_ns), count(sample_weight) from launches"
            ).fetchone()
        if (
            state != (1, mode)
            or (mode == "full" and timed < launches)
            or (mode == "sampled" and drawn * 2000 < launches and not self.watcher.has_graphs)
        ):
            self.fail(f"its trace is {state}, with {timed + drawn} of {launches} launches timed")
        return None if self.watcher.has_graphs else int(launches)


def trimmed_mean(values: list[float]) -> float:
    return statistics.mean(sorted(values)[len(values) // 10 : len(values) - len(values) // 10])


def play(
    watchers: dict[str, Watcher], command: list[str], turns: int
) -> dict[str, dict[str, float]]:
    """Each watcher's figures. Each is the median, over its copies, of a trimmed mean of turns."""
    with tempfile.TemporaryDirectory() as folder:
        players = [
            Player(name, watcher, command, Path(folder, f"{number}-{copy}"))
            for number, (name, watcher) in enumerate(watchers.items())
            for copy in range(watcher.copies)
        ]
        try:
            for player in players:
                player.listen()
            for _ in range(turns + 1):
                for player in order.sample(players, len(players)):
                    player.take_turn()
        finally:
            for player in players:
                player.stop()
        if len(counts := {player.check() for player in players} - {None}) > 1:
            sys.exit(f"the watchers saw different numbers of launches: {counts}")
    figures: dict[str, dict[str, list[float]]] = {name: {} for name in watchers}
    for player in players:
        for key, values in player.figures.items():
            figures[player.name].setdefault(key, []).append(trimmed_mean(values))
    return {
        name: {key: statistics.median(values) for key, values in each.items()}
        for name, each in figures.items()
    }
