"""Each device time goes to the launch or copy that it belongs to. standin.h has their values."""

import os
import signal
import statistics

import pytest

DELIVERIES = [{}, {"STANDIN_RECORDS_EARLY": 1}, {"STANDIN_RECORDS_LATE": 1}]
WRONG_TIMES = "select * from launches where gpu_ns is not grid_x * 1000 + block_x"


@pytest.mark.parametrize("delivery", DELIVERIES)
def test_across_threads(here, delivery):
    trace = here.trace(here.programs / "launcher_per_thread", 4, 3000, **delivery)
    assert trace.rows(WRONG_TIMES) == []
    assert trace.column("select ordinal from launches") == list(range(1, 12001))
    assert trace.tuples("select complete, gpu_timing, lost_records from processes") == [
        (1, "full", 0)
    ]


def test_host_and_device_share_a_clock(here):
    """The stand-in starts a kernel during its launch call."""
    trace = here.trace(here.programs / "launcher", 1, 101, STANDIN_INIT_MS=100)
    assert (
        abs(statistics.median(trace.column("select gpu_start_ns - start_ns from launches"))) < 1e6
    )
    assert trace.value("select min(start_ns) from launches") > 100e6


def test_medians_are_over_warm_launches(here):
    trace = here.script("""
        start(); kernel = find(load(), "k")
        for grid in [900, 5, 1, 4, 100]:
            launch(kernel, grid, 1)
    """)
    kernel = trace.row("select * from kernels")
    assert (kernel.first_gpu_ns, kernel.warm_gpu_ns, kernel.shapes_vary) == (900001, 4501, 1)
    warm = statistics.median(trace.column("select host_ns from launches where not cold"))
    assert kernel.warm_host_ns == pytest.approx(warm, rel=0.005)


def test_a_time_that_comes_long_after_its_row_is_filled_in(here):
    script = """
        import time
        start(); launch(find(load(), "k"), 3, times=3)
        call("cuMemsetD8_v2", make("cuMemAlloc_v2", 1), 0, ctypes.c_size_t(7))
        time.sleep(1.7)
    """
    trace = here.script(script, STANDIN_RECORDS_LATE=1)
    assert trace.tuples("select first_gpu_ns, warm_gpu_ns from kernels") == [(3032, 3032)]
    assert trace.tuples("select gpu_ns from copies union all select gpu_ns from copy_totals") == [
        (507,),
        (507,),
    ]


def test_a_kernel_that_never_ended_has_no_time(here):
    trace = here.script('start(); launch(find(load(), "endless"))')
    assert trace.tuples("select gpu_start_ns, gpu_ns from launches") == [(None, None)]
    assert "1 of 1 launches have no device time" in here.accspy("report").stdout


def test_every_kind_of_launch(here):
    trace = here.script("""
        start(); kernel = find(load(), "k")
        call("cuLaunchCooperativeKernel", kernel, 1, 2, 3, 4, 5, 6, 7, None, None)
        call("cuLaunchKernelEx", (ctypes.c_uint * 14)(2, 3, 4, 5, 6, 7, 8), kernel, None, None)
    """)
    assert trace.tuples(
        "select grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, gpu_ns"
        " from launches"
    ) == [(1, 2, 3, 4, 5, 6, 7, 1004), (2, 3, 4, 5, 6, 7, 8, 2005)]


GRAPH = """
    start(); library = load(); a, b = find(library, "a"), find(library, "b")
    stream, device = make("cuStreamCreate", 0), make("cuMemAlloc_v2", 1)
    def work():
        launch(a, 2, stream=stream); launch(b, 3, stream=stream); launch(a, 4, stream=stream)
        call("cuMemcpyHtoDAsync_v2", device, b"x", ctypes.c_size_t(9), stream)
    graph = capture(stream, work)
    call("cuGraphLaunch", graph, stream); call("cuGraphLaunch", graph, stream)
    launch(a, 5, stream=stream)
"""


@pytest.mark.parametrize("delivery", DELIVERIES)
def test_a_graph_runs_at_its_launch_and_not_at_its_capture(here, delivery):
    trace = here.script(GRAPH, STANDIN_GRAPH_MS=10, **delivery)
    assert trace.rows(WRONG_TIMES) == []
    assert trace.tuples("select kernel, ordinal, grid_x, graph, host_ns is null from launches") == [
        *[("a", 1, 2, 1, 1), ("b", 1, 3, 1, 1), ("a", 2, 4, 1, 1)],
        *[("a", 3, 2, 1, 1), ("b", 2, 3, 1, 1), ("a", 4, 4, 1, 1)],
        ("a", 5, 5, 0, 0),
    ]
    assert trace.column("select distinct start_ns from launches where graph") == trace.column(
        "select start_ns from calls where name = 'cuGraphLaunch'"
    )
    assert trace.tuples("select direction, bytes, gpu_ns from copies") == [("h2d", 9, 509)] * 2
    assert trace.value("select count(*) from calls where captured") == 4
    assert trace.causes()["graph_setup"] >= 9e6


def test_with_no_cupti_a_graph_is_only_a_call(here):
    trace = here.script(GRAPH, ACCSPY_GPU="off")
    assert trace.column("select grid_x from launches") == [5]
    assert trace.value("select count(*) from calls where name = 'cuGraphLaunch'") == 2


