"""The OpenCL example on NVIDIA's driver."""

import re

import pytest

from gpu_support import trace_unchanged


@pytest.fixture
def nvidia(nvidia_opencl, programs):
    if not (programs / "transpose_cl").exists():
        pytest.skip("the OpenCL programs were not built, for want of the headers and the loader")
    return nvidia_opencl


def test_the_example(nvidia, programs):
    trace = nvidia.trace(programs / "transpose_cl")
    build_ms, *passes_ms = map(float, re.findall(r": ([\d.]+) ms", nvidia.last.stdout))
    assert "result: 0 wrong" in nvidia.last.stdout
    assert trace.fact("platform_100").startswith("NVIDIA")
    assert trace.causes()["runtime_compile"] / 1e6 == pytest.approx(build_ms, rel=0.15)
    assert trace.tuples(
        "select kernel, launches, timed_launches, grid_x, block_x from kernels"
    ) == [("transpose", 10, 10, 64, 16)]
    assert trace.column("select direction from copies where gpu_ns > 0") == ["h2d", "h2d", "d2h"]
    ends = trace.column("select start_ns + host_ns from calls where name = 'clFinish'")
    for launch, end_ns, pass_ms in zip(trace.rows("select * from launches"), ends, passes_ms):
        assert launch.start_ns <= launch.gpu_start_ns <= end_ns
        assert 0 < launch.gpu_ns < pass_ms * 1e6
    print(nvidia.accspy("report").stdout)
    assert nvidia.trace(programs / "transpose_cl").causes()["runtime_compile"] < build_ms * 1e6 / 2


@pytest.mark.parametrize("part", ["queues", "events", "errors"])
def test_the_program_cannot_tell(nvidia, programs, part):
    bare = nvidia.run(programs / "cl_tour", part).stdout
    trace = trace_unchanged(nvidia, programs / "cl_tour", part)
    assert nvidia.last.stdout == bare
    assert trace.rows("select * from launches where result = 0 and gpu_ns is null") == []
