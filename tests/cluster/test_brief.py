"""A report on a folder merges only what it reads, and must equal one on the merged trace."""

import shutil
import sqlite3
import tarfile
from contextlib import closing

import pytest
from start_support import record_script

from support import ROOT

SCRIPT = """
import email.mime.text, json, decimal
time.sleep({seconds})
work()
"""


def as_rank(path, rank):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("update t_process set rank = ?, pid = pid + ?", (rank, rank * 100_000))


def body(here, *arguments):
    """Without the lines that name the input."""
    text = here.accspy("report", *arguments).stdout
    return text[text.index("Program:") :].split("Next,")[0]


def require_same(here):
    here.accspy("merge", "-o", "whole.sqlite", "job")
    for options in [(), ("--all",), ("--by=shape",)]:
        assert body(here, *options, "job") == body(here, *options, "whole.sqlite")
    for table in ("kernels", "findings", "startup_fixes"):
        brief, whole = (here.accspy("report", "--table", table, t) for t in ("job", "whole.sqlite"))
        assert brief.stdout == whole.stdout
    return body(here, "job")


@pytest.mark.parametrize("are_ranks", [False, True])
def test_traces_from_a_gpu_keep_their_sites(here, are_ranks):
    job = here.folder / "job"
    with tarfile.open(ROOT / "tests/recorded.tar.xz") as archive:
        names = ["cupy.sqlite", "conv.sqlite", "triton.sqlite", "openacc.sqlite"]
        archive.extractall(job, [archive.getmember(name) for name in names])
    here.accspy("analyse", job / "conv.sqlite")  # the others keep their older format
    for rank, name in enumerate(names if are_ranks else []):
        as_rank(job / name, rank)
    shutil.copy(job / "cupy.sqlite", job / "d_again.sqlite")  # is left out, between two others
    assert require_same(here).count("frameworks.py:") > 10


def test_the_start_is_from_whichever_trace_has_it(here):
    (here.folder / "job").mkdir()
    for number, seconds in enumerate([0.7, 0.3, 0.5]):
        trace = record_script(here, SCRIPT.format(seconds=seconds))
        shutil.move(trace.path, here.folder / "job" / f"{(number + 1) % 3}.sqlite")
    text = require_same(here)
    assert "main.py:" in text[text.index("Start:") : text.index("Loop:")]
