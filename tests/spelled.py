"""Traces that are made up from a string, so that their times are exact.

A program is a string: a letter is a launch of that kernel, and "." a wait, ">" a copy in, "<" a
copy out, "+" an allocation and "-" a free. A "|" marks where a pass should be found to begin, and
"$" where the last one ends. Each call takes 10 us, with 10 us between; each "~" adds 1 ms.
"""

import sqlite3
from contextlib import closing

from made_up import rederive
from support import MS, US

CALLS = {".": "wait", "+": "allocate", "-": "release"}
COPIES = {">": "h2d", "<": "d2h"}


def analyser(build, tmp_path):
    def run(program, *facts):
        path = tmp_path / "t.sqlite"
        path.unlink(missing_ok=True)
        path.touch()
        rederive(build, path)
        marks, now = [], MS
        with closing(sqlite3.connect(path)) as db, db:
            db.execute(
                "insert into t_process (id, complete, finished, started_unix_ns, start_ns)"
                " values (1, 1, 1, 0, 0)"
            )
            db.execute("insert into t_lane (id, process, tid, graph) values (1, 1, 7, 0)")
            for letter in set(program):
                name = CALLS.get(letter) or COPIES.get(letter) or letter
                db.execute(
                    "insert into t_name values (?, ?, ?)", (ord(letter), name, CALLS.get(letter))
                )
                db.execute(
                    "insert into t_kernel (id, process, name) values (?, 1, ?)", (ord(letter), name)
                )
                db.execute("insert into t_shape (id, kernel) values (?1, ?1)", (ord(letter),))
            for letter in program:
                if letter in "|$":
                    marks.append(now)
                elif letter == "~":
                    now += MS
                else:
                    table, column = (
                        ("t_call", "name")
                        if letter in CALLS
                        else ("t_copy", "direction")
                        if letter in COPIES
                        else ("t_launch", "shape")
                    )
                    extra = (", captured", ", 0") if letter in CALLS else ("", "")
                    db.execute(
                        f"insert into {table} (lane, start_ns, host_ns, {column}{extra[0]})"
                        f" values (1, ?, ?, ?{extra[1]})",
                        (now, 10 * US, ord(letter)),
                    )
                    now += 20 * US
            for fact in facts:
                db.execute(fact)
        return rederive(build, path), marks

    return run


def check_passes(analyse, program, *facts):
    trace, marks = analyse(program, *facts)
    found = trace.tuples(
        "select iteration, start_ns, start_ns + duration_ns from iterations order by iteration"
    )
    assert found == [(i + 1, marks[i], marks[i + 1] - 10 * US) for i in range(len(marks) - 1)]


def frames(stack, *places):
    """SQL for a stack. Each place, innermost first, is a library's "object:function" or a line."""
    facts = [f"insert into t_stack values ({stack})"]
    for depth, place in enumerate(places):
        if isinstance(place, int):
            values = f"'main', '/app/main.py', {place}, null"
        else:
            library, function = place.split(":", 1)
            values = f"'{function}', null, null, '/usr/lib/{library}'"
        facts += [
            "insert into t_location (id, function, file, line, object)"
            f" values ({stack * 100 + depth}, {values})",
            f"insert into t_frame values ({stack}, {depth}, {stack * 100 + depth})",
        ]
    return facts


def launched_from(*lines):
    """SQL by which the kernels in each string are launched from a line of their own."""
    facts = []
    for line, kernels in enumerate(lines, 1):
        shapes = ", ".join(str(ord(kernel)) for kernel in kernels)
        facts += [
            *frames(line, line),
            f"update t_launch set stack = {line} where shape in ({shapes})",
        ]
    return facts
