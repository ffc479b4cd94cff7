import csv
import io
import json
import os
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from support import ROOT, Trace

PLANTED = {"STANDIN_INIT_MS": 5, "STANDIN_CONTEXT_MS": 300, "STANDIN_MODULE_MS": 10}
HOSTILE = b"=x\x1b[2J\xc2\x9b\n\"',;<b>%s\xff\xe2\x80\xae" + "核".encode()


def test_the_answer_comes_first(here):
    here.script(
        """
        start(); launch(find(load(), "_Z1kIiEvPT_"), 80, 256, times=4)
        call("cuMemcpyHtoD_v2", make("cuMemAlloc_v2", 1), b"x", ctypes.c_size_t(1500))
        """,
        **PLANTED,
    )
    report = here.accspy("report").stdout
    headings = re.findall(r"^(Trace|Start|Paid once|Kernels|Copies|Next)", report, re.M)
    assert headings == ["Trace", "Start", "Paid once", "Kernels", "Copies", "Next"]
    ranked = json.loads(here.accspy("report", "--format", "json").stdout)["causes"]
    assert ranked == sorted(ranked, key=lambda row: -row["duration_ns"])
    start, paid = report.split("\nPaid once")
    assert re.search(r"^  context_create +\S+ m?s +\d+%", start, re.M)
    assert re.findall(r"^  (\w+) .*%", paid, re.M) == [row["cause"] for row in ranked]
    assert re.search(r"^  k<int> +4 .* 80\.3 us +80\.3 us +80 +256$", report, re.M)
    assert re.search(r"^  h2d +pageable +1 +1\.50 kB .* 2\.00 us +750 MB/s$", report, re.M)


def test_the_next_command_works_as_printed(here):
    here.trace(here.programs / "launcher", 1, 2, ACCSPY_OUTPUT="-it's $HOME.sqlite")
    command = here.accspy("report").stdout.split("Next")[1].split("\n", 1)[1]
    path = f"{here.build}:{os.environ['PATH']}"
    assert "cuInit started the driver" in here.run("sh", "-c", command, PATH=path).stdout


def test_500_kernels_with_names_of_2000_characters(here):
    trace = here.script("""
        start(); library = load()
        filler = "".join(f"N5outer3boxIN5inner12ingredient{i:02}EEE" for i in range(29))
        for i in range(500):
            launch(find(library, f"_ZN2at6native6kernelI{filler}Li{i}E{filler}EEvv"), times=2)
    """)
    names = trace.column("select kernel from kernels")
    assert len(set(names)) == 500
    assert all(len(name) > 1900 and name.startswith("void at::native::kernel<") for name in names)

    short = here.accspy("report").stdout
    assert "the 12 costliest of 500" in short
    assert len(short.splitlines()) < 80
    lines = here.accspy("report", "--all").stdout.splitlines()
    assert max(map(len, lines)) <= 100
    assert len({line for line in lines if line.startswith("  kernel<")}) == 500
    assert "the 3 costliest" in here.accspy("report", "--top", 3).stdout


def test_the_largest_sizes_still_fit(here):
    here.script("""
        start(); kernel = find(load(), "核" * 90)
        call("cuLaunchKernel", kernel, 2**31 - 1, 65535, 65535, 1024, 1024, 64, 0, None, None, None)
        launch(kernel)
    """)
    lines = here.accspy("report").stdout.splitlines()
    assert max(len(line) + line.count("核") for line in lines) <= 100
    assert any("2147483647x65535x65535*" in line and "1024x1024x64" in line for line in lines)


def test_names_stay_text_in_every_format(here):
    trace = here.script(f"start(); launch(find(load(), {HOSTILE}))")
    name = HOSTILE.decode(errors="replace")
    assert trace.value("select kernel from kernels") == name
    select = ("query", trace.path, "select kernel from kernels")
    for command in (("report",), select):
        text = here.accspy(*command, LC_ALL="C").stdout
        assert all(line.isprintable() for line in text.split("\n"))
        assert r"=x\x1b[2J\xc2\x9b\x0a" in text
        assert "核" in text
    assert json.loads(here.accspy(*select, "--format=json").stdout) == [{"kernel": name}]
    table = csv.DictReader(io.StringIO(here.accspy("report", "--format=csv").stdout))
    spelled = name.translate({0x1B: r"\x1b", 0x9B: r"\xc2\x9b", 0x202E: r"\xe2\x80\xae"})
    assert [row["kernel"] for row in table] == ["'" + spelled]
    controls = "select char(13, 27, 7, 8, 127, 0x202e, 9) || 'x' as \"\x1b\""
    assert here.accspy("query", "--format=csv", trace.path, controls).stdout == (
        "\\x1b\n\\x0d\\x1b\\x07\\x08\\x7f\\xe2\\x80\\xae\tx\n"
    )


