"""Figures with their spread, against their targets."""

from __future__ import annotations

import os
import statistics
from collections.abc import Sequence


def environment(**settings: object) -> dict[str, str]:
    """The caller's, less its own settings for accspy."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("ACCSPY_", "LD_PRELOAD"))}
    return kept | {name: str(value) for name, value in settings.items()}


def spread(values: Sequence[float], unit: str = "") -> str:
    """The median, and the range if there are several."""
    middle = statistics.median(values)
    digits = 0 if middle >= 100 or not middle else 1 if middle >= 10 else 2 if middle >= 1.1 else 3
    text = f"{middle:,.{digits}f}{unit}"
    if min(values) == max(values):
        return text
    return f"{text} ({min(values):,.{digits}f} to {max(values):,.{digits}f})"


def heading(title: str) -> None:
    print(f"\n| {title} | measured | target | |\n|---|---|---|---|", flush=True)


def row(
    what: str, values: Sequence[float], most: float | None, unit: str = "", note: str = ""
) -> None:
    measured = spread(values, unit) + (f"; {note}" if note else "")
    if most is None:
        print(f"| {what} | {measured} | | |", flush=True)
        return
    verdict = "met" if statistics.median(values) <= most else "missed"
    print(f"| {what} | {measured} | at most {most:g}{unit} | {verdict} |", flush=True)


def loss_row(what: str, lost: float, per_second: float, wanted: float, note: str) -> None:
    """To lose nothing at a lower rate than the one wanted shows nothing."""
    verdict = "missed" if lost else "met" if per_second >= wanted * 0.99 else "unknown"
    measured = f"{lost:,.0f}; at {per_second / 1e6:.2f} million a second; {note}"
    print(f"| {what} | {measured} | none | {verdict} |", flush=True)


def skipped(what: str, peer: str) -> None:
    print(f"| {what} | skipped: no {peer} | | |", flush=True)
