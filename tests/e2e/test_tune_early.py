"""Starting the driver early, and each way in which that could harm a program."""

import platform
import shutil
import sys

import pytest
from tune_support import PLANNED, kept, prepare, reasons, run, run_only_once, tune

from support import FIXED_LAYOUT, MS, Trace

WAYS_OUT = "Run accspy tune again, or give accspy run --skip early."
ALL_LOADED = "open_code(); wait_until(lambda: loaded() == (1, 2))"
CHOOSE = "os.environ['CUDA_VISIBLE_DEVICES'] = "
AWAIT_DRIVER = "wait_until(visible_devices)"
AWAIT_END = "wait_until(lambda: not has_worker())"


@pytest.fixture(autouse=True)
def prepared(here):
    prepare(here)


def tune_early(here, steps="work()", **options):
    return tune(here, steps, "--no-measure", STANDIN_INIT_MS=60, **options)


def launcher(*settings):
    """A command that runs the program once with each of these, one after another."""
    lines = (f'{each} "$@" || exit' for each in settings)
    return "sh", "-c", "\n".join(lines), "sh", *PLANNED


def test_the_driver_context_and_kernels_are_ready_and_are_handed_over(here):
    plan = tune_early(here)
    assert kept(plan)["early"]["does"] == (
        "starts the driver, the context, 1 module and 2 kernels early"
    )
    steps = f"""
        wait_until(has_context)
        assert loaded() == (0, 0)  # nothing is opened for the program
        {ALL_LOADED}
        work()
        assert loaded() == (1, 2)
        load_as_runtime()
        assert loaded() == (2, 2)  # a second load is a second library
        call("cuDevicePrimaryCtxRelease_v2", 0)
        assert not has_context()
    """
    assert run(here, steps).stderr == ""
    assert here.files() == ["plan"]
    run(here, "assert not has_worker() and not visible_devices()", "--skip=early")


@pytest.mark.parametrize("unexported", [{}, {"STANDIN_UNEXPORTED": 1}])
def test_the_runtimes_lookups_are_followed_and_launches_are_not_wrapped(here, unexported):
    steps = """
        import cuda
        def look_up(name):
            found = c_void_p()
            call("cuGetProcAddress_v2", name.encode(), byref(found), 13000, ctypes.c_uint64(), None)
            return found.value
        for name in "cuInit cuDevicePrimaryCtxRetain cuLibraryLoadData cuLibraryGetKernel".split():
            setattr(cuda.driver, name, cuda.driver._FuncPtr(look_up(name)))
        def lies_in(address):
            for line in open("/proc/self/maps"):
                begin, end = (int(word, 16) for word in line.split()[0].split("-"))
                if begin <= address < end:
                    return line.split("/")[-1].strip()
        {}
        work()
        print(loaded(), lies_in(look_up("cuLaunchKernel")))
    """
    tune_early(here, steps.format(""), **unexported)
    assert run(here, steps.format(ALL_LOADED), **unexported).stdout == "(1, 2) libcuda.so.1\n"
    exports = here.run("nm", "-D", here.build / "libaccspy-early.so").stdout
    assert "cuInit" in exports and "cuLaunch" not in exports and "cuMemcpy" not in exports


@pytest.mark.parametrize("record_is_outer", [False, True])
def test_a_trace_under_a_plan_shows_the_gain(here, record_is_outer):
    tune_early(here)
    record, under = ("record", "-o", "t.sqlite", "--"), ("run", "plan", "--")
    outer, inner = (record, under) if record_is_outer else (under, record)
    costs = {"STANDIN_INIT_MS": 300, "STANDIN_MODULE_MS": 300}
    done = here.accspy(
        *outer, here.command, *inner, *PLANNED, STEPS=f"{ALL_LOADED}; work()", **costs
    )
    assert "ignoring" not in done.stderr
    trace = Trace(here.folder / "t.sqlite")
    trace.check()
    assert trace.tuples("select kernel, launches from kernels order by 1") == [
        ("first", 6),
        ("second", 6),
    ]
    assert trace.value("select object from modules") == here.env["DEVICE_CODE"]
    assert trace.causes()["driver_init"] + trace.causes()["module_load"] < 200 * MS
    assert trace.column("select key from meta where key glob 'untraced*'") == []


