#!/usr/bin/env python3
"""Measure what accspy costs: on the GPU against its peers, and by itself with the stand-in driver.

Each figure is a median over rounds, with its range. What needs a tool that is absent is skipped.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

sys.dont_write_bytecode = True

from benchmarks import fleet, gpu, opencl, standin  # noqa: E402

PARTS = ["launch", "torch", "llm", "graph", "trace", "standin", "opencl", "fleet"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="*", help=f"only these of {', '.join(PARTS)}")
    parser.add_argument("--build", type=Path, default=gpu.ROOT / "build", help="Meson build folder")
    parser.add_argument("--programs", type=Path, help="a folder that tests/gpu/Makefile has filled")
    parser.add_argument("--rounds", type=int, default=7, help="default 7; slow parts take fewer")
    parser.add_argument(
        "--against", type=Path, help="only set PyTorch's warm step against this build folder's"
    )
    options = parser.parse_args()
    build, parts = options.build.resolve(), options.part or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}; there are {', '.join(PARTS)}")
    for folder in (build, options.against or build):
        if options.rounds < 1 or not (folder / "libaccspy.so").exists():
            parser.error(f"it needs at least one round, and {folder / 'libaccspy.so'}")
    if options.against:
        if options.part:
            parser.error("--against takes no part")
        gpu.run_against(build, options.against.resolve(), options.rounds)
        return
    programs = options.programs and options.programs.resolve()
    if set(parts) - {"standin", "opencl", "fleet"}:
        gpu.run(build, programs, options.rounds, parts)
    if "standin" in parts:
        standin.run(build, options.rounds)
    if "opencl" in parts:
        opencl.run(build, programs, options.rounds)
    if "fleet" in parts:
        fleet.run(build, options.rounds)


if __name__ == "__main__":
    main()
