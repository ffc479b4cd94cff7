"""How processes are aligned, and what is said of that."""

import time
from pathlib import Path

import pytest

from support import MS, Trace

HOUR = 3_600_000 * MS


def clock(monotonic_ns, unix_ns, synchronised="null", error_ns="null"):
    return (
        f"update t_process set started_unix_ns = {10 * HOUR + unix_ns};"
        f"update t_clock set monotonic_ns = {monotonic_ns}, synchronised = {synchronised},"
        f" sync_error_ns = {error_ns};"
    )


def merged(here, *inputs, name="all.sqlite"):
    here.accspy("merge", "-o", name, *inputs)
    return Trace(here.folder / name)


def starts(trace):
    return trace.column("select start_ns from processes order by rank")


def test_a_trace_has_its_hosts_clock(here):
    before = time.monotonic_ns()
    trace = here.trace(here.programs / "launcher", 1, 1)
    assert before < trace.value("select monotonic_ns from t_clock") < time.monotonic_ns()
    row = trace.row("select * from clocks")
    assert row.boot_id == Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    assert (row.error_ns, row.sync_error_ns is not None) == (0, row.synchronised == 1)


def test_a_sandbox_that_kills_for_asking_the_time_loses_nothing(here):
    trace = here.script("""
        import struct
        ADJTIMEX, CLOCK_ADJTIME, KILL, ALLOW = 159, 305, 0x80000000, 0x7FFF0000
        LOAD, JUMP_IF_EQUAL, RETURN, NO_NEW_PRIVS, SET_SECCOMP = 0x20, 0x15, 6, 38, 22
        steps = [(LOAD, 0, 0, 0), (JUMP_IF_EQUAL, 1, 0, ADJTIMEX),
            (JUMP_IF_EQUAL, 0, 1, CLOCK_ADJTIME), (RETURN, 0, 0, KILL), (RETURN, 0, 0, ALLOW)]
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *s) for s in steps))
        prctl = ctypes.CDLL(None).prctl
        assert prctl(NO_NEW_PRIVS, 1, 0, 0, 0) == 0
        assert prctl(SET_SECCOMP, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
        start(); launch(find(load(), "k"))
    """)
    assert trace.value("select complete from processes") == 1
    assert trace.tuples("select synchronised, boot_id not null from clocks") == [(None, 1)]
    assert here.files() == [trace.path.name]


def test_a_step_in_the_time_of_day_moves_nothing_on_one_host(here, clone):
    clone(0, clock(1000, 0))
    clone(1, clock(1000 + 5 * MS, -HOUR))
    trace = merged(here, "job")
    assert starts(trace) == [0, 5 * MS]
    assert trace.column("select error_ns from clocks") == [0, 0]
    assert "aligned exactly" in here.last.stderr


def test_another_boot_is_another_clock(here, clone):
    clone(0, clock(HOUR, 0))
    clone(1, clock(0, HOUR) + "update t_clock set boot_id = 'next'")
    assert starts(merged(here, "job")) == [0, HOUR]
    assert "unknown" in here.last.stderr


@pytest.mark.parametrize(
    ("second", "error_ns", "words"),
    [
        (clock(77, 9 * MS, 1, 3 * MS), 5 * MS, "to within 5.00 ms"),
        (clock(77, 9 * MS, 0), None, "unknown, as the clock of node1 was not synchronised"),
        (clock(77, 9 * MS) + "delete from t_clock", None, "node1 has no recorded bound"),
    ],
)
def test_hosts_are_aligned_as_well_as_they_keep_time(here, clone, second, error_ns, words):
    clone(0, clock(HOUR, 0, 1, 2 * MS))
    clone(1, second, host="node1")
    trace = merged(here, "job")
    assert words in here.last.stderr
    assert starts(trace) == [0, 9 * MS]
    assert trace.column("select error_ns from clocks order by process") == [0, error_ns]
    assert words in " ".join(here.accspy("report", trace.path).stdout.split())


def test_merging_in_stages_gives_the_same_times(here, clone):
    """Rank 2 alone knows node0's time of day, so it moves rank 0 against rank 1."""
    clone(0, clock(0, 500 * MS, 0))
    clone(1, clock(HOUR, 7 * MS, 1, MS), host="node1")
    clone(2, clock(3 * MS, 3 * MS, 1, MS))
    assert starts(merged(here, "job/0.sqlite", "job/1.sqlite", name="two.sqlite")) == [493 * MS, 0]
    staged = merged(here, "two.sqlite", "job/2.sqlite", name="staged.sqlite")
    at_once = merged(here, "job")
    assert starts(staged) == [0, 7 * MS, 3 * MS]
    for view in ("clocks", "launches", "copies", "calls", "cold_costs", "iterations", "samples"):
        assert staged.tuples(f"select * from {view}") == at_once.tuples(f"select * from {view}")
