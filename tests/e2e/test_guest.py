"""The program can't tell that we are there."""

import platform

import pytest

from support import FIXED_LAYOUT, Trace

needs_libunwind = pytest.mark.skipif(
    platform.machine() != "x86_64", reason="libunwind is used only on x86-64"
)


@pytest.fixture(autouse=True, params=["optimised", "-O0"])
def each_build_of_the_shim(here, request):
    if request.param == "-O0":
        here.shim = here.build / "tests/unoptimised/libaccspy.so"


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


@needs_libunwind
def test_reused_descriptors_of_a_program_that_has_libunwind_too(here):
    hazard = "reuses_descriptors_before_a_thread"
    assert unchanged(here, hazard, LD_PRELOAD="libunwind.so.8") == "20\n"
    assert (here.folder / "victim").read_text() == ""
    (path,) = here.folder.glob("*.sqlite")
    assert Trace(path).column("select function from sites join kernels using (stack)") == ["launch"]


def test_a_forked_child_gets_a_trace_of_its_own(here):
    assert unchanged(here, "forks") == "7\n"
    assert launches_by_trace(here) == [[1, 1], [2, 2]]


def test_a_child_that_ran_no_fork_handlers_leaves_our_trace_alone(here):
    assert unchanged(here, "forks_raw", ACCSPY_GPU="off") == "7\n"
    assert launches_by_trace(here) == [[1, 1]]


def test_launches_from_exit_handlers_and_destructors(here):
    unchanged(here, "launches_during_exit")
    assert launches_by_trace(here) == [[1, 1, 1]]
    assert "the program was exiting" in " ".join(here.accspy("report").stdout.split())


def test_ten_thousand_short_threads(here):
    trace = here.trace(here.programs / "launcher", 11, 2, 1000)
    assert trace.tuples("select count(*), count(gpu_ns) from launches") == [(22000, 22000)]


def test_threads_keep_many_shapes_apart_and_leave_no_memory_behind(here):
    assert unchanged(here, "threads_come_and_go", ACCSPY_GPU="off") == "flat\n"
    (path,) = here.folder.glob("*.sqlite")
    rows = Trace(path).column("select grid_x from launches order by start_ns")
    assert rows == list(range(1, 301)) * 400


def test_a_threads_own_stream_ends_with_it(here):
    assert unchanged(here, "threads_have_own_streams", ACCSPY_GPU="off") == "flat\n"
    (path,) = here.folder.glob("*.sqlite")
    counts = "select count(*), count(stream), count(distinct stream) from launches"
    assert Trace(path).tuples(counts) == [(6000, 6000, 3000)]


def test_a_burst_of_a_million_launches_is_kept_whole(here):
    trace = here.trace(here.programs / "launcher", 2, 500_000, ACCSPY_GPU="off")
    assert trace.tuples("select count(*), max(ordinal) from launches") == [(10**6, 10**6)]


def test_runpath_unwinding_and_the_programs_own_sqlite(here):
    assert unchanged(here, "opens_plugins") == "unwound at a throw\nunwound at pthread_exit\n1 1\n"


def test_signal_handlers_and_who_gets_a_signal(here):
    assert unchanged(here, "keeps_signals").endswith(" 1\n")


def test_a_handler_never_runs_on_a_stack_of_ours(here):
    settings = {"ACCSPY_STACKS": "all", "ACCSPY_GPU": "off"}
    assert unchanged(here, "handlers_stay_on_the_threads_stack", **settings) == "0\n"


def test_the_collector_holds_no_pipe_open(here):
    assert unchanged(here, "closes_its_pipe") == "0\n"


def test_our_line_comes_after_the_programs_buffered_output(here):
    output = here.preloaded("sh", "-c", f"{here.programs / 'copier'} 2>&1").stdout
    assert output.splitlines()[-1].startswith("accspy: wrote")


def test_streams_that_share_a_file_are_flushed_in_the_usual_order(here):
    assert unchanged(here, "leaves_streams_to_exit") == "log\nresult\n"


@pytest.mark.parametrize(
    "hazard", ["first_caller_is_cancelled", "first_call_on_a_small_stack", "main_thread_exits"]
)
def test_unusual_threads(here, hazard):
    unchanged(here, hazard)
    assert launches_by_trace(here) == [[1]]


@needs_libunwind
def test_a_stack_that_ends_in_a_dummy_return_address(here):
    unchanged(here, "runs_in_a_coroutine")
    (path,) = here.folder.glob("*.sqlite")
    assert Trace(path).column("select function from sites join kernels using (stack)") == ["launch"]


@pytest.fixture
def without_libunwind(here, tmp_path):
    (tmp_path / "libunwind.so.8").write_text("not a library")
    here.env["LD_LIBRARY_PATH"] = f"{here.libraries}:{tmp_path}"


def test_a_dummy_return_address_without_libunwind(here, without_libunwind):
    unchanged(here, "runs_in_a_coroutine")
    assert launches_by_trace(here) == [[1]]


def test_a_dummy_return_address_within_the_threads_own_stack(here, without_libunwind):
    unchanged(here, "runs_in_a_coroutine_within_its_stack")
    (path,) = here.folder.glob("*.sqlite")
    assert Trace(path).column("select function from sites join kernels using (stack)") == ["launch"]


def test_the_program_is_left_to_choose_its_own_libgcc(here):
    assert unchanged(here, "has_no_libgcc", ACCSPY_GPU="sampled") == "1\n"


def test_it_chooses_its_own_libgcc_without_libunwind_too(here, without_libunwind):
    assert unchanged(here, "has_no_libgcc", ACCSPY_GPU="sampled") == "1\n"
    (path,) = here.folder.glob("*.sqlite")
    assert Trace(path).column("select function from sites join kernels using (stack)") == ["launch"]


def test_the_first_call_races_a_constructor_that_holds_the_loaders_lock(here):
    trace = here.trace(here.programs / "guest", "first_call_races_a_constructor")
    traced = trace.value("select count(*) from calls")
    assert traced + trace.value("select lost_records from processes") == 201


def test_a_fork_while_another_thread_takes_stacks(here):
    settings = {"ACCSPY_STACKS": "all", "ACCSPY_GPU": "off", "ACCSPY_MAX_MB": 1}
    assert unchanged(here, "forks_while_another_thread_unwinds", **settings) == "0\n"


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_a_program_built_with_a_sanitizer(here, sanitizer):
    options = here.env["ASAN_OPTIONS"].replace("verify_asan_link_order=0", "detect_leaks=0")
    program = here.programs / f"launcher_{sanitizer}"
    trace = here.trace(*FIXED_LAYOUT, program, 1, 3, ASAN_OPTIONS=options)
    assert trace.value("select count(gpu_ns) from launches") == 3


def test_each_caller_reaches_its_own_copy_of_cupti(here):
    clients = [str(here.programs / f"libclient_{name}.so") for name in ("other", "13")]
    script = f"print([ctypes.CDLL(path).enable() for path in {clients}])"
    assert here.preloaded(*here.python(script)).stdout == "[12, 0]\n"


def test_a_cuda_library_is_not_needed_by_children(here):
    assert here.preloaded("sh", "-c", "ls; exit 5", status=5, LD_LIBRARY_PATH="").stderr == ""
