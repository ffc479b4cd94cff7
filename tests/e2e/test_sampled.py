"""ACCSPY_GPU=sampled. The stand-in's events read 2.5 us more than the kernels between them."""

import itertools
import re
import statistics

import pytest

from support import US

LONG = 'start(); kernel = find(load(), "long")\n'


def sampled(here, script, **settings):
    """With events that complete only at a wait, the device never waited for the host."""
    trace = here.script(script, **{"ACCSPY_GPU": "sampled", "STANDIN_EVENTS_LATE": 1, **settings})
    assert trace.tuples("select gpu_timing, lost_records from processes") == [("sampled", 0)]
    return trace


def test_a_few_launches_are_timed_without_cupti(here):
    script = """
        start(); long = find(load(), "long"); short = find(load(), "short")
        for _ in range(50):
            for _ in range(100): launch(long, 300); launch(short, 20)
            synchronise()
        print("cupti" in open("/proc/self/maps").read())
    """
    trace = sampled(here, script)
    assert here.last.stdout == "False\n"
    long, short = trace.rows("select * from kernels order by kernel")
    assert (long.launches, long.too_short) == (5000, 0)
    assert [long.first_gpu_ns, long.warm_gpu_ns] == pytest.approx([300_032] * 2, abs=1)
    assert (short.first_gpu_ns, short.warm_gpu_ns, short.too_short) == (None, None, 1)
    assert 150 <= long.timed_launches <= 180
    assert trace.value("select count(sample_weight) from launches where kernel = 'short'") < 30
    for kernel, block in {"long": 32, "short": 1024}.items():
        stood_for = trace.value("select sum(sample_weight) from launches where kernel = ?", kernel)
        assert abs(stood_for - 5000) <= block
    assert trace.value("select count(host_ns) - count(gpu_start_ns) from launches") == 10_000
    assert trace.tuples(
        "select kernel, warm_launches from kernel_statistics where clock='gpu'"
    ) == [("long", long.timed_launches - 1)]
    report = here.accspy("report").stdout
    assert re.search(r"^  short .* - +short ", report, re.M)
    assert "which sampling can't resolve" in report
    assert (
        trace.column("select name from calls where name like '%Sync%'") == ["cuCtxSynchronize"] * 50
    )


def test_the_sample_favours_neither_early_launches_nor_a_place_in_a_cycle(here):
    """Times rise through the run, and every other launch is longer by far."""
    script = """
        start(); library = load(); kernels = [find(library, f"k{i}") for i in range(40)]
        for number in range(1000):
            for kernel in kernels: launch(kernel, 200 + number // 5 + number % 2 * 400)
            if number % 4 == 3: synchronise()
    """
    trace = sampled(here, script)
    mean_ns = trace.value(
        "select sum(gpu_ns * sample_weight) / sum(sample_weight) from launches where not cold"
    )
    assert mean_ns == pytest.approx(500 * US, rel=0.06)
    odd = trace.value("select avg(ordinal % 2) from launches where sample_weight > 1")
    assert odd == pytest.approx(0.5, abs=0.06)


def test_a_kernel_that_is_short_at_first_is_sampled_closely_once_it_is_long(here):
    script = """
        start(); kernel = find(load(), "k")
        for n in range(3000): launch(kernel, 20 if n < 100 else 300); synchronise()
    """
    trace = sampled(here, script)
    assert trace.value("select count(*) from launches where sample_weight and ordinal <= 100") <= 6
    assert trace.value("select max(sample_weight) from launches where ordinal > 2300") == 32
    assert trace.value("select sum(sample_weight) from launches") == pytest.approx(3000, abs=32)


@pytest.mark.parametrize(
    ("grid", "blocks"), [(3, [1, 2, 6, 18, 54]), (300, [1, 2, 2, 2, 2, 2])], ids=["short", "long"]
)
def test_each_block_of_launches_gives_one_sample(here, grid, blocks):
    script = f"""
        start(); library = load()
        for i in range(40):
            kernel = find(library, f"k{{i}}")
            launch(kernel, {grid}); synchronise()
            launch(kernel, {grid}, times={sum(blocks) - 1}); synchronise()
    """
    trace = sampled(here, script)
    for i in range(40):
        drawn = trace.rows(
            "select ordinal, sample_weight from launches where kernel = ? and sample_weight"
            " order by ordinal",
            f"k{i}",
        )
        assert [launch.sample_weight for launch in drawn] == blocks
        for launch, end in zip(drawn, itertools.accumulate(blocks)):
            assert end - launch.sample_weight < launch.ordinal <= end


