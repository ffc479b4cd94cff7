"""The report's account of the start. Most starts here are made up, so their figures are known."""

import csv
import io
import json
import re
import shutil
import sys
import textwrap
import time

import pytest
from e2e.conftest import StandIn
from made_up_start import give_start

from support import MS, ROOT, Trace

GB = 10**9
SCREEN = 24
APP = """\
from cuda import *
def load_model():
    driver.cuInit(0)
    driver.cuDevicePrimaryCtxRetain(byref(c_void_p()), 0)
def answer():
    driver.cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, None, None, None)
    synchronise()
load_model()
start()
kernel = find(load(PTX), "step")
for _ in range(12):
    answer()
"""


@pytest.fixture(scope="module")
def seed(build, tmp_path_factory):
    workspace = StandIn(build, tmp_path_factory.mktemp("seed"), tmp_path_factory.mktemp("logs"))
    (workspace.folder / "app.py").write_text(APP)
    python = workspace.python("")[:2]
    return workspace.trace(*python, "app.py", ACCSPY_HOST="off", STANDIN_COMPILE_MS=200)


@pytest.fixture
def trace(here, seed):
    return Trace(shutil.copy(seed.path, here.folder / "t.sqlite"))


def part(cause, ms, subject=None, **columns):
    return {"cause": cause, "duration_ns": ms * MS, "subject": subject, **columns}


def fix(cause, ms, advice, saves_ms=None, **columns):
    saves_ns = saves_ms and saves_ms * MS
    return {"cause": cause, "cost_ns": ms * MS, "saves_ns": saves_ns, "advice": advice, **columns}


def stack_at(trace, line):
    return trace.value("select min(stack) from sites where file glob '*app.py' and line = ?", line)


def report(here, *options):
    return here.accspy("report", *options).stdout


def opening(here, *options):
    """From the start to the loop, on one line."""
    return " ".join(re.search(r"^Start:.*?^Loop:", report(here, *options), re.M | re.S)[0].split())


