"""Calls that are like a recent one take a short way, and lose nothing by it."""

import pytest

from support import MS


@pytest.mark.parametrize("mode", ["full", "off"])
def test_a_launch_that_repeats_another_keeps_all_that_is_its_own(here, mode):
    """Shapes, streams and contexts alternate, over several chunks, and some launches fail."""
    script = """
        contexts = [start(1), start(0)]; library = load()
        kernels = [find(library, "a"), find(library, "b")]; stream = make("cuStreamCreate", 0)
        for n in range(30_000):
            if n % 1000 == 0: call("cuCtxSetCurrent", contexts[n // 1000 % 2])
            if n % 7001 == 7000:
                call("cuCtxSetCurrent", None); assert try_launch(kernels[0], 1, 32)
                call("cuCtxSetCurrent", contexts[n // 1000 % 2])
            launch(kernels[n // 50 % 2], 1 + n % 3, 32 + n // 9 % 2, stream if n % 5 == 4 else None)
    """
    trace = here.script(script, ACCSPY_GPU=mode)
    rows = trace.tuples(
        "select kernel, grid_x, block_x, device, gpu_ns from launches where result = 0"
        " order by start_ns"
    )
    assert rows == [
        (
            "ab"[n // 50 % 2],
            grid := 1 + n % 3,
            block := 32 + n // 9 % 2,
            0 if n % 5 == 4 else 1 - n // 1000 % 2,
            grid * 1000 + block if mode == "full" else None,
        )
        for n in range(30_000)
    ]
    assert trace.value("select count(*) from launches where result != 0") == 4


def test_a_context_that_is_made_again_unseen_is_noticed_in_a_tight_loop(here):
    script = """
        start(); kernel = find(load(), "k")
        launch(kernel, times=100); call("standinUntracedRestart", 0); launch(kernel, times=100)
    """
    trace = here.script(script, STANDIN_CONTEXT_MS=5)
    assert trace.column("select count(*) from launches group by context") == [100, 100]


def test_more_shapes_than_a_thread_can_keep(here):
    script = """
        start(); kernel = find(load(), "k")
        for n in range(20_000): launch(kernel, 1 + n % 700 // 10, 1 + n % 10)
    """
    trace = here.script(script, ACCSPY_GPU="off")
    assert trace.tuples("select grid_x, block_x from launches order by start_ns") == [
        (1 + n % 700 // 10, 1 + n % 10) for n in range(20_000)
    ]


@pytest.mark.parametrize(
    "question",
    [
        'make("cuKernelGetFunction", kernel)',
        'call("cuKernelSetAttribute", 8, 0, kernel, device)',
        'make("cuOccupancyMaxActiveBlocksPerMultiprocessor", kernel, 32, None)',
    ],
)
@pytest.mark.parametrize(
    "change",
    [
        "device = 1; start(1)",
        'call("cuDevicePrimaryCtxReset_v2", 0); start()',
        'call("standinUntracedRestart", 0)',
        'call("cuLibraryUnload", library); kernel = find(load(), "k")',
    ],
)
def test_a_question_that_was_idle_is_timed_when_it_loads_again(here, question, change):
    script = f"""
        device = 0; start(); library = load(); kernel = find(library, "k")
        launch(find(load(), "other"), times=10)
        for _ in range(5): {question}
        {change}
        for _ in range(5): {question}
    """
    trace = here.script(script, STANDIN_CONTEXT_MS=5, STANDIN_FUNCTION_MS=10)
    loads = trace.column(
        "select duration_ns from cold_costs where cause = 'function_load' and kernel = 'k'"
    )
    assert sum(ns >= 9 * MS for ns in loads) == 2
    recorded = trace.value("select count(*) from calls where name = 'cuKernelGetFunction'")
    assert recorded == 10 * ("cuKernelGetFunction" in question)


def test_a_child_that_ran_no_fork_handlers_repeats_nothing(here):
    script = """
        import os
        start(); kernel = find(load(), "k"); launch(kernel, times=3000)
        child = ctypes.PyDLL(None).syscall(57)  # fork
        launch(kernel, times=10)
        if not child: os._exit(7)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    trace = here.script(script, ACCSPY_GPU="off")
    assert (here.last.stdout, trace.value("select count(*) from launches")) == ("7\n", 3010)