def test_it_waits_until_the_program_has_chosen_its_devices(here):
    tune_early(here, f"{CHOOSE}'3'; work()")
    steps = f"""
        assert not has_worker() and not visible_devices()
        {CHOOSE}'5'
        {ALL_LOADED}
        work()
        print(visible_devices())
    """
    assert run(here, steps).stdout == "5\n"
    assert run(here, "work(); print(visible_devices(), loaded())").stdout == "all (1, 2)\n"


@pytest.mark.parametrize(
    ("change", "name"),
    [
        (f"{CHOOSE}'a-secret'", "CUDA_VISIBLE_DEVICES"),
        ("del os.environ['CUDA_DEVICE_ORDER']", "CUDA_DEVICE_ORDER"),
        ("os.environ['STANDIN_NO_DEVICE'] = '1'", "STANDIN_NO_DEVICE"),  # known by being read
        (
            "c_void_p.in_dll(ctypes.CDLL(None), 'environ').value = None",
            "CUDA_DEVICE_ORDER",  # with no call to say so
        ),
    ],
)
def test_a_setting_that_comes_too_late_stops_the_program(here, change, name):
    here.env = {k: v for k, v in here.env.items() if not k.startswith(("CUDA_", "NVIDIA_"))}
    tune_early(here)
    steps = f"{AWAIT_DRIVER}; {change}; work(); print('went on')"
    done = run(here, steps, CUDA_DEVICE_ORDER="PCI_BUS_ID", status=2)
    assert f"it changed {name} after the plan had started CUDA early" in done.stderr
    assert WAYS_OUT in done.stderr and "a-secret" not in done.stderr and done.stdout == ""


def test_settings_that_make_no_difference_stop_nothing(here):
    tune_early(here)
    steps = f"""
        {AWAIT_DRIVER}
        {CHOOSE}'7'
        {CHOOSE}'2'
        os.environ["CUDA_HOME"] = "/elsewhere"
        for number in range(500):
            os.environ[f"OTHER_{{number}}"] = "1"
        work()
        print(visible_devices())
    """
    assert run(here, steps, CUDA_VISIBLE_DEVICES=2).stdout == "2\n"


def test_the_context_waits_for_what_is_set_after_the_driver_has_started(here):
    setting = "os.environ['CUDA_DEVICE_MAX_CONNECTIONS'] = '1'"
    tune_early(here, f"call('cuInit', 0); {setting}; work()")
    before = f"{AWAIT_DRIVER}; call('cuInit', 0); time.sleep(0.1); assert not has_context()"
    run(here, f"{before}; {setting}; {ALL_LOADED}; work()")
    again = setting.replace("'1'", "'2'")
    done = run(here, f"{before}; {setting}; wait_until(has_context); {again}; work()", status=2)
    assert "it changed CUDA_DEVICE_MAX_CONNECTIONS" in done.stderr


def test_it_waits_for_the_forks_of_the_tuned_run(here):
    forks = "assert in_child(work) == in_child(work) == 0"
    tune_early(here, f"{forks}; work()")
    run(here, f"assert not has_worker(); {forks}; {ALL_LOADED}; work()")


def test_the_worker_is_not_started_while_a_fork_holds_the_allocator(here):
    command = here.programs / "guest", "locks_its_allocator_for_a_fork"
    assert "early" in kept(tune_early(here, command=command))
    run(here, "", command=command)


def test_a_child_that_was_forked_too_late_is_stopped_only_if_it_needs_cuda(here):
    tune_early(here)
    steps = f"""
        {AWAIT_DRIVER}
        print(in_child(lambda: os.putenv("CUDA_VISIBLE_DEVICES", "1")), in_child(work))
        print(in_child(lambda: open_code().start_by_linking()))
        work()
        print(in_child(lambda: os._exit(open_code().start_by_linking())))  # as with no plan
    """
    done = run(here, steps)
    assert done.stdout.split() == ["0", "2", "2", "3"]
    assert done.stderr.count("it was forked after the plan had started CUDA early") == 2
    assert WAYS_OUT in done.stderr


def test_a_parent_that_only_forks_workers_never_starts_the_driver(here):
    plan = tune_early(here, "assert in_child(work) == 0")
    assert plan["fixes"] == []
    run(here, "assert not has_worker(); assert in_child(work) == 0")


def test_each_rank_gets_its_own_device_and_an_unknown_rank_none(here):
    ranks = launcher("RANK=0 LOCAL_RANK=0", "RANK=1 LOCAL_RANK=1")
    own = "device = int(os.environ['LOCAL_RANK'])"
    plan = tune_early(here, f"{own}; work(device)", command=ranks)
    assert "in 2 processes" in kept(plan)["early"]["does"]
    steps = f"{own}; {ALL_LOADED}; print(has_context(0), has_context(1)); work(device)"
    assert run(here, steps, command=ranks).stdout == "True False\nFalse True\n"
    others = launcher("RANK=1 LOCAL_RANK=0", "RANK=2 LOCAL_RANK=1", "")
    run(here, "assert not has_worker() and not visible_devices()", command=others)


