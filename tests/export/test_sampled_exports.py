"""The page and the timeline of a trace from ACCSPY_GPU=sampled."""

import re

import pytest
from e2e.test_sampled import sampled
from export.test_page import column
from export.test_timeline import Timeline


@pytest.fixture
def trace(here):
    script = """
        start(); long = find(load(), "long"); brief = find(load(), "brief")
        for _ in range(20):
            for _ in range(50): launch(long, 300); launch(brief, 20)
            synchronise()
    """
    return sampled(here, script)


def test_the_page_says_short_and_gives_no_total_of_a_sample(here, show, trace):
    page = show(trace.path)
    assert re.search(r"^  brief .* short ", here.accspy("report", trace.path).stdout, re.M)
    assert page.texts("#kernels tr.row code") == ["long", "brief"]
    assert column(page, "GPU warm") == ["300 us", "short"]
    assert column(page, "GPU total") == ["\u2013"] * 2
    assert "from a sample" in page.text(".warning")

    page.each(".opener", "e.click()")
    long, brief = page.texts(".panel")
    timed = trace.value("select warm_launches from kernel_statistics where clock = 'gpu'")
    assert f"On the device, a sample of {timed} warm launches" in long
    assert "In the launch call, 999 warm launches" in long
    assert ["about" in label for label in page.each(".histogram", "e.ariaLabel")] == [0, 1, 0]
    assert "warm medianshort" in brief and "On the device: short." in brief
    assert not re.search("null|undefined|NaN|-1", page.text("#kernels"))


def test_the_timeline_draws_nothing_on_the_device(here, trace):
    timeline = Timeline(here, trace.path)
    assert "not drawn on the device" in here.last.stderr
    assert (timeline.times("kernel"), timeline.arrows) == ([], [])
    calls = [each.args for each in timeline.slices if each.cat == "launch"]
    assert len(calls) == 2000
    times = trace.column("select gpu_ns from launches where gpu_ns not null order by start_ns")
    assert times and [call["gpu_ns"] for call in calls if "gpu_ns" in call] == times
    short = trace.value("select count(sample_weight) from launches where gpu_ns is null")
    assert sum("too_short" in call for call in calls) == short > 0
