"""Real programs, and PoCL's real cold start."""

import re
import shutil
import subprocess
import sys

import pytest

from support import MS, ROOT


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
    pythons = [
        python
        for python in (sys.executable, "/usr/bin/python3")
        if subprocess.run([python, "-c", "import pyopencl"], capture_output=True).returncode == 0
    ]
    if not pythons:
        pytest.skip("PyOpenCL is not installed")
    script = ROOT / "tests/opencl/programs/saxpy.py"
    bare = here.run(pythons[0], script).stdout
    trace = here.trace(pythons[0], script)
    assert here.last.stdout == bare == "result: 7168.0\n"
    assert trace.tuples(
        "select kernel, launches, timed_launches, function from kernels join sites using (stack)"
    ) == [("saxpy", 7, 7, "<module>")]
    assert trace.tuples("select direction, bytes from copies") == [("h2d", 4096), ("d2h", 4096)]


def test_doctor_finds_the_platform(here):
    assert "Portable Computing Language" in here.accspy("doctor").stdout
