"""Which time is a stall's, and whose. spelled.py says how a program is written here."""

import subprocess

import pytest
from spelled import check_passes, frames

from support import MS, US

CALL_NS = 20 * US


def moment(program, mark):
    before = program[: program.index(mark)]
    return MS + before.count("~") * MS + len(before.replace("~", "")) * CALL_NS


def sample(start_ns, ms, state="running", stack="null", looks=None, collecting="null"):
    return (
        "insert into t_sample (process, tid, start_ns, duration_ns, samples, state, stack,"
        f" collecting) values (1, 7, {start_ns}, {ms * MS}, {looks or ms}, '{state}', {stack},"
        f" {collecting})"
    )


def with_samples(analyse, program, *facts, **samples):
    """Each keyword is a mark in the program, and has the arguments of a sample from there."""
    for mark, arguments in samples.items():
        others = {ord(each): None for each in samples if each != mark}
        facts += (sample(moment(program.translate(others), mark), *arguments),)
    return analyse(program.translate(dict.fromkeys(map(ord, samples))), *facts)[0]


def stalls(trace):
    return trace.tuples(
        "select iteration, cause, cast(round(duration_ns / 1e6) as int) from stalls order by 1, 2"
    )


def script(stack, function, file, *native):
    """A stack of some native frames, a library's script, and the user's."""
    return [
        *frames(stack, *native, f":{function}", 30),
        f"update t_location set object = null, line = 5, file = '/env/site-packages/{file}'"
        f" where id = {stack * 100 + len(native)}",
    ]


def test_a_free_at_the_programs_exit_is_no_part_of_the_last_pass(analyse):
    check_passes(analyse, "|+AB.-" * 9 + "|+AB.$" + "~" * 200 + "-")


@pytest.mark.parametrize(("state", "found"), [("waiting", []), ("running", [7])])
def test_a_free_after_a_wait_for_a_request_does_not_make_that_a_stall(analyse, state, found):
    program = "+AB.-" * 6 + "+AB.x" + "~" * 200 + "-" + "+AB.-" * 6
    trace = with_samples(analyse, program, x=(200, state))
    assert [stall[0] for stall in stalls(trace)] == found


def test_a_look_after_a_pass_gives_it_no_cause(analyse):
    program = "AB." * 9 + "Ax" + "~" * 15 + "B." + "~" * 45 + "AB." * 9
    trace = with_samples(analyse, program, *frames(1, 30), x=(60, "asleep", 1, 3))
    assert stalls(trace) == [(10, "unexplained", 15)]


def test_a_rare_pass_that_is_slower_than_its_slow_like_has_all_its_excess(analyse):
    def rare(mark, ms):
        return ".ABCDEFGH." * 21 + ".ABCDEFGH" + mark + "~" * ms + "U."

    program = rare("x", 130) + rare("y", 100) + rare("z", 100) + ".ABCDEFGH." * 5
    collections = {
        mark: (ms, "running", 1, ms, 2) for mark, ms in zip("xyz", (130, 100, 100))
    }
    trace = with_samples(analyse, program, *frames(1, 30), **collections)
    assert stalls(trace) == [(22, "gc", 130), (44, "gc", 100), (66, "gc", 100)]


def two_loops(analyse, later_passes):
    slow = "U" + "~" * 300 + "V."
    return analyse("ABCDEF." * 40 + "UV." * 4 + slow + "UV." * (later_passes - 5))[0]


def test_a_later_loops_stall_is_reported_and_fails_the_gate(analyse, build):
    trace = two_loops(analyse, 12)
    assert trace.column("select passes from loops") == [40]
    assert stalls(trace) == [(45, "unexplained", 300)]
    report = subprocess.check_output([build / "accspy", "report", trace.path], text=True)
    assert "passes after 40 are a later loop's" in " ".join(report.split())
    gate = [build / "accspy", "check", "--max-stall=100ms", "--allow-incomplete", trace.path]
    checked = subprocess.run(gate, capture_output=True, text=True, check=False)
    assert (checked.returncode, "in pass 45" in checked.stdout) == (1, True)


def test_a_few_rounds_after_the_loop_are_not_judged(analyse):
    assert stalls(two_loops(analyse, 6)) == []


CONVOLUTION = "_conv_forward", "torch/nn/modules/conv.py"


@pytest.mark.parametrize(
    ("library", "seen", "shape", "found"),
    [
        ("libcudnn.so.9", CONVOLUTION, 1000, [(10, "plan_build", 30)]),
        ("libcudnn.so.9", CONVOLUTION, ord("B"), [(10, "unexplained", 30)]),
        ("libcudnn.so.9", ("resize", "torchvision/transforms.py"), 1000, []),
        ("libcudnn.so.9", (*CONVOLUTION, "libtorch_cpu.so:copy"), 1000, []),
        ("libnccl.so.2", CONVOLUTION, 1000, []),
    ],
    ids=["a plan", "no new shape", "another line", "other native code", "no planner"],
)
def test_a_plan_is_known_by_its_launch_without_native_frames(analyse, library, seen, shape, found):
    trace = with_samples(
        analyse,
        "AB." * 9 + "Ax" + "~" * 30 + "B." + "AB." * 9,
        *script(1, *CONVOLUTION, f"{library}:run"),
        *script(2, *seen),
        f"update t_kernel set first_stack = 1 where id = {ord('B')}",
        f"insert into t_shape (id, kernel, grid_x) values (1000, {ord('B')}, 2)",
        f"update t_launch set shape = {shape} where id = 20",
        x=(30, "running", 2),
    )
    assert stalls(trace) == found


@pytest.mark.parametrize(("file", "passes"), [("torch/optim/adam.py", 10), ("logger/log.py", 40)])
def test_batches_that_gather_gradients_are_one_step(analyse, file, passes):
    trace, _ = analyse(
        (">.ABCDEFGH" * 4 + "UV<.") * 10,
        *script(1, "step", file),
        f"update t_launch set stack = 1 where shape = {ord('U')}",
    )
    assert trace.column("select passes from loops") == [passes]


def test_plans_that_every_pass_makes_have_the_time_between_their_calls(analyse):
    """Each pass unloads and loads twice, with 0.5 ms from each of these calls to the next."""
    trace, _ = analyse(
        "--++~~~A." * 11,
        *frames(1, "libcufft.so.12:cufftMakePlan1d", "libtorch_cuda.so:fft", 30),
        "update t_name set class = null, name = iif(name = 'release', 'cuModuleUnload', 'load')"
        " where class != 'wait'",
        "update t_call set stack = 1 where char(name) = '+'",
        f"update t_call set start_ns = start_ns + (id - 1) % 5 * {480 * US} where char(name) != '.'",
    )
    finding = trace.row("select * from findings where rule = 'plan_build'")
    assert finding.cost_ns == 10 * 1510 * US
    assert "cufft_plan_cache.max_size" in finding.advice
