#!/usr/bin/env python3
"""Hold the C code to its layout: includes run one way, and only the store knows the tables.

usage: check_layout.py [ROOT]
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

SHARED = ("schema", "common")
STORED = (*SHARED, "collector/base", "collector/frameworks", "collector/store")
ANALYSED = (*STORED, "collector/observe", "collector/ingest", "collector/analysis")

# What each folder may include, besides itself.
LAYERS = {
    "schema": ("common",),
    "common": ("schema",),
    "preload/core": SHARED,
    "preload/cuda": (*SHARED, "preload/core", "preload/host"),
    "preload/early": (*SHARED, "preload/core"),
    "preload/host": (*SHARED, "preload/core"),
    "preload/opencl": (*SHARED, "preload/core"),
    "collector/base": SHARED,
    "collector/frameworks": (*SHARED, "collector/base"),
    "collector/store": (*SHARED, "collector/base"),
    "collector/observe": STORED,
    "collector/ingest": (*STORED, "collector/observe"),
    "collector/analysis": STORED,
    "collector/driver": ANALYSED,
    "collector/present": (*STORED, "collector/analysis/compare"),
    "collector/cli": (*ANALYSED, "collector/driver", "collector/present"),
}
KNOW_THE_TABLES = ("schema/", "collector/store/")


def check_includes(sources: dict[str, str]) -> Iterator[str]:
    """A header and its source count as one file."""
    needs: dict[str, set[str]] = {}
    for name, text in sources.items():
        layer = next((layer for layer in LAYERS if name.startswith(f"{layer}/")), None)
        if not layer:
            yield f"{name} is in no layer"
            continue
        unit = name.rpartition(".")[0]
        for included in re.findall(r'^#include "(.*/.*)"', text, re.MULTILINE):
            if not included.startswith(tuple(f"{each}/" for each in (layer, *LAYERS[layer]))):
                yield f"{name} may not include {included}"
            needs.setdefault(unit, set()).update({included.rpartition(".")[0]} - {unit})
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        yield "these include each other: " + " <- ".join(error.args[1])


def check_tables(sources: dict[str, str]) -> Iterator[str]:
    for name, text in sources.items():
        code = re.sub(r"/\*.*?\*/|--[^\n]*", "", text, flags=re.DOTALL)
        if not name.startswith(KNOW_THE_TABLES) and (table := re.search(r"\bt_[a-z]\w+", code)):
            yield f"{name} names {table[0]}, which only the store may"


def main() -> None:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent
    sources = {
        str(path.relative_to(root)): path.read_text()
        for folder in ("schema", "common", "preload", "collector")
        for path in sorted((root / folder).rglob("*"))
        if path.suffix in (".c", ".h", ".sql")
    }
    if problems := [*check_includes(sources), *check_tables(sources)]:
        sys.exit("\n".join(problems))


if __name__ == "__main__":
    main()