def give_a_servers_start(trace):
    third, fourth, sixth = (stack_at(trace, line) for line in (3, 4, 6))
    torch = {"package": "torch", "stack": third, "member": 2}
    weights = {"bytes": 22 * GB // 10, "member": 2}
    parts = [
        part("process_start", 50, "python"),
        part("import", 700, "fastapi", package="fastapi"),
        part("import", 1500, "torch", **torch),
        part("bytecode_compile", 3000, "torch", **torch),
        part("library_load", 500, "/opt/lib/libtorch_cuda.so", **torch),
        part("bytecode_compile", 2000, "transformers", package="transformers", stack=fourth),
        *(
            part("import", ms, name, package=name)
            for name, ms in (("a", 150), ("b", 140), ("c", 10))
        ),
        part("file_read", 2000, "/models/model.safetensors", disk_bytes=22 * GB // 10, **weights),
        part("upload", 1000, "/models/model.safetensors", **weights),
        part("context_create", 130, member=2),
        part("driver_init", 120, member=2),
        part("idle", 2000),
        part("host_work", 900, "answer", stack=sixth, member=2),
        part("host_work", 300, "libc10.so", stack=fourth, member=2),
        part("sleep", 300, stack=third),
    ]
    fixes = [
        fix("sleep", 300, "Poll more often.", stack=third, evidence="sleeping"),
        fix("import", 7000, "Import less.", evidence="imports; most: torch"),
        fix(
            "bytecode_compile", 5000, "Keep the bytecode.", 4800, evidence="the folder is read-only"
        ),
        fix("upload", 1000, "Pin the memory.", 100),
    ]
    milestones = [("first_call", 9000 * MS), ("ready", 11300 * MS)]
    give_start(
        trace.path, parts, fixes, milestones, ("/usr/bin/python front.py", "python engine.py")
    )


SERVERS_START = """
Start:   12.8 s from exec to the first result; 2.00 s idle, waiting for input, is left out
         first call at 9.00 s, ready at 11.3 s, first result at 14.8 s
  bytecode_compile  5.00 s  39%  torch 3.00 s, transformers 2.00 s
  import            2.50 s  20%  torch 1.50 s, fastapi 700 ms, a 150 ms, b 140 ms
  file_read         2.00 s  16%  model.safetensors (2.20 GB at 1.10 GB/s from disk)
  host_work         1.20 s   9%  answer (app.py:6) 900 ms, libc10.so from app.py:4 300 ms
  upload            1.00 s   8%  2.20 GB at 2.20 GB/s; model.safetensors
  library_load      500 ms   4%  libtorch_cuda.so
  (4 more)          600 ms   5%  sleep 300 ms, context_create 130 ms, driver_init 120 ms, ...
  By process: python engine.py 9.45 s (process 3), python front.py 3.35 s (process 2)
  By import:  torch 5.00 s (app.py:3), transformers 2.00 s (app.py:4), fastapi 700 ms, a 150 ms,
              b 140 ms

Fixes for the start: the best 3 of 4 (--all shows every one)
  1. bytecode_compile, saves about 4.80 s: the folder is read-only
     Fix: Keep the bytecode.
  2. import, costs 7.00 s now: imports; most: torch
     Fix: Import less.
  3. sleep, costs 300 ms now: sleeping; from load_model (app.py:3)
     Fix: Poll more often.
"""


def test_the_first_screen(here, trace):
    give_a_servers_start(trace)
    lines = report(here).splitlines()
    assert lines[1] == "Program: /usr/bin/python front.py"
    assert float(re.match(r"Ran: +(\S+) s ", lines[2])[1]) >= 14.8
    assert lines[3:SCREEN] == SERVERS_START.splitlines()
    rest = "\n".join(lines[SCREEN:])
    assert rest.startswith("\nLoop: ")
    assert "This overlaps the start, and does not add to it." in rest
    assert "Apart from this" not in rest


def test_all_shows_every_part_and_fix(here, trace):
    give_a_servers_start(trace)
    text = opening(here, "--all")
    assert "more)" not in text
    assert "sleep 300 ms 2% load_model (app.py:3) context_create 130 ms 1% driver_init" in text
    assert "process_start 50.0 ms <1% python By process:" in text
    assert "b 140 ms, c 10.0 ms Fixes for the start 1." in text
    assert "4. upload, saves about 100 ms Fix: Pin the memory." in text


def test_a_trace_with_no_start(here, trace):
    text = report(here)
    assert "Apart from this" in text
    assert not re.search("^Start:|the start", text, re.M)
    data = json.loads(report(here, "--format=json"))
    assert data["start_ns"] is None
    assert data["starts"] == data["milestones"] == data["startup_causes"] == []


def test_one_process_with_no_imports_or_fixes_takes_three_lines(here, trace):
    give_start(trace.path, [part("process_start", 20, "app")])
    assert opening(here) == (
        "Start: 20.0 ms from exec to the first result first result at 20.0 ms"
        " process_start 20.0 ms 100% app Loop:"
    )


@pytest.mark.parametrize(
    ("ends_at", "words"),
    [
        ("ready", "until ready for a request"),
        ("range", "to the end of the range given by --until"),
        ("time", "to the time given by --until"),
    ],
)
def test_it_says_where_the_start_ends(here, trace, ends_at, words):
    give_start(trace.path, [part("import", 20)])
    trace.change("update t_start set ends_at = ?", ends_at)
    assert opening(here).startswith(f"Start: 20.0 ms from exec {words} ")


@pytest.mark.parametrize(
    ("read", "from_disk", "words"),
    [
        (GB, 0, "w.bin (1.00 GB at 2.00 GB/s from the page cache)"),
        (GB, GB // 4, "w.bin (1.00 GB at 2.00 GB/s, 25% from disk)"),
        (GB, None, "w.bin (1.00 GB at 2.00 GB/s)"),
        (None, GB, "w.bin (1.00 GB from disk)"),
        (None, None, "w.bin"),
    ],
)
def test_a_read_has_only_the_figures_that_are_known(here, trace, read, from_disk, words):
    give_start(trace.path, [part("file_read", 500, "/m/w.bin", bytes=read, disk_bytes=from_disk)])
    assert f"100% {words} Loop:" in opening(here)


@pytest.mark.parametrize(
    ("cause", "named_ms", "words"),
    [
        ("file_read", 2, "unknown 200 ms Loop:"),
        ("file_read", 50, "unknown 200 ms, a.py 50.0 ms Loop:"),
        ("file_read", 300, "a.py 300 ms Loop:"),
        ("import", 2, "unknown 200 ms Loop:"),
    ],
)
def test_a_small_subject_does_not_stand_for_what_has_no_name(here, trace, cause, named_ms, words):
    give_start(trace.path, [part(cause, named_ms, "/m/a.py"), part(cause, 200)])
    assert f"100% {words}" in opening(here)


def test_much_that_is_unexplained_is_said_plainly(here, trace):
    give_start(trace.path, [part("import", 790), part("unexplained", 210), part("idle", 5000)])
    assert "21% of the start is unexplained" in opening(here)
    give_start(trace.path, [part("import", 810), part("unexplained", 190)])
    assert "of the start is unexplained" not in opening(here)


def test_a_third_fix_gives_way_to_the_screen(here, trace):
    fixes = [fix("sleep", 90 - i, f"{i} " + "word " * 25) for i in range(3)]
    give_start(trace.path, [part("sleep", 300)], fixes)
    text = opening(here)
    assert "the best 2 of 3" in text
    assert re.findall(r"Fix: (\d)", text) == ["0", "1"]
    assert "aves" not in text


def test_no_advice_is_given_twice(here, trace):
    finding = trace.row("select * from findings where rule = 'jit_compile'")
    advice = " ".join(finding.advice.split())

    def report_with(*evidence):
        fixes = [fix("jit_compile", 200, finding.advice, 200, evidence=each) for each in evidence]
        give_start(trace.path, [part("jit_compile", 200)], fixes)
        text = " ".join(report(here).split())
        assert text.count(advice) == 1
        assert "Findings: none" not in text
        return text

    assert "jit_compile: " not in report_with(finding.evidence)
    text = report_with("one image", "another image")
    assert "another image Fix: As fix 1. " in text
    assert "Fix: As fix 1 for the start." in text
    assert "Fixes for the start" not in report_with()


def test_idle_time_in_the_first_pass_is_not_called_noise(here, trace):
    trace.change("update t_pass set duration_ns = duration_ns + 2e9 where iteration = 1")
    give_start(trace.path, [part("idle", 700), part("import", 100), part("idle", 2000)])
    assert re.search(r"2\.00 s +more work, noise", report(here))
    begins_ns = trace.value("select start_ns from iterations where iteration = 1")
    trace.change("update t_start_part set start_ns = start_ns + ?", begins_ns + 2000 * MS)
    trace.change(
        "update t_member set born_ns = (select born_ns from t_ancestor where not generation)"
    )
    trace.change("update t_member set pid = (select pid from t_process)")
    text = report(here)
    assert re.search(r"first pass \S+ s with 2\.00 s idle, steady", text)
    assert re.search(r"\(idle\) +2\.00 s +waiting for input", text)
    assert "more work" not in text


def test_many_parts_with_long_names_still_fit(here, trace):
    name = "\x1b[2J%s\n核" + "x" * 300
    causes = ("host_work", "file_read", "upload", "import", "sleep", "local_memory_resize")
    same = {"bytes": GB, "disk_bytes": GB // 3, "stack": stack_at(trace, 4)}
    parts = [
        part(
            causes[i % 6], 1, f"{i % 12}{name}", package=f"{i % 50}{name}", member=i % 9 + 1, **same
        )
        for i in range(20_000)
    ]
    give_start(trace.path, parts, [fix("import", 5, name, evidence=name)], commands=[name] * 9)
    lines = report(here).splitlines()
    assert all(line.isprintable() and len(line) + line.count("核") <= 100 for line in lines)
    text = opening(here)
    assert "Start: 20.0 s" in text
    assert "6 more 13.3 s By import:" in text
    assert "(1.67 TB at 1.00 TB/s, 33% from disk)" in text


def test_json_and_tables(here, trace):
    give_a_servers_start(trace)
    data = json.loads(report(here, "--format=json"))
    assert data["start_ns"] == 12800 * MS
    assert data["starts"] == trace.rows("select * from starts")
    assert [row["name"] for row in data["milestones"]] == [
        "exec",
        "first_call",
        "ready",
        "first_result",
    ]
    causes = data["startup_causes"]
    assert sum(row["duration_ns"] for row in causes) == data["start_ns"]
    assert list(causes[0].values()) == ["bytecode_compile", "torch", 3000 * MS, None, None]
    assert [(row["cause"], row["saves_ns"], row["line"]) for row in data["startup_fixes"]] == [
        ("bytecode_compile", 4800 * MS, None),
        ("import", None, None),
        ("sleep", None, 3),
        ("upload", 100 * MS, None),
    ]
    for name in ("startup", "process_tree"):
        assert name not in data
        rows = json.loads(report(here, "--format=json", "--table", name))
        assert rows == trace.rows(f"select * from {name} order by start_ns, process")
    rows = csv.DictReader(io.StringIO(report(here, "--format=csv", "--table=startup")))
    assert sum(int(row["duration_ns"]) for row in rows) == 14800 * MS


def test_the_cookbooks_queries(here, trace):
    give_a_servers_start(trace)
    book = (ROOT / "docs/cookbook.md").read_text()
    causes, packages, processes = (
        trace.tuples(sql) for sql in re.findall(r"```sql\n(.*?)```", book, re.S) if "startup" in sql
    )
    assert causes[0] == ("bytecode_compile", "torch", 3000, 23.4)
    assert sum(ms for _, _, ms, _ in causes) == 12800
    assert packages[:2] == [("torch", 5000, 3000, 500), ("transformers", 2000, 2000, 0)]
    assert [row[1:] for row in processes] == [
        (9001, "/usr/bin/python front.py", 3350, 0),
        (9002, "python engine.py", 9450, 750),
    ]


def test_an_upload_that_was_only_queued_has_no_rate(here):
    """The stand-in's device copies 1 GB/s."""
    trace = here.script(
        """
        start()
        call("cuMemcpyHtoD_v2", make("cuMemAlloc_v2", 1), bytes(9999), ctypes.c_size_t(9999))
        """
    )
    give_start(trace.path, [part("upload", 900, bytes=GB)])
    assert "100% 1.00 GB at 1.11 GB/s Loop:" in opening(here)
    give_start(trace.path, [part("upload", 1, bytes=GB)])
    assert "100% 1.00 GB, mostly copied during other parts Loop:" in opening(here)


def test_kernels_that_are_a_small_part_of_the_start_take_fewer_lines(here):
    trace = here.script("start(); [launch(find(load(), name)) for name in 'abc']")

    def count_sites(*options):
        return report(here, *options).split("\nKernels")[1].count("from try_launch")

    give_start(trace.path, [part("import", 1_000_000)])
    assert (count_sites(), count_sites("--all")) == (1, 3)
    give_start(trace.path, [{"cause": "import", "duration_ns": 100}])
    assert count_sites() == 3


def test_a_real_start_through_two_processes(here):
    files = {
        "front.py": """\
            import subprocess, sys, time
            time.sleep(0.3)
            subprocess.run([sys.executable, "-S", "engine.py"], check=True)
            """,
        "engine.py": """\
            import time
            from cuda import *
            import model
            for _ in passes():
                pass
            """,
        "tools.py": """\
            import time
            def work():
                end = time.monotonic() + 0.5
                while time.monotonic() < end: pass
            """,
        "model.py": "import tools\ntools.work()\n",
    }
    for name, text in files.items():
        (here.folder / name).write_text(textwrap.dedent(text))
    here.accspy("record", "-o", "t.sqlite", "--", sys.executable, "-S", "front.py")
    text = opening(here, "--all")
    assert re.search(r"sleep \S+ m?s \d+% <module> \(front\.py:2\)", text)
    assert re.search(r"By process: .*engine\.py .*By import:", text)
    assert re.search(r"By process: .*front\.py .*By import:", text)
    assert re.search(r"By import:.* model \S+ m?s \(engine\.py:3\)", text)
    assert re.search(r"\d\. sleep, costs \S+ m?s now", text)
    assert re.search(r"^Program: .*front\.py$", report(here), re.M)
    data = json.loads(report(here, "--format=json"))
    assert sum(row["duration_ns"] for row in data["startup_causes"]) == data["start_ns"] > 800 * MS


def test_a_real_wait_for_input_inside_the_first_pass(here):
    script = """
        import sys
        for number in passes():
            if number == 1:
                print(flush=True)
                sys.stdin.readline()
    """
    with here.start(*here.python(script)) as program:
        program.stdout.readline()
        time.sleep(1)
        program.communicate("\n")
    here.finished_trace()
    text = report(here)
    assert re.search(r"^Start: .* idle, waiting for input, is left out$", text, re.M)
    assert re.search(r"^Loop: .* idle, steady", text, re.M)
    assert "(idle)" in text
