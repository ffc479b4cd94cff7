"""From the program's calls to the steady state's findings and tables."""

import csv
import io
import json
import re
import shlex

import pytest

from made_up import rederive
from support import ROOT, US

COPIES = """
    start(); kernel = find(load(), "k"); device = make("cuMemAlloc_v2", 1)
    size = ctypes.c_size_t({size}); host = ctypes.create_string_buffer({size})
    for number in range(1, {count}):
        {change}
        call("cuMemcpyHtoD_v2", device, host, size)
        launch(kernel, 100)
        time.sleep(0.0012)
        {after}
"""


def copying(here, size, change="", after="", count=80, **settings):
    script = "\n    import time" + COPIES.format(size=size, change=change, after=after, count=count)
    return here.script(script, **settings)


@pytest.mark.parametrize("mode", ["full", "off"])
def test_resources_and_occupancy_are_recorded(here, mode):
    trace = here.script(
        'start(); launch(find(load(), "greedy"), 900, 128, times=3)', ACCSPY_GPU=mode
    )
    columns = "registers, static_shared_bytes, local_bytes, occupancy"
    for view in ("kernels", "shapes", "launches"):
        assert set(trace.tuples(f"select {columns} from {view}")) == {(200, 64, 16, 0.125)}
    assert trace.value("select occupancy_limit from shapes") == "registers"
    assert trace.tuples("select name, processors from devices") == [("stand-in, not a GPU", 100)]
    assert list(trace.warm_findings()) == (["low_occupancy"] if mode == "full" else [])
    report = here.accspy("report", "--by", "shape").stdout
    assert "grid 900, block 128, 200 registers, 64 B shared, 16 B local, occupancy 13%" in report
    assert bool(re.search(r"^  host +2 ", report, re.M)) == (mode == "off")


def test_a_graphs_nodes_count_with_the_same_launches_outside_it(here):
    trace = here.script(
        """
        start(); stream = make("cuStreamCreate", 0); kernel = find(load(), "k")
        graph = capture(stream, lambda: launch(kernel, stream=stream))
        call("cuGraphLaunch", graph, stream); launch(kernel)
        """
    )
    assert trace.tuples("select launches, registers from shapes") == [(2, 32)]


@pytest.mark.parametrize(
    ("name", "grid", "rule", "evidence"),
    [
        ("k", 40, "small_grid", "40 blocks of 32 threads on a device with 100 multiprocessors"),
        ("k", 100, None, None),
        ("ncclKernel", 40, None, None),
        ("nothing", 1, "empty_kernel", "only 4 registers. The compiler may have removed"),
        ("nothing", 100, None, None),
        ("k", 1, None, None),
    ],
)
def test_kernel_findings(here, name, grid, rule, evidence):
    trace = here.script(f"start(); launch(find(load(), {name!r}), {grid}, times=20)")
    found = trace.warm_findings()
    assert list(found) == ([rule] if rule else [])
    if rule:
        assert (found[rule].kernel, found[rule].cost_ns) == (name, 20 * (grid * US + 32))
        assert evidence in " ".join(here.accspy("report").stdout.split())


def test_an_empty_warm_up_is_no_finding(here):
    trace = here.script(
        'start(); launch(find(load(), "nothing")); launch(find(load(), "k"), 100, times=5)'
    )
    assert trace.warm_findings() == {}


@pytest.mark.parametrize(
    ("size", "change", "rule"),
    [
        (1 << 19, "", "repeated_copy"),
        (1 << 19, "host[0] = number", "pageable_copies"),
        (1 << 19, "host[size.value - 1] = number // 50", "pageable_copies"),
        (1 << 19, "device = c_void_p(device.value + size.value)", "pageable_copies"),
        (8000, "", "tiny_copies"),
    ],
)
def test_copy_findings(here, size, change, rule):
    found = copying(here, size, change, STANDIN_COPY_MS=1).warm_findings()
    assert list(found) == [rule]
    assert found[rule].function == "call"


def test_a_buffer_that_changes_late_is_not_called_the_same(here):
    found = copying(here, 1 << 19, "host[0] = max(number - 150, 0)", count=300).warm_findings()
    assert list(found) == ["pageable_copies"]


def test_a_buffer_that_goes_to_and_fro(here):
    back = 'ctypes.memset(host, number, size.value); call("cuMemcpyDtoH_v2", host, device, size)'
    found = copying(here, 1 << 19, after=back).warm_findings()
    assert "were as they had come from the device" in found["repeated_copy"].evidence


def test_a_buffer_that_cannot_be_read_does_no_harm(here):
    trace = copying(here, 1 << 19, "host = c_void_p(4096)")
    assert list(trace.warm_findings()) == ["pageable_copies"]
    assert set(trace.column("select buffer from copies")) == {4096}


