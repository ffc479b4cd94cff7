"""Causes, passes and findings on a real GPU."""

import sys

import pytest

from gpu_support import SCRIPTS, python_with
from support import MS, ROOT


def test_the_gallery(here, build, request):
    built = request.config.getoption("--gallery")
    options = [f"--programs={request.config.invocation_params.dir / built}"] if built else []
    command = sys.executable, ROOT / "scripts/gallery.py", f"--build={build}", "--traces=."
    print(here.run(*command, *options).stdout)


@pytest.mark.parametrize(
    ("workload", "module"),
    [
        ("conv", "torch"),
        ("transformer", "torch"),
        ("jax", "jax"),
        ("triton", "triton"),
        ("cupy", "cupy"),
        ("openacc", "sys"),
    ],
)
def test_the_first_pass_has_causes(here, build, programs, workload, module):
    if workload == "openacc" and not (programs / "transpose_acc").exists():
        pytest.skip("no GCC with nvptx offloading built the program")
    command = python_with(module, ROOT / "scripts/first_pass.py")
    options = f"--build={build}", f"--programs={programs}", "--traces=."
    print(here.run(*command, *options, workload).stdout)


@pytest.mark.parametrize("kind", ["warm", "sizes", "counts", "data"])
def test_no_finding_where_nothing_is_cold(here, programs, kind):
    trace = here.trace(programs / "not_cold", kind)
    assert trace.findings() == []
    assert trace.value("select passes from loops") in (10, 11)  # with the warm-up


@pytest.mark.parametrize(("kind", "state"), [("sleep", "asleep in "), ("spin", "computing in ")])
def test_a_sleep_and_a_spin_are_told_apart(here, programs, kind, state):
    finding = here.trace(programs / "not_cold", kind).findings()[0]
    assert finding.rule == "host_work"
    assert state in finding.evidence
    assert finding.cost_ns == pytest.approx(50 * MS, rel=0.15)


def test_a_warm_server_passes_its_check(here):
    trace = here.trace(*python_with("torch", SCRIPTS / "torch_server.py"))
    assert trace.tuples("select range_name, passes from loops") == [("request #", 6000)]
    assert [finding for finding in trace.findings() if finding.rule != "jit_compile"] == []
    here.accspy("check", trace.path, "--no-cold-after", "warm-up")


def test_a_late_load_is_found_at_its_python_line(here):
    trace = here.trace(*python_with("torch", SCRIPTS / "torch_server.py"), "late")
    (finding,) = (finding for finding in trace.findings() if finding.rule == "late_cold_work")
    assert (finding.iteration, finding.function) == (5000, "serve")
    assert (
        "the rare path" in (SCRIPTS / "torch_server.py").read_text().split("\n")[finding.line - 1]
    )
    here.accspy("check", trace.path, "--no-cold-after", "warm-up", status=1)


@pytest.mark.parametrize(("tuner", "fix"), [("cudnn", "benchmark = False"), ("triton", "TRITON_")])
def test_a_frameworks_trials_are_autotuning_and_not_the_loop(here, tuner, fix):
    trace = here.trace(*python_with("triton", SCRIPTS / "autotuned.py"), tuner)
    assert trace.value("select passes from loops") in (9, 10)  # a sample may take one for a trial
    assert any(f.rule == "autotune" and fix in f.advice for f in trace.findings())


def test_costs_after_a_million_launches_and_in_pass_one_million(here, programs):
    trace = here.trace(programs / "long_run", 10**6, 1_200_000, 10**6)
    assert trace.tuples("select passes, has_more from loops") == [(1_200_000, 0)]
    first = trace.value("select sum(duration_ns) from cold_costs where iteration = 1")
    assert 0.29e9 < first < 0.33e9
    late = "select distinct iteration from cold_costs where kernel glob 'late*'"
    assert trace.column(late) == [10**6]
    here.check_analysis(trace, without=("launches", "calls", "iterations", "site_totals"))