def test_medians_follow_the_whole_run(here):
    script = """
        start(); library = load(); kernels = [find(library, f"k{i}") for i in range(10)]
        for number in range(4000):
            for kernel in kernels: launch(kernel, 200 + number // 20)
            if number % 8 == 7: synchronise()
    """
    medians = sampled(here, script).column("select warm_gpu_ns from kernels")
    assert statistics.mean(medians) == pytest.approx(300 * US, rel=0.03)


def test_a_reading_that_the_host_may_have_lengthened_is_dropped(here):
    trace = here.script(
        LONG + "launch(kernel, 300); synchronise()", ACCSPY_GPU="sampled", STANDIN_FIRST_LAUNCH_MS=5
    )
    assert trace.tuples("select gpu_ns, sample_weight from launches") == [(None, None)]


def test_capture_is_left_alone(here):
    """Each stream has its own kernel, so draws are sure to fall on both. 30 launches give ten."""
    script = """
        start(); kernel = find(load(), "long"); live = find(load(), "live")
        captured, other = make("cuStreamCreate", 0), make("cuStreamCreate", 0)
        def work():
            for _ in range(30):
                launch(kernel, 300, stream=captured); launch(live, 300, stream=other)
                call("cuStreamSynchronize", other)
        launch(kernel, 300, times=4)
        call("cuGraphLaunch", capture(captured, work), captured); synchronise()
    """
    trace = sampled(here, script)
    assert trace.value("select sum(captured) from calls") == 30
    assert trace.value("select count(gpu_ns) from launches where kernel = 'live'") in (10, 11)


@pytest.mark.parametrize("ending", ["cuDevicePrimaryCtxReset_v2", "standinUntracedReset"])
def test_events_are_not_touched_once_their_context_has_gone(here, ending):
    script = f"""
        start(); kernel = find(load(), "long")
        for _ in range(30):
            launch(kernel, 300, times=9); call("{ending}", 0); start()
            launch(kernel, 300, times=9); synchronise()
    """
    trace = sampled(here, script)
    assert trace.value("select count(*) from launches") == 540
    assert trace.value("select count(gpu_ns) from launches where start_ns > 0") > 3


def test_threads_share_the_timers(here):
    trace = here.trace(*here.steady(8, 5000), ACCSPY_GPU="sampled", STANDIN_EVENTS_LATE=1)
    assert trace.tuples("select count(*), count(gpu_ns) from launches") == [(40_000, 0)]
    trace = here.trace(*here.steady(8, 5000), ACCSPY_GPU="sampled", ACCSPY_OUTPUT="u.sqlite")
    errors = trace.column(
        "select abs(gpu_ns / (grid_x * 1e3 + block_x) - 1) from launches where gpu_ns not null"
    )
    assert len(errors) > 200
    assert max(errors) < 0.06


@pytest.mark.parametrize("other", [10, 200])
def test_a_sites_total_is_estimated_or_unknown(here, other):
    script = f"""
        start(); kernel = find(load(), "k")
        for n in range(3000):
            launch(kernel, 900 if n < 100 else {other}); synchronise()
    """
    total_ns = sampled(here, script).value("select total_ns from site_totals")
    assert total_ns == (None if other == 10 else pytest.approx(670_000 * US, rel=0.05))


def test_the_first_launch_that_is_accepted_is_drawn(here):
    script = LONG + (
        "for _ in range(3): assert try_launch(kernel, 300, block=2048) == 1\n"
        "launch(kernel, 300, times=3); synchronise()"
    )
    trace = sampled(here, script)
    weights = trace.column("select sample_weight from launches where result = 0 order by start_ns")
    assert weights in ([1, 2, None], [1, None, 2])
    assert trace.value("select first_gpu_ns from kernels") == pytest.approx(300_032, abs=1)


def test_a_kernel_that_stops_being_short_fails_the_gate(here):
    for name, grid in {"a": 50, "b": 900}.items():
        script = LONG + f"launch(kernel, {grid}, times=40); synchronise()"
        sampled(here, script, ACCSPY_OUTPUT=f"{name}.sqlite")
    text = here.accspy("compare", "a.sqlite", "b.sqlite", "--fail-above=5", status=1).stdout
    assert re.search(r"long +- +900 us +- +over 8.57 +slower: FAIL", text)
    assert "under 0.12" in here.accspy("compare", "b.sqlite", "a.sqlite", "--fail-above=5").stdout


@pytest.mark.parametrize("streams", [1, 2])
def test_a_small_grid_is_a_finding_only_on_one_stream(here, streams):
    script = f"""
        start(); kernel = find(load(), "k")
        streams = [make("cuStreamCreate", 0) for _ in range({streams})]
        for n in range(40): launch(kernel, 40, 1000, streams[n % {streams}]); synchronise()
    """
    trace = sampled(here, script, STANDIN_EVENTS_TENFOLD=1)
    assert list(trace.warm_findings()) == ["small_grid"] * (streams == 1)
