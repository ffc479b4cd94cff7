"""The statistics and patterns of warm launches, on seeded times."""

import math
import random
import statistics

import pytest

from support import MS, US

GPU = "select * from kernel_statistics where clock = 'gpu'"

DRAWS = {
    "few": (9, lambda r: r.gauss(50_000, 900)),
    "narrow": (5000, lambda r: r.gauss(1_000_000, 700)),
    "in ticks": (3000, lambda r: round(r.gauss(8000, 100) / 32) * 32),
    "skewed": (200, lambda r: r.lognormvariate(10, 0.5)),
    "wide": (20_000, lambda r: r.lognormvariate(10, 1)),
    "more than are read": (70_000, lambda r: 5000 + r.expovariate(1 / 2000)),
}


def correlated(rng, count, likeness, spread=1000):
    value = rng.gauss(0, 1)
    for _ in range(count):
        value = likeness * value + math.sqrt(1 - likeness**2) * rng.gauss(0, 1)
        yield 100_000 + value * spread


@pytest.mark.parametrize("name", DRAWS)
def test_they_agree_with_numpy_and_scipy(made_up, oracle, name):
    count, draw = DRAWS[name]
    rng = random.Random(1)
    times = [int(draw(rng)) for _ in range(count)]
    trace = made_up().warm(times).finish()
    row, expected = trace.row(GPU), oracle("describe", times)
    assert (row.warm_launches, row.total_ns) == (count, sum(times))
    assert (row.min_ns, row.max_ns) == (expected["min_ns"], expected["max_ns"])
    assert row.mean_ns == pytest.approx(expected["mean_ns"], abs=0.5)
    slack = 0 if len(set(times)) <= 256 else 0.004
    for key in ("median_ns", "p95_ns", "p99_ns"):
        assert row[key] == pytest.approx(expected[key], rel=slack, abs=1)
    assert row.mad_ns == pytest.approx(expected["mad_ns"], rel=slack * 5, abs=1)
    # Chance alone gives a little correlation, which widens the interval.
    width = (expected["highs"][1] - expected["lows"][0]) * (row.correlation_time or 1) ** 0.5
    assert row.median_low_ns <= expected["lows"][1] * (1 + slack)
    assert row.median_high_ns >= expected["highs"][0] * (1 - slack)
    assert row.median_high_ns - row.median_low_ns <= width * 1.2 + row.median_ns * slack
    bins = trace.rows("select * from kernel_histograms where clock = 'gpu'")
    assert sum(each.launches for each in bins) == count
    for each in bins if not slack else []:
        assert each.launches == sum(each.low_ns <= ns < each.high_ns for ns in times)


@pytest.mark.parametrize("count", [0, 1, 2])
def test_hardly_any_warm_launches(made_up, here, count):
    trace = made_up().warm([7000, 9000][:count]).finish()
    assert (
        trace.tuples(
            "select warm_launches, median_ns, p99_ns, mad_ns, median_low_ns, repeats_for_1_percent"
            " from kernel_statistics where clock = 'gpu'"
        )
        == [[], [(1, 7000, 7000, None, None, None)], [(2, 8000, 8980, 1000, None, None)]][count]
    )
    assert trace.value("select launches from shapes") == count + 1
    text = here.accspy("report", "--by", "shape", trace.path).stdout
    assert ("none, as no kernel was launched again" in text) == (count == 0)
    assert "nan" not in text


def test_shapes_are_not_pooled(made_up):
    trace = made_up().warm([5000] * 9, grid=100).warm([90_000] * 8, grid=2000).finish()
    rows = trace.rows(GPU + " order by grid_x")
    assert [(row.grid_x, row.median_ns) for row in rows] == [(100, 5000), (2000, 90_000)]


