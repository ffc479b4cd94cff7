#!/usr/bin/env python3
"""Rewrite the list of causes in docs/causes.md from schema/causes.def.

With --check, change nothing, and exit with 1 if the list is out of date.
"""

from __future__ import annotations

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HEADING = "| cause | what it is | how it is detected | how sure | the usual fix |\n"
STAND_INS = {
    "early": "before the timed part",
    "kernel": "*the kernel*",
    "subject": "*it*",
    "bytes": "*new*",
    "byte_digits": "*bytes*",
    "sm": "XY",
}


def cells_of(entry: str) -> list[str]:
    joined = re.sub(r'"\s+"', "", entry)
    fields = dict(re.findall(r'\.(\w+) = "([^"]*)"', joined))
    fix = re.sub(r"\[.*?\]", "", fields.get("fix", "")).format_map(STAND_INS)
    name = joined.split('"')[1]
    return [f"`{name}`", fields["what"], fields["seen_by"], fields["sureness"], fix]


def main() -> None:
    entries = (ROOT / "schema/causes.def").read_text().split("\nCAUSE(")[1:]
    table = HEADING + "|---|---|---|---|---|\n"
    fix_above = ""
    for *cells, fix in map(cells_of, entries):
        shown = "As above." if fix and fix == fix_above else fix
        table += f"| {' | '.join(cells)} | {shown} |\n"
        fix_above = fix
    manual = ROOT / "docs/causes.md"
    old = manual.read_text()
    new = re.sub(r"^\| cause \|.*\n(\|.*\n)*", lambda _: table, old, count=1, flags=re.MULTILINE)
    if "--check" not in sys.argv:
        manual.write_text(new)
    elif new != old:
        sys.exit("docs/causes.md differs from schema/causes.def. Run scripts/list_causes.py.")


if __name__ == "__main__":
    main()
