#!/usr/bin/env python3
"""Measure what `accspy tune`'s plans gain on a GPU, by the programs' own clocks.

Most programs are in examples/starts. They need nvcc, PyTorch, transformers and JAX. Runs alternate,
and every compile cache that is not the plan's is empty. Exits with 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

sys.dont_write_bytecode = True

from benchmarks.table import environment, heading, row  # noqa: E402
from starts import CACHES, EXAMPLES, Row, Start, error_percent  # noqa: E402
from timed_runs import ROOT  # noqa: E402

PARTS = ("llm", "compiled", "jax_training", "ptx", "nothing")
AT_ONCE = ROOT / "tests/gpu/programs/first_launch.cu"  # calls CUDA before all else


@dataclass
class Plan:
    folder: Path
    facts: dict[str, Any]

    @property
    def names(self) -> list[str]:
        return [fix["name"] for fix in self.facts["fixes"]]


def after_imports_ms(run: Start) -> float:
    return run.own_ms + run.began_ms - float(re.findall(r"^imported at (.*)", run.output, re.M)[0])


def compare(
    what: str, before: Sequence[float], after: Sequence[float], most: float | None
) -> Iterator[Row]:
    ratio = statistics.median(after) / statistics.median(before)
    yield what, after, None, " ms"
    yield f"its share of that without ({1 / ratio:.2f} times as fast)", [ratio], most, ""


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.accspy = options.build / "accspy"

    def call(self, command: Sequence[object], **settings: object) -> Start:
        env = {name: value for name, value in environment().items() if name not in CACHES}
        env |= {name: str(value) for name, value in settings.items()}
        began_ms = time.time() * 1e3
        done = subprocess.run(list(map(str, command)), env=env, capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
        return Start(done.stdout, Path(), done.stderr, began_ms)

    def tune(self, name: str, program: Sequence[object], *options: str) -> Plan:
        """The plan is copied to another folder, and deleted where it was made."""
        made, copy = self.scratch / "made", (self.options.keep or self.scratch) / name
        count = [] if "--no-measure" in options else [f"--runs={self.options.rounds}"]
        command = self.accspy, "tune", "--skip=read-ahead", *count, *options, "-o", made
        summary = self.call([*command, "--", *program]).output
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(made, copy)
        shutil.rmtree(made)
        if self.options.keep:
            copy.with_suffix(".txt").write_text(summary)
        return Plan(copy, json.loads((copy / "plan.json").read_text()))

    def run(
        self, program: Sequence[object], plan: Plan | None = None, skip: Sequence[str] = ()
    ) -> Start:
        fixes = [fix for fix in plan.facts["fixes"] if fix["name"] not in skip] if plan else []
        emptied = set(CACHES) - {fix.get("variable") for fix in fixes}
        if "TORCHINDUCTOR_CACHE_DIR" in emptied and "TRITON_CACHE_DIR" not in emptied:
            emptied.remove("TORCHINDUCTOR_CACHE_DIR")  # Triton's fix would yield to it
        skipping = [f"--skip={','.join(skip)}"] if skip else []
        under = [self.accspy, "run", *skipping, plan.folder, "--"] if plan else []
        with tempfile.TemporaryDirectory() as empty:
            settings = {name: f"{empty}/{name}" for name in emptied}
            return self.call([*under, *program], PYTHONDONTWRITEBYTECODE=1, **settings)

    def alternate(self, *sides: Callable[[], Start]) -> list[list[Start]]:
        runs: list[list[Start]] = [[] for _ in sides]
        for number in range(self.options.rounds):
            for side, its_runs in list(zip(sides, runs))[:: -1 if number % 2 else 1]:
                its_runs.append(side())
        return runs

    def llm(self) -> Iterator[Row]:
        self.call([sys.executable, EXAMPLES / "llama.py"])
        program = sys.executable, EXAMPLES / "llm.py"
        plan = self.tune("llm", program)
        other = self.tune("llm-other", program, "--no-measure", "--allow-other-kernels")
        all_but_bytecode = [name for name in plan.names if name != "bytecode"]
        sides = self.alternate(
            lambda: self.run(program),
            lambda: self.run(program, plan, all_but_bytecode),
            lambda: self.run(program, plan),
            lambda: self.run(program, other),
            lambda: self.run(program, plan, ["early"]),
        )
        bare, _, planned, others, _ = ([run.own_ms for run in runs] for runs in sides)
        yield f"no plan, on {plan.facts['device']}", bare, None, " ms"
        yield from compare(f"with {', '.join(plan.names)}", bare, planned, round(1 / 1.75, 4))
        answers = {re.findall("answer:.*", run.output)[0] for runs in sides[:3] for run in runs}
        yield "different answers", [len(answers)], 1, ""
        yield from compare(f"with {', '.join(other.names)}", bare, others, None)
        before, after = ([after_imports_ms(run) for run in runs] for runs in sides[1:3])
        yield "after the imports, with only bytecode", before, None, " ms"
        yield from compare("the same with the plan", before, after, 0.75)
        cached = [after_imports_ms(run) for run in sides[4]]
        yield "after the imports, with every fix but early", cached, None, " ms"
        yield from compare("the same with early too", cached, after, None)
        predicted_ms = (plan.facts["with_plan"]["start_ns"] or 0) / 1e6
        error = error_percent(predicted_ms, statistics.median(planned))
        yield f"tune predicted {predicted_ms:,.0f} ms: error", [error], 10, "%"

    def compiled(self, name: str = "compiled") -> Iterator[Row]:
        program = sys.executable, EXAMPLES / f"{name}.py"
        plan = self.tune(name, program, "--no-measure")
        sides = self.alternate(lambda: self.run(program), lambda: self.run(program, plan))
        bare, planned = ([run.own_ms for run in runs] for runs in sides)
        yield f"empty caches, on {plan.facts['device']}", bare, None, " ms"
        yield from compare(f"a copied plan with {', '.join(plan.names)}", bare, planned, 0.5)

    def jax_training(self) -> Iterator[Row]:
        return self.compiled("jax_training")

    def ptx(self) -> Iterator[Row]:
        """Without the early start, which would hide any compiling from the trace."""
        program, trace = self.scratch / "jit", self.scratch / "ptx.sqlite"
        only_ptx = "-gencode=arch=compute_80,code=compute_80"
        self.call(["nvcc", only_ptx, "-o", program, ROOT / "examples/gallery/jit.cu"])
        plan = self.tune("ptx", [program])
        recorded = self.accspy, "record", "--force", "-o", trace, "--", program
        for title, used in (("no plan", None), (f"a copied plan with {plan.names}", plan)):
            run = self.run(recorded, used, ["early"])
            run.trace = trace
            sql = "select total(duration_ns) / 1e6 from cold_costs where cause = 'jit_compile'"
            yield f"JIT, {title}", [run.rows(sql)[0][0]], 0 if used else None, " ms"

    def nothing(self) -> Iterator[Row]:
        program = self.scratch / "at_once"
        self.call(["nvcc", "-arch=native", f"-I{ROOT}", "-o", program, AT_ONCE])
        tries = self.options.tries
        kept = sum(bool(self.tune(f"nothing-{n}", [program]).names) for n in range(tries))
        what = f"tries that kept a fix, of {tries} with -n {self.options.rounds}"
        yield what, [kept], tries // 20, ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="*", help=f"only these of {', '.join(PARTS)}")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--keep", type=Path, help="a folder for the plans and tune's tables")
    parser.add_argument("--rounds", type=int, default=3, help="tune's runs, and ours")
    parser.add_argument("--tries", type=int, default=20, help="for the part `nothing`")
    options = parser.parse_args()
    if unknown := set(options.part) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}; there are {', '.join(PARTS)}")
    options.build = options.build.resolve()
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    all_met = True
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options, Path(scratch))
        for part in options.part or PARTS:
            heading(part)
            for what, values, most, unit in getattr(bench, part)():
                row(what, values, most, unit)
                all_met &= most is None or statistics.median(values) <= most
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
