"""What accspy and its peers cost a program on the GPU, by the program's own clock."""

from __future__ import annotations

import importlib.util
import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from .table import environment, heading, row, skipped, spread
from .turns import Watcher, play

ROOT = Path(__file__).resolve().parents[2]
NSYS = ["nsys", "profile", "-t", "cuda", "-s", "none", "--cpuctxsw=none", "-o", "peer"]
TORCH_STEPS = [sys.executable, str(ROOT / "tests/bench/torch_turns.py")]
MODES = ("off", "sampled", "full")
COPIES = 3  # of the watchers that differ by a few percent
TURNS_OF_A_REQUEST = 14  # the prompt, 12 tokens and the end
PEER, CUPTI, CLOCK, TORCH = "Nsight Systems", "CUPTI alone", "clock alone", "torch.profiler"


class Rounds:
    def __init__(self, watchers: dict[str, Watcher], command: list[str], rounds: int, turns: int):
        """A first round, which is not counted, brings the program's files into memory."""
        self.names = list(watchers)
        play({"bare": Watcher()}, command, 0)
        self.rounds = [play(watchers, command, turns) for _ in range(rounds)]

    def having(self, name: str, key: str) -> list[dict[str, dict[str, float]]]:
        return [each for each in self.rounds if key in each.get(name, {})]

    def ratio(
        self, what: str, name: str, to: str, key: str, most: float | None, added: bool = False
    ) -> None:
        """Of times in the same round, or of what each adds to the bare program's."""
        if name not in self.names or to not in self.names:
            skipped(what, name if to in self.names else to)
            return
        ratios = []
        for each in self.having(to, key):
            base = each["bare"][key] if added else 0
            ratios.append((each[name][key] - base) / (each[to][key] - base))
        row(what, ratios, most)

    def print_times(self, columns: dict[str, tuple[str, float]]) -> None:
        print(f"\n| watcher | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
        for name in self.names:
            cells = [
                spread([each[name][key] / unit for each in self.having(name, key)])
                for key, unit in columns.values()
            ]
            print(f"| {name} | {' | '.join(cells)} |")


def watchers_for(build: Path, programs: Path, copies: int = COPIES) -> dict[str, Watcher]:
    watchers = {"bare": Watcher(copies=copies)}
    for mode in MODES:
        watchers[mode] = Watcher(
            settings={"LD_PRELOAD": build / "libaccspy.so", "ACCSPY_GPU": mode},
            copies=1 if mode == "full" else copies,
        )
    if (programs / "bare_cupti.so").exists():
        watchers[CUPTI] = Watcher(settings={"CUDA_INJECTION64_PATH": programs / "bare_cupti.so"})
    return watchers | ({PEER: Watcher(NSYS)} if shutil.which("nsys") else {})


def launch_rows(build: Path, programs: Path, rounds: int) -> Rounds:
    watchers = watchers_for(build, programs)
    if (programs / "bare_clock.so").exists():
        watchers[CLOCK] = Watcher(
            settings={"LD_PRELOAD": programs / "bare_clock.so"}, copies=COPIES
        )
    command = [str(programs / "launch_turns")]
    loop = Rounds(watchers, command, rounds, 60)
    # A start gives one figure, and a noisy one, so those that are quick to start do so more often.
    quick = {name: replace(each, copies=1) for name, each in watchers.items() if name != PEER}
    loop.rounds += [play(quick, command, 0) for _ in range(rounds * 2)]
    loop.ratio("launch-bound loop, `off`, against bare", "off", "bare", "warm", 1.03)
    loop.ratio("the same, `sampled`", "sampled", "bare", "warm", 1.05)
    loop.ratio("the same, `full`", "full", "bare", "warm", 1.25)
    loop.ratio(f"the same, {CLOCK}", CLOCK, "bare", "warm", None)
    loop.ratio(f"what `full` adds, against {PEER}", "full", PEER, "warm", 0.8, added=True)
    loop.ratio(f"the same, against {CUPTI}", "full", CUPTI, "warm", 1.15, added=True)
    loop.ratio("start-up, `full`, against bare", "full", "bare", "start_up", 1.15)
    loop.ratio("first launch, likewise", "full", "bare", "first", 1.15)
    loop.ratio(f"the same, against {PEER}", "full", PEER, "first", 1)
    return loop


def torch_rows(build: Path, programs: Path, rounds: int) -> Rounds | None:
    if not importlib.util.find_spec("torch"):
        skipped("PyTorch's steps", "PyTorch")
        return None
    watchers = watchers_for(build, programs)
    watchers[TORCH] = Watcher(arguments=["profiled"], leaves_nothing=True)
    steps = Rounds(watchers, TORCH_STEPS, rounds, 30)
    steps.ratio("PyTorch's first step, likewise", "full", "bare", "first", 1.15)
    steps.ratio("its warm step, `off`, against bare", "off", "bare", "warm", 1.03)
    steps.ratio("the same, `sampled`", "sampled", "bare", "warm", 1.03)
    steps.ratio(f"the same, `full`, against {PEER}", "full", PEER, "warm", 1)
    steps.ratio(f"the same, against {TORCH}", "full", TORCH, "warm", 1)
    return steps


def run_against(build: Path, other: Path, rounds: int) -> None:
    """What a change adds to PyTorch's warm step, with the default settings."""
    gpu = find_gpu()
    if not gpu or not importlib.util.find_spec("torch"):
        sys.exit("--against needs an NVIDIA GPU and PyTorch")
    heading(f"on {gpu}")
    watchers = {
        name: Watcher(
            settings={"LD_PRELOAD": folder / "libaccspy.so", "ACCSPY_GPU": "full"}, copies=5
        )
        for name, folder in (("this build", build), ("the other", other))
    }
    steps = Rounds(watchers, TORCH_STEPS, rounds, 30)
    steps.ratio("PyTorch's warm step, against the other's", "this build", "the other", "warm", 1.01)
    steps.print_times({"PyTorch's warm step, ms": ("warm", 1000)})


def request_rows(build: Path, programs: Path, rounds: int) -> Rounds | None:
    if not importlib.util.find_spec("transformers"):
        skipped("a language model's requests", "transformers")
        return None
    subprocess.run([sys.executable, ROOT / "examples/starts/llama.py"], check=True)
    watchers = watchers_for(build, programs)
    command = [sys.executable, str(ROOT / "tests/bench/llm_turns.py")]
    requests = Rounds(watchers, command, rounds, 12 * TURNS_OF_A_REQUEST)
    requests.ratio(
        "a language model's warm request, `full`, against bare", "full", "bare", "warm", 1.1
    )
    requests.ratio("the same, `sampled`", "sampled", "bare", "warm", 1.02)
    requests.ratio("the same, `off`", "off", "bare", "warm", None)
    requests.ratio(f"the same, {CUPTI}", CUPTI, "bare", "warm", None)
    requests.ratio(f"the same, {PEER}", PEER, "bare", "warm", None)
    return requests


def graph_rows(build: Path, programs: Path, rounds: int) -> Rounds:
    watchers = watchers_for(build, programs, copies=1)
    del watchers["off"]
    if PEER in watchers:
        watchers[PEER] = Watcher([*NSYS, "--cuda-graph-trace=node"])
    for watcher in watchers.values():
        watcher.arguments, watcher.has_graphs = ["graph"], True
    replays = Rounds(watchers, [str(programs / "launch_turns")], rounds, 30)
    replays.ratio(
        f"replaying a graph of 500 nodes, `full`, against {PEER}", "full", PEER, "warm", 1
    )
    replays.ratio(f"the same, against {CUPTI}", "full", CUPTI, "warm", None)
    replays.ratio("the same, `sampled`, against bare", "sampled", "bare", "warm", 1.02)
    return replays


def until_queryable(command: list[str], table: str, **settings: object) -> tuple[float, float]:
    """For a million launches: the seconds from the end of main, and the bytes for each."""
    with tempfile.TemporaryDirectory() as folder:
        output = subprocess.check_output(
            [*command, "2000"], cwd=folder, env=environment(**settings), text=True
        )
        now = time.monotonic()
        answer = json.loads(next(line for line in output.splitlines() if line.startswith("{")))
        (path,) = Path(folder).glob("*.sqlite")
        with closing(sqlite3.connect(path)) as db:
            (rows,) = db.execute(f"select count(*) from {table}").fetchone()
        if rows != answer["launches"]:
            sys.exit(f"{table} has {rows} of {answer['launches']} launches")
        return now - answer["end_us"] / 1e6, path.stat().st_size / rows


def trace_rows(build: Path, programs: Path, rounds: int) -> None:
    program = [str(programs / "launch_loop")]
    ours, peers = [], []
    for _ in range(rounds):
        settings = {"LD_PRELOAD": build / "libaccspy.so", "ACCSPY_QUIET": 1}
        ours.append(until_queryable(program, "launches where gpu_ns not null", **settings))
        if shutil.which("nsys"):
            peers.append(
                until_queryable([*NSYS, "--export=sqlite", *program], "CUPTI_ACTIVITY_KIND_KERNEL")
            )
    row("trace size, for a launch", [size for _, size in ours], 64, " bytes")
    for index, (what, most, unit) in enumerate(
        [("from the end of a million launches to SQL", 0.1, " s"), ("trace size", 0.5, " bytes")]
    ):
        if not peers:
            skipped(f"{what}, against {PEER}", PEER)
            continue
        mine, theirs = ([run[index] for run in runs] for runs in (ours, peers))
        row(
            f"{what}, against {PEER}",
            [a / b for a, b in zip(mine, theirs)],
            most,
            note=f"{spread(mine, unit)} against {spread(theirs, unit)}",
        )


def find_gpu() -> str | None:
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader", "-i", "0"]
    if not shutil.which(query[0]):
        return None
    answer = subprocess.run(query, capture_output=True, text=True, check=False)
    return None if answer.returncode else answer.stdout.strip().replace(", ", ", driver ")


def run(build: Path, programs: Path | None, rounds: int, parts: list[str]) -> None:
    gpu = find_gpu()
    if not gpu or not (programs or shutil.which("nvcc")):
        print("\nThe GPU's table is skipped: it needs an NVIDIA GPU, and nvcc or --programs.")
        return
    if not programs:
        programs = build / "gpu"
        make = ["make", "-s", "-j8", "-C", str(ROOT / "tests/gpu"), f"OUT={programs}"]
        subprocess.run([*make, "required"], check=True)
        floors = [str(programs / name) for name in ("bare_cupti.so", "bare_clock.so")]
        subprocess.run([*make, "-k", *floors], check=False)
    heading(f"on {gpu}")
    fewer = (rounds + 1) // 2
    loop = launch_rows(build, programs, rounds) if "launch" in parts else None
    steps = torch_rows(build, programs, fewer) if "torch" in parts else None
    requests = request_rows(build, programs, fewer) if "llm" in parts else None
    replays = graph_rows(build, programs, fewer) if "graph" in parts else None
    if "trace" in parts:
        trace_rows(build, programs, (fewer + 1) // 2)
    if loop:
        loop.print_times(
            {
                "warm launch, us": ("warm", 1),
                "first launch, us": ("first", 1),
                "start-up, ms": ("start_up", 1000),
            }
        )
    if steps:
        steps.print_times(
            {"PyTorch's warm step, ms": ("warm", 1000), "first step, ms": ("first", 1000)}
        )
    if requests:
        requests.print_times({"a warm request, ms": ("warm", 1000)})
    if replays:
        replays.print_times({"a graph's replay, us": ("warm", 1)})
