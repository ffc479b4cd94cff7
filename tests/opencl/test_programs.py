"""Real programs, and PoCL's real cold start."""

import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from start_support import add_look

from made_up import rederive
from support import MS, ROOT, Trace, python_that_has


def compiles_ms(trace):
    """The build, and what the first launch waited for."""
    sql = "select total(duration_ns) / 1e6 from cold_costs where cause = 'runtime_compile'"
    sql += " and basis = ?"
    return trace.value(sql, "measured"), trace.value(sql, "inferred")


def test_the_build_and_first_run_are_as_the_program_times_them(here, tmp_path):
    trace = here.trace(here.programs / "transpose_cl", POCL_CACHE_DIR=tmp_path / "cache")
    build_ms, first_ms, *later_ms = map(float, re.findall(r": ([\d.]+) ms", here.last.stdout))
    assert "result: 0 wrong" in here.last.stdout
    built_ms, compiled_ms = compiles_ms(trace)
    assert built_ms == pytest.approx(build_ms, rel=0.15)
    kernel = trace.row("select * from kernels")
    assert compiled_ms + kernel.first_gpu_ns / MS == pytest.approx(first_ms, rel=0.15)
    assert trace.value("select first_ns / 1e6 from loops") == pytest.approx(first_ms, rel=0.15)
    assert (kernel.kernel, kernel.launches) == ("transpose", 1 + len(later_ms))
    assert (kernel.grid_x, kernel.grid_y, kernel.block_x, kernel.block_y) == (64, 64, 16, 16)
    assert kernel.cold_ns >= (built_ms + compiled_ms) * MS * 0.999
    assert all("POCL_CACHE_DIR" in finding.advice for finding in trace.findings()[:2])

    # Device times are on the trace's clock: each kernel ran before its clFinish returned.
    ends = trace.column("select start_ns + host_ns from calls where name = 'clFinish'")
    for launch, end_ns in zip(trace.rows("select * from launches"), ends):
        assert launch.start_ns <= launch.gpu_start_ns <= end_ns - launch.gpu_ns

    filled = here.trace(here.programs / "transpose_cl", POCL_CACHE_DIR=tmp_path / "cache")
    assert sum(compiles_ms(filled)) < (built_ms + compiled_ms) / 2


def test_a_wait_for_a_kernel_that_is_being_compiled_is_no_device_work(here, tmp_path):
    program = here.programs / "transpose_cl"
    here.accspy("record", "-o", "t.sqlite", "--", program, POCL_CACHE_DIR=tmp_path / "cache")
    trace = Trace(here.folder / "t.sqlite")
    start_ms = dict(trace.tuples("select cause, sum(duration_ns) / 1e6 from startup group by 1"))
    built_ms, compiled_ms = compiles_ms(trace)
    assert start_ms["runtime_compile"] - built_ms == pytest.approx(compiled_ms, rel=0.1)
    assert start_ms["device_work"] < compiled_ms / 2
    saved = "select sum(saves_ns) / 1e6 from startup_fixes where cause = 'runtime_compile'"
    assert trace.value(saved) == pytest.approx(start_ms["runtime_compile"], rel=0.02)
    late = "select advice from startup_fixes where evidence like '%held the kernel back%'"
    assert trace.value(late).startswith("To save this, keep POCL_CACHE_DIR")


def test_a_compile_that_the_start_did_not_wait_for_takes_no_other_fixs_saving(here, tmp_path):
    program = here.programs / "binaries_cl"
    here.accspy("record", "-o", "t.sqlite", "--", program, POCL_CACHE_DIR=tmp_path / "cache")
    path = here.folder / "t.sqlite"
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("update t_phase set duration_ns = 1e12 where kind = 'late_compile'")
    trace = rederive(here.build, path)
    (fix,) = trace.rows("select * from startup_fixes where cause = 'runtime_compile'")
    assert "clBuildProgram" in fix.evidence
    assert fix.saves_ns / MS == pytest.approx(compiles_ms(trace)[0], rel=0.02)


