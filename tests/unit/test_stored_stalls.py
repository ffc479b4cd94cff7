"""Runs of the rebuilt reports on an H100 or H200, analysed again. Those without "perf" in their
names had no perf events."""

import sqlite3
import subprocess
from contextlib import closing

import pytest
from stall_cases import REPEATS, STALLS, check_repeats, check_stalls, read_run

from support import MS, ROOT, Trace

ARCHIVE = ROOT / "tests/stalled.tar.xz"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stalled")
    subprocess.run(["tar", "xf", ARCHIVE, "--no-same-owner", "-C", folder], check=True)
    return folder


@pytest.fixture
def analysed(here, stored):
    def analyse(name):
        here.accspy("analyse", "-o", name, stored / f"{name}.sqlite")
        return here.folder / name

    return analyse


@pytest.fixture
def run(here, stored, analysed):
    return lambda name: read_run(here, analysed(name), (stored / f"{name}.txt").read_text())


@pytest.mark.parametrize(
    "name",
    [
        *sorted(set(STALLS) - {"gc_full_collection", "triton_constexpr_stride"}),
        "checkpoint_in_loop-perf_uneven",
        "compile_inference_mode-perf",
        "compile_inference_mode-shared_gpu",
        "conv_on_new_thread-perf_other_kernels",
        "cudnn_benchmark_sizes-again",
        "cudnn_benchmark_sizes-compiles",
        "dataloader_each_epoch-perf",
        "dataloader_each_epoch-slow_forks",
        "dataloader_each_epoch-perf_unread_forks",
        "dataloader_each_epoch-perf_finalizer",
        "late_first_inverse-shared_gpu",
    ],
)
def test_each_stall_has_its_excess_and_its_fix(run, name):
    check_stalls(name.split("-")[0], run(name))


@pytest.mark.parametrize(
    "name", ["empty_cache_each_step", "empty_cache_each_step-perf", "fft_many_sizes"]
)
def test_repeated_work_has_the_cost_that_its_fix_saved(run, name):
    check_repeats(name.split("-")[0], run(name), run(f"{name}-fix"))


def test_the_gates_see_a_stall_after_passes_that_another_job_slowed(here, analysed):
    path = analysed("compile_inference_mode-shared_gpu")
    assert "pass 11" in here.accspy("check", path, "--max-stall=20ms", status=1).stdout
    here.accspy("check", path, "--no-cold-after=steady", status=1)


def test_passes_that_waited_for_another_job_have_no_cold_cost(analysed):
    trace = Trace(analysed("late_first_inverse-shared_gpu"))
    sql = "select distinct iteration from cold_costs where iteration not null order by 1"
    assert trace.column(sql) == [1, 10]


def test_a_tuner_that_compiles_is_the_first_fix_for_the_start(analysed):
    trace = Trace(analysed("cudnn_benchmark_sizes-compiles"))
    fix = trace.rows("select * from startup_fixes order by cost_ns desc")[0]
    assert (fix.cause, fix.saves_ns) == ("autotune", None)
    assert "cudnn.benchmark = False" in fix.advice
    compiling_ns = trace.value(
        "select sum(duration_ns) from startup where cause = 'runtime_compile'"
    )
    assert compiling_ns <= fix.cost_ns <= compiling_ns * 1.15


def test_a_loop_of_graphs_outweighs_its_set_up(analysed):
    trace = Trace(analysed("jax_training"))
    assert trace.column("select passes from loops") == [8]
    assert trace.value("select waited_ns from starts") / MS == pytest.approx(4917, rel=0.03)
    unnamed = "select total(duration_ns) from startup where cause = 'host_work' and stack is null"
    assert trace.value(unnamed) / MS < 4917 * 0.15


def test_a_thread_that_tuned_in_the_first_pass_does_not_in_the_others(analysed):
    trace = Trace(analysed("compiled"))
    assert trace.column("select passes from loops") == [8]
    assert trace.column("select distinct iteration from cold_costs where cause = 'autotune'") == [1]


def test_a_kernel_that_is_made_anew_for_each_pass(run):
    made = run("numba_nested_kernel")
    assert made.first_finding.startswith("runtime_compile")
    assert REPEATS["numba_nested_kernel"][2] in made.first_finding
    cost_ns = made.trace.value("select cost_ns from findings where effect = 'at_stake'")
    assert cost_ns / MS == pytest.approx(sum(made.passes_ms[1:]), rel=0.1)


@pytest.mark.parametrize(
    ("name", "number"),
    [("late_first_inverse", 40), ("conv_on_new_thread-perf_other_kernels", 8)],
)
def test_a_pass_that_differs_or_comes_before_one_that_does_has_its_own_time(run, name, number):
    found = run(name)
    ns = found.trace.value("select duration_ns from iterations where iteration = ?", number)
    assert ns / MS == pytest.approx(found.passes_ms[number - 1], rel=0.1)


def test_a_stall_in_the_last_pass_is_whole(here, stored, run):
    """The run is cut off after pass 10, which is the first to invert a matrix."""
    found = run("late_first_inverse")
    end_ns = found.trace.value("select start_ns + duration_ns from iterations where iteration = 10")
    path = here.folder / "short.sqlite"
    path.write_bytes((stored / "late_first_inverse.sqlite").read_bytes())
    with closing(sqlite3.connect(path)) as db, db:
        for table in ("t_launch", "t_copy", "t_call", "t_phase", "t_sample", "t_host_call"):
            db.execute(f"delete from {table} where start_ns >= ?", [end_ns])
    here.accspy("analyse", path)
    stalls = Trace(path).tuples("select iteration, sum(duration_ns) / 1e6 from stalls group by 1")
    assert stalls == [(10, pytest.approx(found.passes_ms[9], rel=0.15))]
