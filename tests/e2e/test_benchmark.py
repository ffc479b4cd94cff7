"""The benchmark's verdicts. Nothing here is timed."""

import pytest

from support import ROOT


@pytest.mark.parametrize(
    ("lost", "per_second", "verdict"),
    [(0, 0.999e6, "met"), (0, 0.5e6, "unknown"), (1, 1e6, "missed"), (1, 0.5e6, "missed")],
)
def test_no_loss_counts_only_at_the_rate_wanted(monkeypatch, capsys, lost, per_second, verdict):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    from benchmarks.table import loss_row

    loss_row("lost", lost, per_second, 1e6, "")
    printed = capsys.readouterr().out
    assert printed.endswith(f"| {verdict} |\n")
    assert f"at {per_second / 1e6:.2f} million a second" in printed