@pytest.mark.parametrize("way", ["poll", "callback", "poll read", "callback read"])
def test_a_wait_in_no_call_lasts_until_the_device_is_done(here, tmp_path, way):
    command = here.programs / "events_cl", *way.split()
    here.accspy("record", "-o", "t.sqlite", "--", *command, POCL_CACHE_DIR=tmp_path / "cache")
    trace = Trace(here.folder / "t.sqlite")
    done_ns = trace.value("select min(gpu_start_ns + gpu_ns) from launches")
    assert trace.value("select min(start_ns + duration_ns) from iterations") >= done_ns
    late = "select total(duration_ns) / 1e6 from startup where subject = ?"
    late_ms = trace.value(late, "the device's compiler")
    assert late_ms == pytest.approx(compiles_ms(trace)[1], rel=0.1)


def test_a_poller_that_lacked_a_processor_still_waited_for_the_device(here, tmp_path):
    """For most of the wait it ran or was queued. That counts against it only if it was seen."""
    command = here.programs / "events_cl", "poll"
    here.accspy("record", "-o", "t.sqlite", "--", *command, POCL_CACHE_DIR=tmp_path / "cache")
    trace = Trace(here.folder / "t.sqlite")
    launch = trace.row("select * from launches order by start_ns limit 1")
    member = trace.value("select max(member) from t_look where tid = ?", launch.tid)
    busy_ns = (launch.gpu_start_ns - launch.start_ns) * 3 // 4
    later = "delete from t_look where tid = ? and start_ns + duration_ns > ?"
    late = "select total(duration_ns) / 1e6 from startup where subject = 'the device''s compiler'"
    for sightings, late_ms in (0, compiles_ms(trace)[1]), (20, 0):
        trace.change(later, launch.tid, launch.start_ns)
        add_look(trace, member, launch.tid, launch.start_ns, busy_ns, sightings, "running", None)
        add_look(trace, member, launch.tid, launch.start_ns + busy_ns, 1000 * MS, 9, "asleep", None)
        here.accspy("analyse", trace.path)
        assert trace.value(late) == pytest.approx(late_ms, rel=0.1)


def test_a_launch_that_lasts_into_its_compile_is_part_of_it(here, tmp_path):
    command = here.programs / "events_cl", "callback"
    here.accspy("record", "-o", "t.sqlite", "--", *command, POCL_CACHE_DIR=tmp_path / "cache")
    path = here.folder / "t.sqlite"
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("update t_launch set host_ns = max(host_ns, gpu_delay_ns / 2) where id = 1")
    trace = rederive(here.build, path)
    late = "select total(duration_ns) / 1e6 from startup where subject = ?"
    late_ms = trace.value(late, "the device's compiler")
    assert late_ms == pytest.approx(compiles_ms(trace)[1], rel=0.1)


def test_asking_for_binaries_is_a_compile_and_saving_them_is_not_advised(here, tmp_path):
    command = here.programs / "binaries_cl", "save", "binary"
    trace = here.trace(*command, POCL_CACHE_DIR=tmp_path / "cache")
    own_ms = float(re.search(r"binaries: (.*)", here.last.stdout)[1])
    (asked,) = (row for row in trace.findings() if "clGetProgramInfo" in row.evidence)
    assert (asked.rule, asked.function) == ("runtime_compile", "save")
    assert asked.cost_ns / MS == pytest.approx(own_ms, rel=0.15)
    assert asked.advice.startswith("Ask for a program's binaries only when you install it")
    assert trace.causes().get("host_work", 0) < asked.cost_ns / 4
    assert not [row for row in trace.findings() if "Save CL_PROGRAM_BINARIES" in row.advice]


