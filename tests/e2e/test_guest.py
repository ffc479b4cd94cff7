"""The program can't tell that we are there."""

import shutil
import signal

import pytest

from support import Trace, eventually


def unchanged(here, hazard, **settings):
    """Returns the output, which is the same with the shim as without."""
    bare = here.run(here.programs / "guest", hazard, **settings).stdout
    preload = ":".join([str(here.shim), *filter(None, [settings.pop("LD_PRELOAD", None)])])
    assert here.run(here.programs / "guest", hazard, LD_PRELOAD=preload, **settings).stdout == bare
    return bare


def launches_by_trace(here):
    traces = [Trace(path) for path in here.folder.glob("*.sqlite")]
    return sorted(trace.column("select grid_x from launches") for trace in traces)


def test_a_warm_call_takes_no_lock_and_allocates_nothing(here):
    assert unchanged(here, "warm_calls", ACCSPY_GPU="off", ACCSPY_STACKS="off") == "0\n"
    assert launches_by_trace(here) == [[1] * 20000]


def test_errno_and_error_codes(here):
    assert unchanged(here, "keeps_errno") == "1 1\n"


def test_dlsym_answers_for_its_true_caller(here):
    output = unchanged(here, "lookups", LD_PRELOAD=str(here.programs / "libneighbour.so"))
    assert "nothing after the neighbour" in output
    assert "0" not in output


def test_functions_that_the_process_lacks_stay_absent(here):
    assert "0" not in unchanged(here, "lookups", ACCSPY_GPU="off")


@pytest.mark.parametrize("order", [1, -1])
def test_another_interposer_before_or_after_us(here, order):
    preload = ":".join([str(here.shim), str(here.programs / "libneighbour.so")][::order])
    trace = here.trace(here.programs / "launcher", 1, 1, LD_PRELOAD=preload)
    assert here.last.stdout == "the neighbour saw cuInit\n"
    assert trace.value("select count(*) from calls where name = 'cuInit'") == 1


@pytest.mark.parametrize("hazard", ["children", "subreaper"])
def test_the_collector_is_no_child_of_the_program(here, hazard):
    assert unchanged(here, hazard) == "-1 1 0 1\n"
    assert launches_by_trace(here) == [[1]]


def test_reused_descriptors_are_never_touched(here):
    assert unchanged(here, "reuses_descriptors") == "20\n"
    assert (here.folder / "victim").read_text() == ""
    assert launches_by_trace(here) == [[1]]


def test_a_forked_child_gets_a_trace_of_its_own(here):
    assert unchanged(here, "forks") == "7\n"
    assert launches_by_trace(here) == [[1, 1], [2, 2]]


def test_a_child_that_ran_no_fork_handlers_leaves_our_trace_alone(here):
    assert unchanged(here, "forks_raw", ACCSPY_GPU="off") == "7\n"
    assert launches_by_trace(here) == [[1, 1]]


def test_launches_from_exit_handlers_and_destructors(here):
    unchanged(here, "launches_during_exit")
    assert launches_by_trace(here) == [[1, 1, 1]]


def test_ten_thousand_short_threads(here):
    trace = here.trace(here.programs / "launcher", 11, 2, 1000)
    assert trace.tuples("select count(*), count(gpu_ns) from launches") == [(22000, 22000)]


def test_a_burst_of_a_million_launches_is_kept_whole(here):
    trace = here.trace(here.programs / "launcher", 2, 500_000, ACCSPY_GPU="off")
    assert trace.tuples("select count(*), max(ordinal) from launches") == [(10**6, 10**6)]


def test_a_killed_program_leaves_what_it_did(here):
    here.preloaded(here.programs / "guest", "gets_killed", status=-signal.SIGKILL)
    eventually(lambda: len(here.files()) == 1)
    trace = Trace(here.folder / here.files()[0])
    trace.check()
    assert trace.tuples("select complete, (select count(*) from launches) from processes") == [
        (0, 3)
    ]
    assert "did not exit normally" in here.accspy("report").stdout


def test_an_unwritable_path_gets_one_warning(here):
    process = here.preloaded(here.programs / "launcher", 1, 3, ACCSPY_OUTPUT="no/such/t.sqlite")
    assert process.stderr == (
        "accspy: not recording: cannot create no/such/t.sqlite: No such file or directory\n"
    )


def test_a_missing_collector_gets_one_warning(here, tmp_path):
    process = here.run(
        here.programs / "launcher", 1, 3, LD_PRELOAD=shutil.copy(here.shim, tmp_path)
    )
    (warning,) = process.stderr.splitlines()
    assert "not recording: the accspy command" in warning
    assert here.files() == []
