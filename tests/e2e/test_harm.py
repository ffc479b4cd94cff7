"""A program that is short of stack, disk or memory, or waits for every child, runs as it would."""

import os

import pytest
from stack_use import MARGIN, bytes_by_step, extra_bytes

from support import Trace, eventually

PLACES = ["thread", "coroutine", "signal"]
SMALLEST_STACK = os.sysconf("SC_THREAD_STACK_MIN")


def functions_of_cold_launches(trace):
    return trace.column("select function from launches join frames using (stack) where cold")


@pytest.mark.parametrize("place", PLACES)
def test_every_path_fits_the_smallest_stack_and_finds_the_programs_frames(here, place):
    command = here.programs / "cramped", place, SMALLEST_STACK
    if here.run("sh", "-c", '"$@" >/dev/null; echo $?', "sh", *command).stdout != "0\n":
        pytest.skip("this processor's saved registers leave the bare program too little")
    trace = here.trace(*command, ACCSPY_SUMMARY=1)
    assert "dlopen" in bytes_by_step(here.last)
    assert trace.tuples("select count(*), count(gpu_ns) from launches") == [(3000, 3000)]
    assert "launch_some" in functions_of_cold_launches(trace)


@pytest.mark.parametrize(
    ("place", "more", "settings"),
    [
        *((place, [], {}) for place in PLACES),
        ("coroutine", ["compile-first"], {"ACCSPY_GPU": "sampled", "ACCSPY_STACKS": "all"}),
        ("coroutine", [], {"ACCSPY_NO_SUCH_SETTING": 1, "ACCSPY_CUPTI": "/no/such/file"}),
    ],
)
def test_no_path_takes_more_of_the_callers_stack_than_is_promised(here, place, more, settings):
    _, extra = extra_bytes(here, here.programs / "cramped", place, 256 << 10, *more, **settings)
    assert max(extra.values()) <= MARGIN, extra


def test_python_frames_on_pythons_smallest_stack(here):
    trace = here.script("""
        import threading
        threading.stack_size(32 << 10)
        def work():
            start()
            launch(find(load(), "kernel"))
        worker = threading.Thread(target=work)
        worker.start()
        worker.join()
    """)
    assert "work" in functions_of_cold_launches(trace)


@pytest.mark.parametrize(
    ("wait", "roles", "own", "traces"),
    [
        *((wait, "gpu orphan", 2, 1) for wait in ["waitpid", "waitid", "wait4", "clones"]),
        ("waitpid", "worker killed worker", 3, 3),
        ("waitid", "worker killed gpu orphan", 4, 3),
    ],
)
def test_a_subreaper_that_waits_for_every_child_ends(here, wait, roles, own, traces):
    command = here.programs / "reaper", wait, *roles.split()
    assert here.run(*command).stdout == f"{own}\n"
    assert here.preloaded(*command).stdout == f"{own}\n"
    eventually(lambda: not here.find_collectors())
    counts = [Trace(here.folder / n).value("select count(*) from launches") for n in here.files()]
    assert counts == [1] * traces


@pytest.mark.usefixtures("own_namespaces")
@pytest.mark.parametrize("first", ["pass", "start()"])
def test_the_first_child_in_a_new_pid_namespace_is_the_programs(here, first):
    script = f"""
        import os
        {first}
        if os.fork() == 0:
            print(os.getpid(), flush=True)
            os._exit(0)
        os.wait()
    """
    command = "unshare", "--map-root-user", "--pid", *here.python(script)
    assert here.preloaded("timeout", "-sKILL", 30, *command).stdout == "1\n"


def starve(here, resource, calls, **settings):
    """Each of the shim's few places that ask may do so once in 10 ms."""
    trace = here.trace(here.programs / "starved", resource, calls, ACCSPY_GPU="off", **settings)
    refusals, elapsed_ms = map(int, here.last.stdout.split())
    assert 1 <= refusals <= 3 * (elapsed_ms // 10 + 2)
    assert trace.value("select count(*) from launches where grid_x = 3") == 100
    return trace


def test_a_full_disk_is_not_asked_at_every_call_and_recording_resumes(here):
    trace = starve(here, "disk", 50_000, ACCSPY_STACKS="off")
    lost = trace.value("select lost_records from processes")
    assert lost > 40_000
    assert trace.value("select count(*) from launches") + lost == 50_100


def test_memory_that_was_refused_is_not_asked_for_at_every_call(here):
    trace = starve(here, "memory", 20_000)
    assert trace.tuples("select count(*), count(distinct stream) from launches") == [(20_100, 150)]