SITES = """\
start(); kernel = find(load(), "=k"); device = make("cuMemAlloc_v2", 1)
for _ in range(5):
    driver.cuLaunchKernel(kernel, 200, 1, 1, 32, 1, 1, 0, None, None, None)
    driver.cuLaunchKernel(kernel, 200, 1, 1, 32, 1, 1, 0, None, None, None)
    driver.cuMemcpyHtoD_v2(device, b"x", ctypes.c_size_t(1500))
"""


@pytest.mark.parametrize("stacks", ["all", "cold", "off"])
def test_by_site(here, stacks):
    trace = here.script(SITES, ACCSPY_STACKS=stacks)
    rows = json.loads(here.accspy("report", "--by", "site", "--format", "json").stdout)
    assert {(r["line"], r["kind"], r["count"], r["average_ns"], r["exact"]) for r in rows} == {
        "all": {
            (4, "kernel", 5, 200_032, 1),
            (5, "kernel", 5, 200_032, 1),
            (6, "copy", 5, 2000, 1),
        },
        "cold": {(4, "kernel", 10, 200_032, 0), (6, "copy", 5, 2000, 0)},
        "off": {(None, "kernel", 10, 200_032, 0), (None, "copy", 5, 2000, 0)},
    }[stacks]
    text = here.accspy("report", "--by", "site").stdout
    assert ("record with ACCSPY_STACKS=all" in text) == (stacks != "all")
    assert re.search(r"=k +(5|10) +200 +32 +[12]\.00 ms +200 us +200 us +200 us$", text, re.M)
    assert stacks == "off" or "kernels none, data 10.0 us" in text
    assert trace.value("select sum(total_ns) from site_totals") == 10 * 200_032 + 5 * 2000


@pytest.mark.parametrize("table", ["shapes", "statistics", "histograms", "sites"])
def test_every_table_as_json_and_csv(here, table):
    here.script(SITES)
    rows = json.loads(here.accspy("report", "--table", table, "--format", "json").stdout)
    text = here.accspy("report", "--table", table, "--format", "csv").stdout
    records = list(csv.DictReader(io.StringIO(text)))
    assert (len(records), list(records[0])) == (len(rows), list(rows[0]))
    assert (rows[0]["kernel"], records[0]["kernel"]) == ("=k", "'=k")


def test_statistics_go_on_after_rows_stop_and_shapes_are_limited(here):
    trace = here.script(
        """
        start(); kernel = find(load(), "k"); other = find(load(), "other")
        launch(kernel, 7, times=60_000)
        for grid in range(1, 400): launch(other, grid)
        """,
        ACCSPY_MAX_MB=1,
    )
    assert trace.value("select count(*) from launches") < 60_000
    assert trace.tuples(
        "select warm_launches, median_ns from kernel_statistics"
        " where kernel = 'k' and clock = 'gpu'"
    ) == [(59_999, 7032)]
    assert "143 launches are left out" in here.accspy("report", "--by", "shape").stdout


def test_compare_sees_shapes_that_were_not_followed(here):
    script = """
        start(); kernel = find(load(), "k")
        for grid in range(1, 257): launch(kernel, grid, times=4)
        launch(kernel, {}, times=2000)
    """
    for name, grid in {"a": 300, "b": 600}.items():
        here.script(script.format(grid), ACCSPY_OUTPUT=f"{name}.sqlite")
    here.accspy("compare", "a.sqlite", "a.sqlite", "--fail-above=5")
    here.accspy("compare", "a.sqlite", "b.sqlite", "--fail-above=5", status=1)


def test_compare_sets_causes_side_by_side(here):
    script = "start(); launch(find(load(PTX), 'k'), 100, times=9)"
    here.script(script, ACCSPY_OUTPUT="a.sqlite", STANDIN_COMPILE_MS=200)
    here.script(script, ACCSPY_OUTPUT="b.sqlite", ACCSPY_GPU="off")
    result = json.loads(here.accspy("compare", "a.sqlite", "b.sqlite", "--format=json").stdout)
    (jit,) = (row for row in result["causes"] if row["cause"] == "jit_compile")
    assert (jit["after_ns"], jit["ratio"], jit["verdict"]) == (0, None, "faster")
    assert "The recording mode differs" in result["warnings"][0]["warning"]


@pytest.mark.parametrize("page", ["noise", "poor-launches", "compare", "empty-kernels"])
def test_the_manual_shows_what_its_real_traces_give(here, page):
    here.run("tar", "xf", ROOT / "examples/steady/traces.tar.xz")
    for path in here.folder.iterdir():
        rederive(here.build, path)
    text = (ROOT / f"docs/{page}.md").read_text()
    command, shown = re.search(r"```\n\$ accspy ([^\n]*)\n(.*?)```", text, re.S).groups()
    assert shown in here.accspy(*shlex.split(command)).stdout
