#!/usr/bin/env python3
"""Run each program of examples/gallery with and without its fix, and judge its top finding.

Needs a GPU. Exits with 1 if a finding has the wrong cause, is more than 15% from what the fix saves
by the program's own clock, or is still in the timed pass with the fix.
"""

from __future__ import annotations

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from timed_runs import ROOT, TimedRun, run_timed

TOLERANCE = 0.15
TOP_FINDING = (
    "select rule, cost_ns / 1e6 from findings where rule not in ('driver_init', 'context_create')"
    " and effect != 'at_stake' order by cost_ns desc limit 1"
)


def causes() -> list[str]:
    programs = [path.stem for path in (ROOT / "examples/gallery").glob("*.cu")]
    return sorted({*programs, "jit_compile", "jit_cache_load"} - {"jit"})


def run_once(options: argparse.Namespace, cause: str, name: str, *arguments: str) -> TimedRun:
    """Each run has a JIT cache of its own, which is empty unless it is the cache that is tested."""
    command = [str(options.programs / re.sub("^jit_.*", "jit", cause)), *arguments]
    trace = options.traces / f"{name}.sqlite"
    with tempfile.TemporaryDirectory() as cache:
        if cause == "jit_cache_load" and not arguments:
            run_timed(command, options.build, trace, CUDA_CACHE_PATH=cache)
        return run_timed(command, options.build, trace, CUDA_CACHE_PATH=cache)


def judge(options: argparse.Namespace, cause: str) -> bool:
    fixed = run_once(options, cause, f"{cause}-fixed", "--fix")
    left = fixed.rows(
        "select total(duration_ns) / 1e6 from cold_costs where iteration not null and cause = ?",
        cause,
    )[0][0]
    rules, found, own = set(), [], []
    for _ in range(options.runs):
        slow = run_once(options, cause, cause)
        rule, found_ms = (slow.rows(TOP_FINDING) or [("none", 0.0)])[0]
        rules.add(rule)
        found.append(found_ms)
        own.append(slow.excess_ms() - fixed.excess_ms())
    error = statistics.median(a / b for a, b in zip(found, own)) - 1
    own_ms = statistics.median(own)
    good = rules == {cause} and abs(error) <= TOLERANCE and left < own_ms / 100
    print(
        f"| `{cause}` | `{', '.join(sorted(rules))}` | {statistics.median(found):.2f} | "
        f"{own_ms:.2f} | {error:+.0%} | {left:.2f} | {'ok' if good else 'MISSED'} |",
        flush=True,
    )
    return good


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cause", nargs="*", help="only these")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--programs", type=Path, help="where they are, if they are built already")
    parser.add_argument("--traces", type=Path, help="a folder in which to keep the traces")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.cause) - set(causes()):
        parser.error(f"there is no {', '.join(unknown)}; there are {', '.join(causes())}")
    if not options.programs:
        options.programs = options.build.resolve() / "gallery"
        make = ["make", "-s", "-j8", "-C", str(ROOT / "examples/gallery")]
        subprocess.run([*make, f"OUT={options.programs}"], check=True)

    print("| planted | top finding | its size, ms | own clock, ms | error | with the fix, ms | |")
    print("|---|---|--:|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as scratch:
        options.traces = (options.traces or Path(scratch)).resolve()
        options.traces.mkdir(parents=True, exist_ok=True)
        verdicts = [judge(options, cause) for cause in options.cause or causes()]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
