"""Launches and calls that failed, from the program to the report and the gate."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

from support import ROOT

FAILING = """
    start(); kernel = find(load(), "k")
    for _ in range({}):
        launch(kernel, 100)
        assert try_launch(kernel, 100, block=2048) == 1
        synchronise()
    assert driver.cuMemcpyHtoD_v2(None, None, ctypes.c_size_t(8)) == 1
"""
ERROR = "failed with CUDA_ERROR_INVALID_VALUE (1)"


def report(here, *arguments):
    return " ".join(here.accspy("report", *arguments).stdout.split("\n\n")[0].split())


def test_failures_lead_the_report_and_stop_the_gate(here):
    here.script(FAILING.format(20), ACCSPY_OUTPUT="b.sqlite")
    assert f"Note: 20 launches of k {ERROR}. Note: 1 call of cuMemcpyHtoD {ERROR}." in report(here)
    rows = json.loads(here.accspy("report", "--format=json").stdout)["failures"]
    assert [list(row.values()) for row in rows] == [
        [1, "k", None, "launch", 1, "CUDA_ERROR_INVALID_VALUE", 20, 1],
        [1, None, "cuMemcpyHtoD", "copy", 1, "CUDA_ERROR_INVALID_VALUE", 1, 1],
    ]

    here.script("for _ in passes(40): pass", ACCSPY_OUTPUT="a.sqlite")
    assert "failed" not in report(here, "a.sqlite")
    done = here.accspy("compare", "a.sqlite", "b.sqlite", "--fail-above=5", status=2)
    assert done.stdout.startswith(f"Verdict: Can't be judged: 20 launches of k {ERROR}")


def test_a_budget_is_not_met_by_work_that_failed(here):
    here.script(FAILING.format(20), ACCSPY_OUTPUT="t.sqlite")
    done = here.accspy("check", "t.sqlite", "--max-cold=1min", status=2)
    assert (done.stdout, f"20 launches of k {ERROR}" in done.stderr) == ("", True)
    done = here.accspy("check", "t.sqlite", "--max-cold=1min", "--allow-incomplete")
    assert f"20 launches of k {ERROR}; judging what there is" in done.stderr


@pytest.mark.parametrize(
    ("good", "failed", "name", "status"),
    [
        (30, 3, "other", 0),
        (29, 3, "other", 2),
        (400, 4, "k", 0),
        (399, 4, "k", 2),
        (400, 4, "b", 2),
    ],
)
def test_a_budget_lets_probes_and_rare_failures_pass(here, good, failed, name, status):
    trace = here.script(f"""
        start(); module = load(); kernel = find(module, "k"); failing = find(module, "{name}")
        for _ in range({failed}): assert try_launch(failing, 1, block=2048) == 1
        for _ in range({good}): launch(kernel, 1)
    """)
    here.accspy("check", trace.path, "--max-cold=1min", status=status)


def test_a_budget_is_not_met_after_a_fault(here):
    trace = here.script("for _ in passes(400): pass")
    here.accspy("check", trace.path, "--max-cold=1min")
    with closing(sqlite3.connect(trace.path)) as db, db:
        db.execute("insert into t_failure_total select 1, id, null, 700, 1 from t_kernel limit 1")
    done = here.accspy("check", trace.path, "--max-cold=1min", status=2)
    assert "failed with CUDA_ERROR_ILLEGAL_ADDRESS (700)" in done.stderr


def test_several_traces_add_up(here):
    for count in 20, 7:
        here.script(FAILING.format(count), ACCSPY_OUTPUT=f"{count}.sqlite")
    here.accspy("merge", "-o", "merged", "20.sqlite", "7.sqlite")
    said = f"27 launches of k {ERROR}, in 2 processes."
    assert said in report(here, "20.sqlite", "7.sqlite")
    assert said in report(here, "merged")
    assert said in report(here, "merged", "7.sqlite")
    here.accspy("export", "-o", "page.html", "20.sqlite", "7.sqlite")
    assert f'"{said}"' in (here.folder / "page.html").read_text()


def test_a_count_goes_on_once_rows_stop(here):
    trace = here.script(FAILING.format(20_000), ACCSPY_MAX_MB=1)
    seen = trace.value("select count(*) from launches where result != 0")
    assert 0 < seen < 20_000
    assert f"20,000 launches of k {ERROR}" in report(here)
    here.script(FAILING.format(7), ACCSPY_OUTPUT="other.sqlite")
    assert f"20,007 launches of k {ERROR}" in report(here, trace.path, "other.sqlite")


def test_a_count_is_a_lower_bound_once_rows_stop_in_format_1(here):
    here.run("tar", "xf", ROOT / "tests/recorded.tar.xz", "conv.sqlite")
    with closing(sqlite3.connect(here.folder / "conv.sqlite")) as db, db:
        db.execute("update t_launch set result = 1 where id = 5")
        db.execute("update t_process set rows_until_ns = duration_ns")
    assert "1 or more launch of " in report(here)
    with closing(sqlite3.connect(here.folder / "conv.sqlite")) as db, db:
        db.execute("update t_launch set result = 0")
    here.script(FAILING.format(7), ACCSPY_OUTPUT="new.sqlite")
    assert f"7 or more launches of k {ERROR}" in report(here, "conv.sqlite", "new.sqlite")


def test_calls_at_a_real_programs_exit_get_no_note(here):
    here.run("tar", "xf", ROOT / "tests/recorded.tar.xz", "conv.sqlite")
    assert "failed" not in report(here)
    table = here.accspy("report", "--table=failures", "--format=csv").stdout
    assert "cuLibraryUnload,answer,4,CUDA_ERROR_DEINITIALIZED,15" in table


def test_errors_have_the_names_in_the_headers(here):
    commands = json.loads((here.build / "compile_commands.json").read_text())
    folders = re.findall(r"(?:-I|-isystem ?)(\S+)", " ".join(c["command"] for c in commands))
    paths = [here.build / folder / "cuda.h" for folder in [*folders, "/usr/include"]]
    header = next(path for path in paths if path.exists()).read_text()
    names = {int(code): name for name, code in re.findall(r"(CUDA_ERROR_\w+) *= *(\d+)", header)}
    assert len(names) > 90

    trace = here.script("start()")
    with closing(sqlite3.connect(trace.path)) as db, db:
        db.executemany(
            "insert into t_failure_total values (1, null, null, ?, 1)", [[c] for c in names]
        )
    rows = json.loads(here.accspy("report", "--table=failures", "--format=json").stdout)
    assert {row["result"]: row["error"] for row in rows} == names
    assert re.search(r"--table failures lists these and \d+ more", report(here))