def test_a_launch_by_a_private_route_has_only_a_device_side(here):
    trace = here.script('start(); driver.standin_private_launch(b"_Z6hiddenv")')
    launch = trace.row("select * from launches")
    assert (launch.kernel, launch.gpu_ns, launch.ordinal) == ("hidden()", 7009, 1)
    assert (launch.tid, launch.start_ns, launch.host_ns) == (None, None, None)
    assert launch.gpu_start_ns > 0


@pytest.mark.parametrize(
    "ending", ["call('cuMemFree_v2', at)", "call('cuDevicePrimaryCtxReset_v2', 0); start()"]
)
def test_an_address_is_what_it_was_last_given_out_as(here, ending):
    script = f"""
        start()
        at = make('cuMemAlloc_v2', 4096)
        call('cuMemsetD8_v2', at, 0, 1)
        {ending}
        assert make('cuMemAllocManaged', 4096, 1).value == at.value
        call('cuMemsetD8_v2', at, 0, 2)
    """
    trace = here.script(script, STANDIN_REUSE=1)
    assert trace.column("select host_memory from copies order by bytes") == [None, "managed"]


def test_the_driver_is_not_asked_about_what_it_allocated_also_after_many_contexts(here):
    script = """
        for _ in range(5):
            start()
            for _ in range(100): call('cuMemsetD8_v2', make('cuMemAlloc_v2', 4096), 0, 1)
            call('cuDevicePrimaryCtxReset_v2', 0)
        print(make('standinPointerQueries').value or 0)
    """
    assert here.script(script).value("select count(*) from copies") == 500
    assert here.last.stdout == "0\n"


@pytest.mark.parametrize("program", ["copier", "copier_per_thread"])
@pytest.mark.parametrize("mode", ["full", "off"])
def test_every_kind_of_copy(here, program, mode):
    trace = here.trace(here.programs / program, ACCSPY_GPU=mode)
    copies = trace.rows("select * from copies")
    assert [f"{c.direction} {c.host_memory} {c.bytes}" for c in copies] == (
        here.last.stdout.splitlines()
    )
    assert all(c.gpu_ns == (500 + c.bytes if mode == "full" else None) for c in copies)
    assert trace.tuples(
        "select direction, host_memory, count(*), sum(bytes), sum(host_ns), sum(gpu_ns)"
        " from copies group by 1, 2"
    ) == trace.tuples(
        "select direction, host_memory, copies, bytes, host_ns, gpu_ns"
        " from copy_totals order by 1, 2"
    )


@pytest.mark.parametrize("delivery", DELIVERIES)
@pytest.mark.parametrize(("name", "extra"), [("Async", "None,"), ("Async_v2", "")])
def test_a_time_for_several_copies_of_a_batch_goes_to_none_of_them(here, name, extra, delivery):
    script = f"""
        start()
        device, host = make("cuMemAlloc_v2", 1).value, make("cuMemAllocHost_v2", 1).value
        Four = ctypes.c_uint64 * 4
        call("cuMemcpyBatch{name}", Four(device, device, host, device),
             Four(host, host, device, host), Four(100, 200, 400, 300), ctypes.c_size_t(4),
             None, None, None, {extra} make("cuStreamCreate", 0))
    """
    trace = here.script(script, **delivery)
    assert trace.tuples("select direction, bytes, host_ns, gpu_ns from copies") == [
        ("h2d", 100, None, None),
        ("h2d", 200, None, None),
        ("d2h", 400, None, 900),
        ("h2d", 300, None, 800),
    ]
    assert trace.value("select count(host_ns) from calls where name = 'cuMemcpyBatchAsync'") == 1


def test_allocations_keep_their_sizes(here):
    trace = here.script("""
        start(); call("cuMemFree_v2", make("cuMemAlloc_v2", ctypes.c_size_t(1 << 33)))
    """)
    assert trace.tuples("select name, bytes from calls where name like 'cuMem%'") == [
        ("cuMemAlloc", 1 << 33),
        ("cuMemFree", None),
    ]


def test_a_node_that_is_reported_late_can_still_be_the_first_launch(here):
    script = """
        import time
        start(); kernel, stream = find(load(), "k"), make("cuStreamCreate", 0)
        call("cuGraphLaunch", capture(stream, lambda: launch(kernel, 50, stream=stream)), stream)
        launch(kernel, 2, times=2)
        time.sleep(1.5)
    """
    trace = here.script(script, STANDIN_RECORDS_LATE=1)
    assert trace.tuples("select first_gpu_ns, warm_gpu_ns, grid_x from kernels") == [
        (50032, 2032, 50)
    ]


def test_a_million_launches_wait_in_the_spool_for_a_stopped_collector(here):
    script = """
        import sys
        start(); kernel = find(load(), "k"); print(flush=True); sys.stdin.readline()
        launch(kernel, times=1_000_000); print(flush=True); sys.stdin.readline()
    """
    with here.start(*here.python(script), ACCSPY_OUTPUT="t.sqlite") as program:
        program.stdout.readline()
        collector = here.collector()
        os.kill(collector, signal.SIGSTOP)
        print(file=program.stdin, flush=True)
        program.stdout.readline()
        os.kill(collector, signal.SIGCONT)
    assert here.live().tuples("select count(host_ns), count(gpu_ns) from launches") == [
        (1_000_000, 1_000_000)
    ]
    assert here.live().tuples("select complete, lost_records from processes") == [(1, 0)]
