"""The causes add up to what a program's own clock says."""

import statistics

import pytest


def account_for_first_launch(here, *command, **settings):
    """Returns the first launch's causes, and its excess less the profiler's recorded work."""
    trace = here.trace(*command, **settings)
    origin = trace.value("select started_unix_ns from processes")
    spans = [[int(ns) - origin for ns in line.split()] for line in here.last.stdout.splitlines()]
    first, *warm = [end - start for start, end in spans]
    within = "where start_ns between ? and ?"
    overhead = trace.value(f"select total(duration_ns) from overhead {within}", *spans[0])
    causes = trace.tuples(
        f"select cause, sum(duration_ns) from cold_costs {within} group by 1", *spans[0]
    )
    excess = first - statistics.median(warm) - overhead
    print(f"excess {excess:.0f} ns, overhead {overhead:.0f} ns, causes {causes}")
    return dict(causes), excess


@pytest.mark.parametrize("timed", [[], ["with the wait"]])
def test_causes_add_up_to_the_excess(here, programs, timed):
    shares = []
    for _ in range(9):
        causes, excess = account_for_first_launch(here, programs / "first_launch", *timed)
        assert {"module_load", "function_load"} <= set(causes)
        shares.append(sum(causes.values()) / excess)
    print("shares:", shares)
    assert statistics.median(shares) == pytest.approx(1, abs=0.1)


def test_ptx_is_compiled_and_then_taken_from_the_cache(here, programs, tmp_path):
    program, cache = programs / "first_launch_ptx", tmp_path / "cache"
    causes, excess = account_for_first_launch(here, program, CUDA_CACHE_PATH=cache)
    assert "jit_cache_load" not in causes
    assert causes["jit_compile"] == pytest.approx(excess, rel=0.1)

    causes, excess = account_for_first_launch(here, program, CUDA_CACHE_PATH=cache)
    assert "jit_compile" not in causes
    assert 0 < causes["jit_cache_load"] < excess


def test_compiling_is_inferred_with_no_cupti(here, programs, tmp_path):
    program = programs / "first_launch_ptx"
    settings = {"CUDA_CACHE_PATH": tmp_path / "cache", "ACCSPY_GPU": "off"}
    causes, excess = account_for_first_launch(here, program, **settings)
    assert causes["jit_compile"] == pytest.approx(excess, rel=0.1)

    causes, _ = account_for_first_launch(here, program, **settings)
    assert "jit_compile" not in causes