def test_pocl_is_told_to_keep_its_cache_and_other_questions_leave_no_row(here, tmp_path):
    trace = here.trace(here.programs / "binaries_cl", POCL_CACHE_DIR=tmp_path / "cache")
    (built,) = (row for row in trace.findings() if "clBuildProgram" in row.evidence)
    assert built.advice.startswith("If the cache was empty, keep POCL_CACHE_DIR")
    assert trace.rows("select * from calls where name = 'clGetProgramInfo'") == []

    with closing(sqlite3.connect(trace.path)) as db, db:
        db.execute("update t_fact set value = 'Another' where key glob 'platform_*'")
    advice = [row.advice for row in rederive(here.build, trace.path).findings()]
    assert any(each.startswith("Save CL_PROGRAM_BINARIES") for each in advice)


def test_a_cache_that_was_filled_is_not_promised_to_save_the_build(here, tmp_path):
    program = here.programs / "binaries_cl"
    here.accspy("record", "-o", "t.sqlite", "--", program, POCL_CACHE_DIR=tmp_path / "cache")
    path = here.folder / "t.sqlite"
    # A second run would not do, as a busy machine makes a load look like a compile.
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("update t_phase set kind = 'late_load' where kind = 'late_compile'")
    trace = rederive(here.build, path)
    (built,) = (row for row in trace.findings() if "clBuildProgram" in row.evidence)
    assert built.advice.startswith("The driver's cache was filled")
    assert built.effect != "removes"
    assert trace.rows("select * from startup_fixes where cause = 'runtime_compile'") == []


def need(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    return program


def test_clinfo(here):
    def lines(process):  # PoCL offers a share of the memory that is free just then
        return [line for line in process.stdout.splitlines() if "memory" not in line.lower()]

    bare = lines(here.run(need("clinfo")))
    trace = here.trace("clinfo")
    assert lines(here.last) == bare
    assert {"driver_init", "context_create", "runtime_compile"} <= set(trace.causes())
    assert trace.rows("select * from launches") == []


def test_clpeak(here):
    def words(process):
        return re.sub(r"[\d.]+", "", process.stdout).split()

    bare = words(here.run(need("clpeak"), "--kernel-latency"))
    trace = here.trace("clpeak", "--kernel-latency")
    assert words(here.last) == bare
    assert "latency" in bare
    # Two warm-up launches and its fixed number of timed ones.
    assert trace.tuples("select launches, timed_launches from kernels") == [(20_002, 20_002)]


def test_pyopencl(here):
    python = python_that_has("pyopencl")
    script = ROOT / "tests/opencl/programs/saxpy.py"
    bare = here.run(python, script).stdout
    trace = here.trace(python, script)
    assert here.last.stdout == bare == "result: 7168.0\n"
    assert trace.tuples(
        "select kernel, launches, timed_launches, function from kernels join sites using (stack)"
    ) == [("saxpy", 7, 7, "<module>")]
    assert trace.tuples("select direction, bytes from copies") == [("h2d", 4096), ("d2h", 4096)]


def test_doctor_finds_the_platform(here):
    assert "Portable Computing Language" in here.accspy("doctor").stdout


def test_an_empty_kernel_is_suspected(here):
    """With several workers, PoCL's time for a kernel includes waiting for each to be scheduled."""
    program = here.programs / "empty_kernel_cl"
    finding = here.trace(program, POCL_MAX_PTHREAD_COUNT=1).warm_findings()["empty_kernel"]
    assert finding.kernel == "iterate"
    assert "may have removed its work, or it has too little to time" in finding.evidence
    assert "empty_kernel" not in here.trace(program, "--fix").warm_findings()


def test_coldwarm_gives_pocl_a_cache_of_its_own(here):
    mine = here.folder / "mine"
    mine.mkdir()
    command = ("coldwarm", "-n1", "--table=causes", "--format=json", here.programs / "transpose_cl")
    causes = json.loads(here.accspy(*command, POCL_CACHE_DIR=mine).stdout)
    empty, filled = (row["duration_ns"] for row in causes if row["cause"] == "runtime_compile")
    assert empty > filled
    assert list(mine.iterdir()) == []
