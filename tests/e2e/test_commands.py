"""query, record, doctor, and the command line itself."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest

from support import Trace, eventually


@pytest.fixture
def trace(here):
    return here.trace(here.programs / "launcher", 1, 3, ACCSPY_OUTPUT="file:t?.sqlite")


@pytest.mark.parametrize("command", ["record", "report", "check", "query", "recover", "doctor"])
def test_help(here, command):
    assert f"  {command} " in here.accspy("--help").stdout
    assert here.accspy(command, "--help").stdout.startswith(f"usage: accspy {command} ")
    assert "has no option --nope" in here.accspy(command, "--nope", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "usage:"),
        (["repot"], "no command 'repot'"),
        (["report", "--format", "xml"], "text, json or csv"),
        (["report", "--format"], "--format needs a value"),
        (["report", "--top", "-1"], "a whole number"),
        (["report", "--table", "x"], "processes, loops, stalls, causes"),
        (["query", "t.sqlite"], "a trace and then the SQL"),
        (["record"], "needs a command"),
        (["record", "-o", "no/such/t", "true"], "cannot create no/such/t"),
        (["record", "-o", ".", "true"], "is a folder"),
    ],
)
def test_wrong_usage(here, arguments, message):
    process = here.accspy(*arguments, status=2)
    assert process.stdout == ""
    assert message in process.stderr


def test_query_formats(here, trace):
    sql = "select -1 a, 2.5 b, null c, '' d, 'x,\"y' e, x'00ff' f, 9007199254740993 a"
    output = {
        form: here.accspy("query", "--format", form, trace.path.name, sql).stdout
        for form in ("text", "csv", "json")
    }
    assert output["text"].split() == [
        *"abcdefa",
        "-1",
        "2.5",
        "NULL",
        'x,"y',
        "00ff",
        str(2**53 + 1),
    ]
    assert output["csv"] == 'a,b,c,d,e,f,a\n-1,2.5,,"","x,""y",00ff,9007199254740993\n'
    assert json.loads(output["json"]) == [
        {"a": -1, "b": 2.5, "c": None, "d": "", "e": 'x,"y', "f": "00ff", "a:2": 2**53 + 1}
    ]
    assert here.accspy("query", "--format=json", trace.path, "select 1 where 0;").stdout == "[]\n"


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("delete from t_launch", "read-only"),
        ("pragma user_version = 5", "read-only"),
        ("attach 'other' as other", "read-only"),
        ("vacuum into 'other'", "read-only"),
        ("select 1; select 2", "one statement"),
        ("select * from kernel", "the views are meta, traced_processes, devices, launches"),
        ("selec 1", "syntax error"),
        (" ", "empty"),
    ],
)
def test_query_refuses(here, trace, sql, message):
    before = trace.path.read_bytes()
    assert message in here.accspy("query", trace.path, sql, status=2).stderr
    assert (trace.path.read_bytes(), here.files()) == (before, [trace.path.name])


def test_the_views_have_their_fixed_columns(trace):
    fixed = {
        "meta": "key value",
        "processes": "process pid host rank command complete gpu_timing lost_records",
        "launches": "process tid kernel ordinal cold start_ns host_ns gpu_start_ns gpu_ns device"
        " stream grid_x grid_y grid_z block_x block_y block_z shared_bytes result stack",
        "kernels": "process kernel launches first_host_ns warm_host_ns first_gpu_ns warm_gpu_ns"
        " cold_ns",
        "copies": "process tid direction bytes host_memory start_ns host_ns gpu_start_ns gpu_ns"
        " stream stack",
        "modules": "process module object image bytes load_ns",
        "calls": "process tid name start_ns host_ns result",
        "cold_costs": "process tid cause start_ns duration_ns kernel module basis scope evidence"
        " stack",
        "iterations": "process iteration start_ns duration_ns cold_ns steady",
        "ranges": "process tid name start_ns duration_ns",
        "findings": "process rule kernel cost_ns evidence advice",
        "frames": "stack depth function file line object",
    }
    for view, columns in fixed.items():
        found = trace.column("select name from pragma_table_info(?)", view)
        assert found[: len(columns.split())] == columns.split()


def test_record_puts_every_process_in_one_trace(here):
    app = here.programs / "launcher"
    line = f"{app} 1 2; {app} 2 5 & {here.programs / 'copier'} >/dev/null; wait; echo out; exit 3"
    process = here.accspy("record", "-o", "100%.sqlite", "--", "sh", "-c", line, status=3)
    assert process.stdout == "out\n"
    assert process.stderr == "accspy: wrote a trace; read it with: accspy report 100%.sqlite\n"
    assert here.files() == ["100%.sqlite"]

    trace = Trace(here.folder / "100%.sqlite")
    trace.check()
    first, *later = trace.rows("select * from processes order by start_ns")
    assert (first.start_ns, len(later)) == (0, 2)
    assert all(p.start_ns > first.duration_ns for p in later)
    assert trace.column("select launches from kernels order by 1") == [2, 10]
    for view in ("launches", "copies", "calls", "cold_costs"):
        assert not trace.rows(
            f"select 1 from {view} v join processes p using (process)"
            " where v.start_ns not between p.start_ns and p.start_ns + p.duration_ns"
        )
    assert not trace.rows(
        "select 1 from cold_costs join sites using (stack) join processes using (process)"
        " where instr(command, object) != 1"
    )
    assert trace.value("select count(*) from copies where direction = 'p2p'") == 4


def test_record_names_its_trace_after_the_command(here):
    here.accspy("record", here.programs / "launcher", 1, 1, ACCSPY_SUMMARY=1)
    assert here.last.stderr.count("Paid once:") == 1
    (name,) = here.files()
    pid = Trace(here.folder / name).value("select pid from processes")
    assert name == f"accspy-launcher-{pid}.sqlite"


def test_record_replaces_a_file_only_by_force_and_only_with_a_trace(here):
    path = here.folder / "t"
    path.write_text("mine")
    refused = here.accspy("record", "-o", "t", "touch", "ran", status=2)
    assert "--force" in refused.stderr
    assert "no accelerator call" in here.accspy("record", "-o", "t", "--force", "true").stderr
    assert (path.read_text(), here.files()) == ("mine", ["t"])
    here.accspy("record", "-o", "t", "--force", here.programs / "launcher", 1, 4)
    assert Trace(path).value("select launches from kernels") == 4


def test_record_exits_as_the_command_did(here):
    assert "cannot run nope" in here.accspy("record", "nope", status=127).stderr
    assert "Permission denied" in here.accspy("record", "/etc/passwd", status=126).stderr
    assert here.files() == []
    here.accspy("record", "-o", "t", *here.steady(1, 3, ending="kill"), status=-signal.SIGKILL)
    assert Trace(here.folder / "t").value("select launches from kernels") == 3


def test_record_passes_a_signal_on(here):
    script = here.python('start(); launch(find(load(), "k")); print(flush=True); input()')
    with here.start(here.command, "record", "-o", "t", *script, LD_PRELOAD="") as record:
        record.stdout.readline()
        record.terminate()
        assert record.wait() == -signal.SIGTERM
    assert Trace(here.folder / "t").value("select launches from kernels") == 1


def test_record_does_not_repeat_a_signal_that_the_command_got_too(here):
    script = here.python("""
        import signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        print(flush=True)
        first = signal.sigwaitinfo([signal.SIGTERM])
        print(first.si_pid, signal.sigtimedwait([signal.SIGTERM], 0.5))
    """)
    with here.start(here.command, "record", *script, LD_PRELOAD="") as record:
        record.stdout.readline()
        children = Path(f"/proc/{record.pid}/task/{record.pid}/children")
        eventually(lambda: not children.exists() or len(children.read_text().split()) == 2)
        os.killpg(record.pid, signal.SIGTERM)
        assert record.stdout.read() == f"{os.getpid()} None\n"


def test_an_installed_tree_can_be_moved(here, tmp_path):
    if not shutil.which("meson"):
        pytest.skip("meson is not on the PATH")
    here.run("meson", "install", "--no-rebuild", "-C", here.build, "--destdir", tmp_path / "a")
    moved = (tmp_path / "a").rename(tmp_path / "moved here")
    (command,) = moved.rglob("bin/accspy")
    here.run(command, "record", "-o", "t", here.programs / "launcher", 1, 2)
    assert Trace(here.folder / "t").value("select launches from kernels") == 2


def test_shim_prints_the_path_alone(here, tmp_path):
    assert (here.accspy("--shim").stdout, here.last.stderr) == (f"{here.shim}\n", "")
    assert "takes no argument" in here.accspy("--shim", "./app", status=2).stderr
    (tmp_path / "a b").mkdir()
    here.command = shutil.copy(here.command, tmp_path / "a b")
    assert here.accspy("--shim", status=2).stdout == ""
    assert "libaccspy.so is neither beside accspy" in here.last.stderr
    copy = shutil.copy(here.shim, tmp_path / "a b")
    assert here.accspy("--shim").stdout == f"{copy}\n"
    assert "it has a space" in here.last.stderr


def diagnose(here, **settings):
    checks = json.loads(here.accspy("doctor", "--format", "json", **settings).stdout)
    assert here.files() == []
    return {
        check["check"]: check
        for check in checks
        if check["status"] != "ok" and check["check"] != "opencl"
    }


def test_doctor_finds_nothing_wrong(here):
    assert set(diagnose(here, ACCSPY_GPU="off")) <= {"sampling"}  # which containers forbid
    assert "recorded a launch on stand-in, not a GPU" in here.accspy("doctor").stdout


@pytest.mark.parametrize(
    ("settings", "check", "detail"),
    [
        ({"STANDIN_NO_DEVICE": 1}, "gpu", "cuInit failed with CUDA error 100 (no device)"),
        ({"ACCSPY_CUPTI": "/no/cupti"}, "device_times", "/no/cupti"),
        ({"ACCSPY_STACK": "all"}, "settings", "no such setting"),
        ({"ACCSPY_OUTPUT": "/no/such/t"}, "output", "/no/such"),
    ],
)
def test_doctor_names_the_fault_and_a_fix(here, settings, check, detail):
    fault = diagnose(here, **settings)[check]
    assert detail in fault["detail"]
    assert fault["fix"]


def test_doctor_with_no_driver(here, tmp_path):
    (tmp_path / "libcuda.so.1").write_text("not a library")
    assert "no CUDA driver" in diagnose(here, LD_LIBRARY_PATH=tmp_path)["gpu"]["detail"]
