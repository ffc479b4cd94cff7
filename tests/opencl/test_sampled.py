"""With ACCSPY_GPU=sampled, few launches get an event, and the program still can't tell."""

import json

import pytest

from support import MS

LATE = "select duration_ns from cold_costs where tid is null and kernel = 'add' order by start_ns"


def sampled(here, *command, **settings):
    trace = here.trace(here.programs / command[0], *command[1:], ACCSPY_GPU="sampled", **settings)
    state = "select complete, lost_records, gpu_timing from processes"
    assert trace.tuples(state) == [(1, 0, "sampled")]
    return trace


@pytest.mark.parametrize("part", ["queues", "events", "errors", "destructor", "kernels", "copies"])
def test_the_program_sees_what_it_would_have(here, part):
    bare = here.run(here.programs / "cl_tour", part).stdout
    trace = sampled(here, "cl_tour", part)
    assert here.last.stdout == bare
    assert trace.value("select count(gpu_ns) from copies") == 0
    assert trace.rows("select * from kernels where first_gpu_ns is null") == []


def test_few_launches_are_timed_and_they_stand_for_all(here):
    trace = sampled(here, "launch_loop_cl", 50_000, "own_events")
    assert json.loads(here.last.stdout)["queue_references"] < 10  # each live event holds one
    counts = "count(*), count(sample_weight), sum(sample_weight), count(gpu_start_ns)"
    ((launches, samples, weight, starts),) = trace.tuples(f"select {counts} from launches")
    assert (launches, starts) == (50_000, 0)
    assert 50 < samples < launches / 25
    assert abs(weight - launches) < 1024
    assert 0 < trace.value("select warm_gpu_ns from kernels where not too_short") < MS


def test_the_report_names_no_limit_that_is_only_cudas(here):
    report = here.accspy("report", sampled(here, "cl_tour", "probes").path).stdout
    assert "a sample of each kernel's launches. Copies have none." in " ".join(report.split())


def test_the_first_launch_that_is_accepted_is_drawn(here):
    trace = sampled(here, "cl_tour", "probes")
    weights = trace.column("select sample_weight from launches where result = 0 order by start_ns")
    assert weights in ([1, 2, None], [1, None, 2])
    assert trace.value("select first_gpu_ns from kernels") > 0


def test_a_late_compile_is_found_in_a_launch_that_was_not_drawn(here, tmp_path):
    trace = sampled(here, "cl_tour", "resized", POCL_CACHE_DIR=tmp_path / "empty")
    compiles = trace.column(LATE)
    assert len(compiles) == 2 and min(compiles) >= 5 * MS
    assert trace.value("select count(sample_weight) from launches") < 200


@pytest.mark.parametrize("part", ["behind", "beside"])
def test_waiting_for_an_untimed_kernel_is_no_compile(here, part):
    here.run(here.programs / "cl_tour", part)  # fills the cache
    trace = sampled(here, "cl_tour", part, POCL_MAX_PTHREAD_COUNT=1)
    slow = "from launches where kernel = 'slow'"
    assert trace.tuples(f"select count(*), count(gpu_ns) {slow}") == [(3, 2)]
    assert sum(trace.column(LATE)) < trace.value(f"select min(gpu_ns) {slow}") / 2
