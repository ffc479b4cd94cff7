"""Runs the cmocka programs, so that one command runs and counts everything."""

from pathlib import Path

import pytest

from support import FIXED_LAYOUT

NAMES = sorted(source.stem for source in Path(__file__).parent.glob("test_*.c"))


@pytest.mark.parametrize("name", NAMES)
def test_unit(here, build, name):
    assert "[  PASSED  ]" in here.run(*FIXED_LAYOUT, build / "tests/unit" / name).stderr