@pytest.mark.parametrize("likeness", [0, 0.8, 0.98])
def test_the_interval_holds_the_median_whatever_the_correlation(made_up, likeness):
    rng, made = random.Random(2), made_up()
    count = 2500 if likeness > 0.9 else 300
    for kernel in range(50_000 // count):
        made.warm(list(correlated(rng, count, likeness)), name=f"k{kernel}")
    rows = made.finish().rows(GPU)
    assert statistics.mean(r.median_low_ns <= 100_000 <= r.median_high_ns for r in rows) >= 0.89
    # For the side of the median, a correlation of c becomes 2 asin(c) / pi.
    expected = 1 + 4 / math.pi * sum(math.asin(likeness**lag) for lag in range(1, 2000))
    assert statistics.median(r.correlation_time for r in rows) == pytest.approx(expected, rel=0.3)


@pytest.mark.parametrize("likeness", [0, 0.8])
def test_that_many_repeats_give_one_percent(made_up, likeness):
    rng = random.Random(3)
    trace = made_up().warm(list(correlated(rng, 5000, likeness, 5000))).finish()
    repeats = trace.row(GPU).repeats_for_1_percent
    medians = [statistics.median(correlated(rng, repeats, likeness, 5000)) for _ in range(300)]
    assert 0.90 <= statistics.mean(abs(m - 100_000) <= 1000 for m in medians) <= 0.99


def patterns(made):
    return {row.pattern: row for row in made.finish().rows("select * from kernel_patterns")}


def test_plain_noise_has_no_pattern(made_up):
    rng, made = random.Random(4), made_up()
    draws = [draw for _, draw in DRAWS.values()] + [lambda r: r.uniform(10_000, 20_000)]
    for kernel in range(210):
        for _ in range(rng.choice([30, 60, 400])):
            made.idle(rng.choice([0, 0, 0, 5 * MS]))
            if rng.random() < 0.1:
                made.copy(900, beside=True)
            made.launch(draws[kernel % len(draws)](rng), name=f"k{kernel}")
    assert len(made.finish().rows("select * from kernel_patterns")) <= 4


@pytest.mark.parametrize("cycle", [None, 3])
def test_two_modes(made_up, cycle):
    rng = random.Random(5)
    slow = [i % 3 == 0 if cycle else rng.random() < 1 / 3 for i in range(300)]
    found = patterns(made_up().warm([rng.gauss(30_000 if s else 20_000, 300) for s in slow]))
    assert list(found) == ["two_modes"]
    row = found["two_modes"]
    assert (row.usual_ns, row.other_ns) == pytest.approx((20_000, 30_000), rel=0.01)
    assert (row.share, row.cycle) == (pytest.approx(sum(slow) / 300, abs=0.001), cycle)


@pytest.mark.parametrize("count", [100, 150_000])
@pytest.mark.parametrize("change", [0.1, -0.1])
def test_drift(made_up, count, change):
    rng = random.Random(6)
    times = [rng.gauss(50_000 * (1 + change * i / count), 300) for i in range(count)]
    found = patterns(made_up().warm(times))
    assert list(found) == ["drift"]
    assert found["drift"].other_ns - found["drift"].usual_ns == pytest.approx(
        40_000 * change, rel=0.1
    )


@pytest.mark.parametrize("pattern", ["after_idle", "overlaps_copy", "overlaps_kernel"])
def test_what_the_slow_launches_have_in_common(made_up, here, pattern):
    rng, made = random.Random(7), made_up()
    for _ in range(400):
        slow = rng.random() < 0.04
        if slow and pattern == "after_idle":
            made.idle(10 * MS)
        elif slow and pattern == "overlaps_copy":
            made.copy(20 * US, beside=True)
        elif slow:
            made.launch(20 * US, name="other", beside=True)
        made.launch(rng.gauss(70_000 if slow else 50_000, 300))
    found = patterns(made)
    assert list(found) == [pattern]
    row = found[pattern]
    assert (row.usual_ns, row.other_ns) == pytest.approx((50_000, 70_000), rel=0.01)
    assert row.evidence in " ".join(here.accspy("report", made.path).stdout.split())
    assert row.evidence in here.accspy("report", "--by", "shape", made.path).stdout


@pytest.mark.parametrize("count", [1000, 200_000])
def test_a_launch_bound_loop_is_sized_for_the_whole_run(made_up, count):
    made = made_up()
    for _ in range(count):
        made.launch(2 * US, queued_ns=5 * US)
        made.idle(4 * US)
    finding = made.finish().warm_findings()["launch_bound"]
    assert finding.cost_ns == pytest.approx(count * 5 * US, rel=0.01)
    assert ("scaled up" in finding.evidence) == (count > 60_000)


@pytest.mark.parametrize(
    ("gpu_us", "idle_us", "queued_us"), [(20, 4, 5), (2, 4, 1000), (2, 500, 5)]
)
def test_busy_or_queued_or_host_bound_is_not_launch_bound(made_up, gpu_us, idle_us, queued_us):
    made = made_up()
    for _ in range(1000):
        made.launch(gpu_us * US, queued_ns=queued_us * US)
        made.idle(idle_us * US)
    assert made.finish().warm_findings() == {}


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize("count", [100, 70_000])
def test_a_copy_counts_only_while_no_kernel_runs(made_up, hidden, count):
    made = made_up()
    for _ in range(count):
        made.copy(50 * US, beside=hidden)
        made.launch(60 * US, queued_ns=2 * US)
    found = made.finish().warm_findings()
    assert list(found) == ([] if hidden else ["pageable_copies"])
    assert hidden or found["pageable_copies"].cost_ns == pytest.approx(count * 50 * US, rel=0.02)


def test_a_small_grid_is_no_fault_beside_other_kernels(made_up):
    made = made_up()
    for _ in range(20):
        made.launch(MS, name="fills the rest", beside=True)
        made.launch(MS, grid=4)
    assert made.finish().warm_findings() == {}