def test_json_has_the_views_figures(here):
    trace = here.trace(here.programs / "launcher", 1, 9, ACCSPY_GPU="off")
    report = json.loads(here.accspy("report", "--format", "json").stdout)
    assert report["traces"] == [trace.path.name]
    assert report["cold_ns"] == sum(trace.causes().values())
    assert {row["cause"]: row["duration_ns"] for row in report["causes"]} == trace.causes()
    (kernel,) = report["kernels"]
    for column, value in trace.row("select * from kernels").items():
        assert kernel.get(column, value) == value
    assert (kernel["launches"], kernel["warm_gpu_ns"], kernel["function"]) == (9, None, "launch")
    causes = here.accspy("report", "--format", "csv", "--table", "causes").stdout
    assert causes.startswith("cause,duration_ns\n")


def test_threads_that_wait_together_count_once(here):
    trace = here.script(
        """
        import threading, time
        before = time.monotonic_ns()
        threads = [threading.Thread(target=call, args=("cuInit", 0)) for _ in range(4)]
        for step in ("start", "join"):
            for thread in threads:
                getattr(thread, step)()
        print(time.monotonic_ns() - before)
        """,
        STANDIN_INIT_MS=300,
    )
    elapsed_ns = int(here.last.stdout)
    total_ns = json.loads(here.accspy("report", "--format", "json").stdout)["cold_ns"]
    assert 299e6 < total_ns < elapsed_ns
    assert total_ns < trace.causes()["driver_init"]


def test_which_traces_are_read(here):
    old = here.trace(here.programs / "launcher", 1, 2, ACCSPY_OUTPUT="z.sqlite").path
    here.trace(here.programs / "launcher", 1, 3, ACCSPY_OUTPUT="a.sqlite")
    os.utime(old, (1, 1))
    (here.folder / "notes.sqlite").write_text("newer, but no trace")
    assert here.accspy("report").stdout.startswith("Trace:   a.sqlite\n")

    report = json.loads(here.accspy("report", "--format", "json", ".", "z.sqlite").stdout)
    assert sorted((k["process"], k["launches"]) for k in report["kernels"]) == [(1, 3), (2, 2)]
    assert "in 2 processes" in here.accspy("report", ".").stdout
    assert here.accspy("query", ".", "select count(*) n from launches").stdout == "n\n5\n"


def rewritten(sql):
    def spoil(path):
        with closing(sqlite3.connect(path)) as db:
            db.execute(sql)

    return spoil


@pytest.mark.parametrize("command", [("report", "t.sqlite"), ("query", "t.sqlite", "select 1")])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (os.unlink, "No such file or directory"),
        (lambda path: path.write_text(""), "the file is empty"),
        (lambda path: path.write_text("kernel,time\n" * 99), "not an accspy trace, nor any SQLite"),
        (lambda path: os.truncate(path, 50), "damaged or cut short"),
        (lambda path: os.truncate(path, path.stat().st_size // 2), "damaged or cut short"),
        (lambda path: os.truncate(path, path.stat().st_size - 1), "damaged or cut short"),
        (rewritten("pragma application_id = 7"), "an SQLite file, but not an accspy trace"),
        (rewritten("pragma user_version = 99"), "format 99"),
    ],
)
def test_unreadable_input(here, command, spoil, cause):
    spoil(here.trace(here.programs / "launcher", 1, 2, ACCSPY_OUTPUT="t.sqlite").path)
    process = here.accspy(*command, status=2)
    assert process.stdout == ""
    assert process.stderr.startswith("accspy: t.sqlite: ")
    assert cause in process.stderr


def test_with_no_trace_it_says_how_to_make_one(here):
    assert "accspy record" in here.accspy("report", status=2).stderr
    assert "holds no trace" in here.accspy("report", ".", status=2).stderr


def test_the_readmes_start_is_that_of_a_stored_run(here):
    here.run("tar", "xf", ROOT / "tests/stalled.tar.xz", "service.sqlite")
    here.accspy("analyse", "service.sqlite")
    report = here.accspy("report", "service.sqlite").stdout
    assert (
        report[report.index("Start:") : report.index("\nLoop:")] in (ROOT / "README.md").read_text()
    )


def test_the_readmes_report_is_that_of_the_recorded_example(here):
    shutil.copy(ROOT / "examples/transpose.sqlite", here.folder)
    Trace(here.folder / "transpose.sqlite").check()
    report = here.accspy("report", "transpose.sqlite").stdout
    assert "NVIDIA" in report
    assert report in (ROOT / "README.md").read_text()