def test_workers_that_look_alike_share_only_what_suits_all(here):
    workers = launcher("DEVICE=0", "DEVICE=1")
    plan = tune_early(here, "work(int(os.environ['DEVICE']))", command=workers)
    assert kept(plan)["early"]["does"].startswith("starts the driver early; no more, as processes")
    steps = f"{AWAIT_DRIVER}; {AWAIT_END}; assert not has_context(0) and not has_context(1)"
    run(here, steps, command=workers)

    shutil.rmtree(here.folder / "plan")
    plan = tune_early(here, "os.environ['DEVICE'] == '0' or work()", command=workers)
    assert plan["fixes"] == []
    assert "not safe, as processes with the same command differ" in reasons(plan)["early"]


@pytest.mark.parametrize(
    "departure",
    [
        "work(1)",
        "call('cuInit', 0); call('cuDevicePrimaryCtxSetFlags', 0, 4)",
        "call('cuInit', 0); make('cuCtxCreate_v2', 0, 1)",
        "call('cuInit', 0); call('cuDevicePrimaryCtxReset_v2', 0)",
    ],
)
def test_a_context_that_the_program_does_not_take_is_given_back(here, departure):
    tune_early(here)
    run(here, f"{ALL_LOADED}; {departure}; assert not has_context(0)")


def test_a_program_that_sets_its_contexts_flags_makes_that_itself(here):
    plan = tune_early(here, "call('cuInit', 0); call('cuDevicePrimaryCtxSetFlags', 0, 4); work()")
    assert "no more, as it sets its context up in a way" in kept(plan)["early"]["does"]


def test_a_start_inside_a_constructor_is_left_alone(here):
    plan = tune_early(here, "open_code(); work()", START_IN_CONSTRUCTOR=1)
    assert reasons(plan) == {"early": "not safe, as it calls CUDA while it loads a library"}


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the coroutine is made for x86-64")
def test_a_start_inside_a_coroutine_is_left_alone(here):
    plan = tune_early(here, command=(here.programs / "guest", "runs_in_a_coroutine"))
    assert reasons(plan)["early"].startswith("not safe, as it calls CUDA from a coroutine")


def test_a_coroutine_within_the_threads_own_stack_can_be_tuned(here):
    command = here.programs / "guest", "runs_in_a_coroutine_within_its_stack"
    tune_early(here, command=command)
    run(here, "", command=command)


@pytest.mark.slow
def test_a_constructor_that_blocks_the_early_start_is_stopped_and_does_not_hang(here):
    run_only_once(here)
    tune_early(here)
    blocking = {"START_IN_CONSTRUCTOR": 1, "STANDIN_INIT_MS": 2000, "STANDIN_INIT_OPENS": 1}
    done = run(here, "time.sleep(0.3); open_code()", status=2, **blocking)
    assert "it called CUDA while it was loading a library" in done.stderr


def test_a_file_that_the_program_writes_does_not_make_it_another_process(here):
    command = *PLANNED, "--out", "result.txt"
    tune_early(here, "work(); open('result.txt', 'w')", command=command)
    for _ in range(2):
        run(here, AWAIT_DRIVER, command=command)
        (here.folder / "result.txt").unlink(missing_ok=True)


def test_what_no_longer_matches_is_skipped(here):
    tune_early(here)
    state = f"open_code(); {AWAIT_END}; print(visible_devices(), has_context(), loaded()); work()"
    done = run(here, state, STANDIN_CUDA_12=1, ACCSPY_DEBUG=1)
    assert done.stdout == "None False (0, 0)\n"
    assert "the driver is 12080 libcuda.so.1, and the plan is for 13000" in done.stderr
    run(here, f"{AWAIT_END}; {CHOOSE}'1'; assert in_child(work) == 0; work()", STANDIN_CUDA_12=1)
    assert run(here, state, STANDIN_OTHER_MODEL=1).stdout == "all False (0, 0)\n"

    shutil.copy(here.programs / "libdevice_code_2.so", here.env["DEVICE_CODE"])
    rebuilt = "open_code(); wait_until(has_context); time.sleep(0.2); print(loaded()); work()"
    assert run(here, rebuilt).stdout == "(0, 0)\n"
    moved = here.programs / "libdevice_code_1.so"
    run(here, f"{ALL_LOADED}; work(); assert loaded() == (1, 2)", DEVICE_CODE=moved)
    run(here, "assert not has_worker()", command=(*PLANNED, "--other"))


