"""The program can't tell, and the trace has what it did."""

import json
import shutil
import subprocess
import sys

import pytest

from support import MS, ROOT


def tour(here, part, **settings):
    bare = here.run(here.programs / "cl_tour", part).stdout
    trace = here.trace(here.programs / "cl_tour", part, **settings)
    assert here.last.stdout == bare
    assert trace.tuples("select complete, lost_records from processes") == [(1, 0)]
    return trace


def test_queues_keep_their_properties_and_are_all_timed(here):
    trace = tour(here, "queues")
    assert here.last.stdout.count("PROFILING_COMMAND_END, sizeof end_ns, &end_ns, NULL): -7") == 8
    counts = "select count(*), count(gpu_ns), count(distinct stream) from launches"
    assert trace.tuples(counts) == [(10, 10, 10)]


def test_with_device_times_off_nothing_is_timed(here):
    trace = tour(here, "queues", ACCSPY_GPU="off")
    assert trace.tuples("select count(*), count(gpu_ns) from launches") == [(10, 0)]
    assert trace.value("select gpu_timing from processes") == "off"


def test_user_events_callbacks_and_reference_counts(here):
    trace = tour(here, "events")
    assert trace.tuples("select count(*), count(gpu_ns) from launches") == [(201, 201)]
    held = trace.row("select * from launches where kernel = 'add'")
    assert held.gpu_start_ns - held.start_ns >= 100 * MS
    opened_ns = trace.value("select start_ns from calls where name = 'clWaitForEvents'")
    costs = "select total(duration_ns) from cold_costs where tid is null and kernel = 'add'"
    costs += " and start_ns < ?"
    assert trace.value(costs, opened_ns - 50 * MS) == 0  # waiting for the gate is no compile


def test_a_contexts_destructor_is_not_held_up(here):
    tour(here, "destructor")
    assert "called: 1" in here.last.stdout


def test_waiting_for_a_busy_device_is_no_compile(here):
    trace = tour(here, "busy", POCL_MAX_PTHREAD_COUNT=1)
    late = trace.row("select * from launches where kernel = 'add'")
    costs = "select total(duration_ns) from cold_costs where tid is null and kernel = 'add'"
    assert trace.value(costs) < (late.gpu_start_ns - late.start_ns) / 2


def test_errors_are_the_programs_own(here):
    trace = tour(here, "errors")
    assert trace.column("select result from launches order by start_ns") == [-36, -54, -53]
    assert trace.rows("select * from kernels") + trace.rows("select * from copies") == []
    assert trace.column("select result from calls where name = 'clBuildProgram'") == [0, -11]


def test_every_way_to_make_a_kernel(here):
    """The bare run has filled the cache, so asking for the binaries compiles nothing."""
    trace = tour(here, "kernels")
    assert dict(trace.tuples("select kernel, launches from kernels")) == {"add": 6, "nothing": 5}
    assert trace.column("select image from modules") == ["source", "source", "binary", "binary"]
    builds = "select evidence from cold_costs where cause = 'runtime_compile' and tid not null"
    assert [evidence.split()[0] for evidence in trace.column(builds)] == [
        "clBuildProgram",
        "clCompileProgram",
        "clLinkProgram",
        "clBuildProgram",
    ]
    sizes = (
        "select distinct grid_x, grid_y, block_x, threads_x, threads_y, shared_bytes from launches"
    )
    assert trace.tuples(sizes) == [
        (4, 1, 16, 64, 1, None),
        (1, 1, 1, 1, 1, None),
        (None, None, None, 48, 5, None),
    ]


def test_every_copy(here):
    trace = tour(here, "copies")
    found = " ".join(trace.column("select direction || ':' || bytes from copies"))
    assert found == (
        "h2d:100 d2d:200 fill:300 d2h:400 h2d:32 d2d:32 d2h:32 "
        "h2d:128 fill:128 d2d:128 d2d:128 d2d:128 d2h:128 fill:600 h2d:700 d2d:800 d2h:900"
    )
    assert trace.rows("select * from copies where gpu_ns is null or gpu_start_ns < start_ns") == []
    assert trace.column("select bytes from calls where name = 'clEnqueueMapBuffer'") == [500, 4]


def test_a_million_launches_leak_nothing(here):
    trace = here.trace(here.programs / "launch_loop_cl", 1_000_000, "own_events")
    left = json.loads(here.last.stdout)
    assert left["queue_references"] < 10  # each live event holds one
    assert left["heap_growth"] < 1 << 20
    assert trace.tuples("select launches, timed_launches from kernels") == [(10**6, 10**6)]


BOTH = """
from cuda import *
cl = ctypes.CDLL("libOpenCL.so.1")
def made(name, *arguments):
    function = getattr(cl, name)
    function.restype = c_void_p
    return c_void_p(function(*arguments, None))
platform, device, one = c_void_p(), c_void_p(), ctypes.c_size_t(1)
cl.clGetPlatformIDs(1, byref(platform), None)
cl.clGetDeviceIDs(platform, ctypes.c_ulong(0xFFFFFFFF), 1, byref(device), None)
context = made("clCreateContext", None, 1, byref(device), None, None)
queue = made("clCreateCommandQueue", context, device, ctypes.c_ulong(0))
source = ctypes.c_char_p(b"kernel void portable() {}")
program = made("clCreateProgramWithSource", context, 1, byref(source), None)
cl.clBuildProgram(program, 0, None, None, None, None)
portable = made("clCreateKernel", program, b"portable")
start()
native = find(load(), "native")
for _ in range(5):
    launch(native, grid=3)
    cl.clEnqueueNDRangeKernel(queue, portable, 1, None, byref(one), byref(one), 0, None, None)
    cl.clFinish(queue)
"""


@pytest.mark.parametrize(
    ("cupti", "timing", "timed"), [({}, "full", 5), ({"STANDIN_CUPTI_TAKEN": 1}, "partial", 0)]
)
def test_opened_with_dlopen_beside_cuda(here, cupti, timing, timed):
    paths = {
        "LD_LIBRARY_PATH": here.build / "tests/standin",
        "PYTHONPATH": ROOT / "tests/e2e/programs",
    }
    trace = here.trace(sys.executable, "-B", "-c", BOTH, **paths, **cupti)
    assert trace.tuples(
        "select kernel, device, count(*), count(gpu_ns), count(distinct stream)"
        " from launches group by 1"
    ) == [("native", 0, 5, timed, 1), ("portable", 100, 5, 5, 1)]
    assert trace.value("select count(distinct stream) from launches") == 2
    assert trace.value("select gpu_timing from processes") == timing
    assert trace.value("select passes from loops") == 5


def test_it_builds_with_no_cuda(here, tmp_path):
    folder = tmp_path / "plain"
    for command in (
        ["meson", "setup", folder, ROOT, "-Dcuda=disabled", "-Dwerror=true", "-Doptimization=0"],
        ["ninja", "-C", folder, "libaccspy.so"],
    ):
        subprocess.run(command, check=True, capture_output=True)
    shutil.copy(here.command, folder)
    here.shim = folder / "libaccspy.so"
    assert " cu" not in here.run("nm", "-D", "--defined-only", here.shim).stdout
    assert here.trace(here.programs / "transpose_cl").value("select launches from kernels") == 10
