"""Public reports of slow steps, rebuilt, against the programs' own clocks."""

import os
import statistics
import subprocess

import pytest
from stall_cases import (
    REPEATS,
    STALLS,
    check_repeats,
    check_stalls,
    check_stalls_are_gone,
    read_run,
)

from gpu_support import SCRIPTS, python_with
from support import MS


@pytest.fixture(params=["perf", "no perf"])
def run(request, here, build):
    wrapper = [] if request.param == "perf" else [build / "tests/e2e/programs/noperf"]

    def run_case(name, module, *arguments):
        path = here.folder / f"{name}{len(arguments)}.sqlite"
        command = *wrapper, here.command, "record", "-o", path, "--"
        program = python_with(module, SCRIPTS / f"stalls/{name}.py")
        output = here.run(*command, *program, *arguments).stdout
        path.with_suffix(".txt").write_text(output)
        return read_run(here, path, output)

    return run_case


@pytest.mark.parametrize("name", STALLS)
def test_each_stall_has_its_excess_and_its_fix_works(run, name):
    module = STALLS[name][0]
    check_stalls(name, run(name, module))
    check_stalls_are_gone(name, run(name, module, "fix"))


@pytest.mark.parametrize("name", REPEATS)
def test_repeated_work_has_its_cost_and_its_fix_works(run, name):
    module = REPEATS[name][0]
    check_repeats(name, run(name, module), run(name, module, "fix"))


def test_an_upload_from_a_mapped_file(run):
    upload = run("mmap_weights", "safetensors")
    excess_ms = upload.passes_ms[0] - statistics.median(upload.passes_ms)
    found_ns = upload.trace.value(
        "select sum(wall_ns) from cold_costs"
        " where iteration = 1 and cause in ('file_read', 'first_touch')"
    )
    assert found_ns / MS == pytest.approx(excess_ms, rel=0.15)
    assert not upload.trace.rows("select * from findings where advice glob '*Write to*'")


def test_a_log_and_a_short_last_batch_leave_the_number_of_steps(run):
    assert run("logged_training", "torch").trace.column("select passes from loops") == [45]


def check_slow_passes(found, numbers, cause):
    usual_ms = statistics.median(found.passes_ms)
    own = {number: found.passes_ms[number - 1] - usual_ms for number in numbers}
    sql = "select iteration, sum(duration_ns) / 1e6 from stalls group by 1"
    stalls = dict(found.trace.tuples(sql))
    assert {number: stalls.get(number) for number in own} == pytest.approx(own, rel=0.15)
    assert found.leads_with_later_passes
    assert found.first_finding.startswith(cause)


def test_a_checkpoint_that_no_call_follows(run):
    found = run("small_checkpoints", "torch")
    check_slow_passes(found, (300, 600), "host_work")
    assert "another thread call torch.save" in found.first_finding


def test_a_plan_for_a_new_image_size(run):
    check_slow_passes(run("conv_new_size", "torchvision"), (15, 28), "plan_build")


def test_steps_that_gather_gradients_and_a_later_loop(run):
    trace = run("train_then_serve", "torch").trace
    assert trace.column("select iteration from stalls where cause = 'gc'") == [19, 30 + 25]


def test_a_small_plan_cache_in_pytorch(run):
    small, large = run("fft_small_cache", "torch"), run("fft_small_cache", "torch", "fix")
    assert "cufft_plan_cache.max_size" in small.first_finding
    promise = "select cost_ns / 1e6 from findings where rule = 'plan_build'"
    saved_ms = sum(small.passes_ms[1:]) - sum(large.passes_ms[1:])
    assert small.trace.value(promise) == pytest.approx(saved_ms, rel=0.3)
    assert not large.trace.rows(promise)
    assert not small.trace.rows("select * from stalls where duration_ns > 100e6")


def test_a_new_shape_for_a_compiled_graph(run):
    found = run("graph_new_shape", "triton")
    check_slow_passes(found, [30], "late_cold_work")
    assert "TORCH_LOGS=recompiles" in found.first_finding
    assert not found.trace.rows("select * from repeated_costs")


@pytest.fixture
def busy_machine():
    spinners = [
        subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in os.sched_getaffinity(0)
    ]
    yield
    for spinner in spinners:
        spinner.kill()
        spinner.wait()


@pytest.mark.parametrize("is_busy", [False, True], ids=["quiet", "busy"])
def test_a_loop_with_no_stall_gets_no_false_cause(here, run, request, is_busy):
    if is_busy:
        request.getfixturevalue("busy_machine")
    for name in (
        "cupy_zoom_sizes",
        "empty_cache_each_step",
        "fft_many_sizes",
        "late_first_inverse",
        "pinned_pool_fills",
    ):
        trace = run(name, (STALLS | REPEATS)[name][0], "fix").trace
        assert set(trace.column("select cause from stalls")) <= {
            "cpu_wait",
            "device_work",
            "unexplained",
        }
        assert not trace.rows("select * from findings where iteration > 1")
        here.accspy("check", "--no-cold-after", "steady", trace.path)
