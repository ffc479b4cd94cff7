"""Runs on an H100 in which a sample met cuBLAS in a slightly slow pass, analysed again."""

import pytest

from support import MS, ROOT, Trace

SET_UP = (
    "select iteration, sum(duration_ns) from cold_costs where cause = 'library_init' group by 1"
)


@pytest.fixture
def analysed(here):
    def analyse(name):
        here.run("tar", "xf", ROOT / "tests/warm_libraries.tar.xz", "--no-same-owner", name)
        here.accspy("analyse", name)
        return Trace(here.folder / name)

    return analyse


def test_a_library_that_a_warm_up_used_is_not_set_up_in_the_first_pass(here, analysed):
    trace = analysed("warm_server.sqlite")
    assert list(dict(trace.tuples(SET_UP))) == [None]
    in_library = "select cause from cold_costs where iteration = 1 and subject like 'libcublas%'"
    assert trace.column(in_library) == ["host_work"]
    here.accspy("check", trace.path, "--no-cold-after", "warm-up")


def test_loads_in_the_first_pass_are_no_sign_of_set_up_in_the_second(analysed):
    found = dict(analysed("late_first_inverse.sqlite").tuples(SET_UP))
    assert found == {1: pytest.approx(40 * MS, rel=0.01)}
