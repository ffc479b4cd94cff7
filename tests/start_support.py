"""Running small Python programs, and reading the account of their start."""

import sys
import textwrap
import time

from support import MS, Trace

# A planted delay of 400 ms is in full if no more than a look or two of it is missing.
FULL_MS = 360

PRELUDE = """\
from cuda import *
import os, sys, time
def spin(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end: pass
def work():
    for _ in passes(): pass
"""


def write(here, name, source, prelude=PRELUDE):
    path = here.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(prelude + textwrap.dedent(source))
    return path


def line_of(path, text):
    (number,) = (n for n, line in enumerate(path.read_text().splitlines(), 1) if text in line)
    return number


def checked(here, trace):
    """The parts leave no gap and no overlap, and `analyse` draws the same."""
    trace.check()
    start = trace.row("select * from starts")
    at_ns = start.start_ns
    for part in trace.rows("select * from startup order by start_ns"):
        assert part.start_ns == at_ns
        assert part.duration_ns > 0
        at_ns += part.duration_ns
    moments = milestones(trace)
    assert (start.start_ns, at_ns) == (moments["exec"], moments["first_result"])
    assert start.waited_ns == trace.value(
        "select sum(duration_ns) from startup where cause != 'idle'"
    )
    assert not trace.rows("select process from startup except select process from process_tree")
    here.check_analysis(trace)
    return trace


def record(here, *command, wrapper=(), **settings):
    here.run(*wrapper, here.command, "record", "--force", "-o", "t.sqlite", *command, **settings)
    return checked(here, Trace(here.folder / "t.sqlite"))


def record_script(here, source, **settings):
    return record(here, sys.executable, "-S", write(here, "main.py", source), **settings)


def milestones(trace):
    return dict(trace.tuples("select name, at_ns from milestones"))


def spent_ms(trace, condition, *parameters):
    sql = f"select total(duration_ns) from startup left join sites using (stack) where {condition}"
    return trace.value(sql, *parameters) / MS


def under(function):
    return f"stack in (select stack from frames where function = '{function}')"


def add_look(trace, member, tid, start_ns, duration_ns, sightings, state, stack, timed_out=False):
    trace.change(
        "insert into t_look (member, lag_ns, tid, start_ns, duration_ns, looks, state, stack,"
        " timed_out, kernel_ns, read_bytes, disk_bytes)"
        " values (?, ?, ?, ?, ?, ?, ?, ?, ?, 0, 0, 0)",
        *(member, MS, tid, start_ns, duration_ns, sightings, state, stack, timed_out),
    )


def feed_late(here, *command, **settings):
    with here.start(*command, ACCSPY_OUTPUT="t.sqlite", **settings) as program:
        assert program.stdout.readline() == "waiting\n"
        time.sleep(0.6)
        program.communicate("request\n" * 9)
    return checked(here, Trace(here.folder / "t.sqlite"))