def test_only_code_that_cannot_change_and_is_loaded_in_the_same_way_is_handed_over(here):
    asks_for_time = "(c_int * 1)(2), (c_void_p * 1)(), 1, None, None, 0"
    others = f"""
        work()
        load()
        load_as_runtime("patchable")
        make("cuLibraryLoadData", image("fatbin"), {asks_for_time})
    """
    assert "1 module" in kept(tune_early(here, others))["early"]["does"]
    run(here, f"{ALL_LOADED}; start(); load(image()); assert loaded() == (2, 2)")


def test_an_exit_or_a_fork_waits_for_the_step_that_is_under_way(here):
    tune_early(here)
    slow = {"STANDIN_CONTEXT_MS": 400, "ACCSPY_DEBUG": 1}
    amid = f"{AWAIT_DRIVER}; time.sleep(0.2)"
    assert "made the context" in run(here, f"{amid}; raise SystemExit(7)", status=7, **slow).stderr
    run(here, f"{amid}; assert in_child(lambda: os._exit(has_context())) == 1", **slow)


def test_the_worker_takes_no_signal_and_a_missing_driver_stays_missing(here):
    tune_early(here)
    steps = f"""
        import signal
        {AWAIT_DRIVER}
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        os.kill(os.getpid(), signal.SIGUSR1)
        assert has_worker() and signal.sigtimedwait([signal.SIGUSR1], 30)
    """
    run(here, steps)
    probe = "import ctypes; print(hasattr(ctypes.CDLL(None), 'cuInit'))"
    done = run(here, "", command=(sys.executable, "-S", "-c", probe), LD_LIBRARY_PATH="")
    assert (done.stdout, done.stderr) == ("False\n", "")


def test_a_linked_program_with_a_sanitizer_runs_under_it(here):
    command = *FIXED_LAYOUT, here.programs / "launcher_address", 1, 5
    assert "1 module" in kept(tune_early(here, command=command))["early"]["does"]
    assert "has an early start" in run(here, "", command=command, ACCSPY_DEBUG=1).stderr


def test_even_unmeasured_it_is_dropped_if_the_program_fails_with_it(here):
    plan = tune_early(here, "assert not has_worker(); work()")
    assert reasons(plan) == {"early": f"with it, {sys.executable} exited with 1"}


@pytest.mark.parametrize("how", ["--no-measure", "-n2"])
def test_a_plan_never_stops_the_program_that_it_was_made_for(here, how):
    """Only tune's runs have this variable, so the program sets it only in others."""
    steps = """
        time.sleep(0.15)
        if "CUDA_CACHE_PATH" not in os.environ:
            wait_until(lambda: visible_devices() or not has_worker())
            os.environ["CUDA_CACHE_PATH"] = "mine"
        work()
    """
    plan = tune(here, steps, how, STANDIN_INIT_MS=150)
    assert "early" in reasons(plan)
    run(here, steps)


def test_a_library_that_the_program_reloads_is_not_held_open(here):
    """It would keep its old state, or its old code."""
    steps = """
        import _ctypes
        start()
        for _ in range(2):
            code = open_code()
            {}
            wrapper = byref(c_int.in_dll(code, "wrapper"))
            call("cuLibraryUnload", make("cuLibraryLoadData", wrapper, None, None, 0, *PRESERVED))
            _ctypes.dlclose(code._handle)
            print("libcode.so" in open("/proc/self/maps").read())
    """
    assert "module" not in kept(tune_early(here, steps.format("")))["early"]["does"]
    assert run(here, steps.format(AWAIT_END)).stdout == "False\nFalse\n"


def test_it_keeps_errno_and_is_no_place_to_be_cancelled(here):
    command = here.programs / "guest", "starts_with_cancel_pending"
    assert "early" in kept(tune_early(here, command=command))
    run(here, "", command=command, ACCSPY_DEBUG=1)


def test_a_worker_that_waits_for_the_program_does_not_outlive_it(here):
    tune_early(here)
    steps = "wait_until(has_context); ctypes.CDLL(None).pthread_exit(None)"
    run(here, steps, command=("timeout", "-sKILL", 30, *PLANNED))
