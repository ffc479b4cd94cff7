"""Which time is a stall's, and whose. spelled.py says how a program is written here."""

import subprocess

import pytest
from spelled import check_passes, frames, launched_from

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


def test_a_free_after_a_slow_reply_does_not_begin_the_next_request(analyse):
    idle = "~" * 500
    program = ("+AB.-" + idle) * 6 + "+AB.x" + "~" * 25 + "-y" + idle + ("+AB.-" + idle) * 6
    trace = with_samples(analyse, program, x=(25, "waiting"), y=(500, "waiting"))
    assert stalls(trace) == [(7, "unexplained", 25)]


def test_a_look_after_a_pass_gives_it_no_cause(analyse):
    program = "AB." * 9 + "Ax" + "~" * 15 + "B." + "~" * 45 + "AB." * 9
    trace = with_samples(analyse, program, *frames(1, 30), x=(60, "asleep", 1, 3))
    assert stalls(trace) == [(10, "unexplained", 15)]


def test_a_rare_pass_that_is_slower_than_its_slow_like_has_all_its_excess(analyse):
    def rare(mark, ms):
        return ".ABCDEFGH." * 21 + ".ABCDEFGH" + mark + "~" * ms + "U."

    program = rare("x", 130) + rare("y", 100) + rare("z", 100) + ".ABCDEFGH." * 5
    collections = {mark: (ms, "running", 1, ms, 2) for mark, ms in zip("xyz", (130, 100, 100))}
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


def test_a_later_loops_warm_up_is_no_stall(analyse):
    trace, _ = analyse("ABCDEF." * 40 + "UV." + "U" + "~" * 300 + "V." + "UV." * 12)
    assert stalls(trace) == []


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
        f"update t_call set start_ns = start_ns + (id - 1) % 5 * {480 * US}"
        " where char(name) != '.'",
    )
    finding = trace.row("select * from findings where rule = 'plan_build'")
    assert finding.cost_ns == 10 * 1510 * US
    assert "cufft_plan_cache.max_size" in finding.advice


@pytest.mark.parametrize(
    ("odd", "lines", "passes"),
    [
        (">.UVUVUVUVUVUVUVCDE<.", ["ABCDEUV"], 31),
        (">.UVUVUVUVUVUVUVCDE<.", ["ABCDE", "UV"], 30),
        (">.UVUVUVUVUVUVUVCDE<." * 3, ["ABCDEUV"], 30),
    ],
    ids=["alone", "from another line", "several in a row"],
)
def test_a_request_unlike_the_others_is_a_pass(analyse, odd, lines, passes):
    trace, _ = analyse(">.ABCDE<." * 14 + odd + ">.ABCDE<." * 16, *launched_from(*lines))
    assert trace.column("select passes from loops") == [passes]


def test_a_later_loop_keeps_a_first_upload_like_the_main_loops(analyse):
    steps = (">.ABCDEFGH" * 4 + "JK<.") * 30
    program = steps + ">.UV<." * 9 + ">.U" + "~" * 50 + "V<." + ">.UV<." * 9
    optimiser = f"update t_launch set stack = 1 where shape = {ord('J')}"
    trace, _ = analyse(program, *script(1, "step", "torch/optim/adam.py"), optimiser)
    assert stalls(trace) == [(40, "unexplained", 50)]


@pytest.mark.parametrize(("size", "number"), [(1 << 26, 10), (4, 11)])
def test_work_on_a_large_copy_is_the_time_of_the_pass_that_made_it(analyse, size, number):
    trace = with_samples(
        analyse,
        "ABCDE<." * 10 + "<.x" + "~" * 100 + "ABCDE<." * 10,
        *frames(1, 30),
        f"update t_copy set bytes = iif(id = 11, {size}, 4)",
        x=(100, "running", 1),
    )
    assert stalls(trace) == [(number, "host_work", 100)]


def test_a_large_upload_takes_no_time_from_the_next_pass(analyse):
    trace = with_samples(
        analyse,
        ">.ABCDE<." * 10 + "x" + "~" * 100 + ">.ABCDE<." * 10,
        *frames(1, 30),
        f"update t_copy set bytes = iif(id = 19, {1 << 26}, 4)",
        x=(100, "running", 1, 100, 2),
    )
    assert stalls(trace) == [(11, "gc", 100)]


def test_saving_a_larger_result_is_more_work(analyse):
    usual = (">.ABCDE<." + "~" * 2) * 10
    trace = with_samples(
        analyse,
        usual + ">.ABCDE<.x" + "~" * 150 + usual,
        *script(1, "save", "torch/serialization.py"),
        f"update t_copy set bytes = iif(id in (21, 22), {1 << 26}, 4)",
        f"insert into t_shape (id, kernel, grid_x) values (1000, {ord('A')}, 2)",
        "update t_launch set shape = 1000 where id = 51",
        x=(150, "running", 1),
    )
    assert stalls(trace) == []


def test_plans_of_two_libraries_for_one_line_are_one_finding(analyse):
    trace = with_samples(
        analyse,
        "AB." * 9 + "Ax" + "~" * 50 + "y" + "~" * 30 + "B." + "AB." * 9,
        *frames(1, "libcudnn.so.9:cudnnBackendFinalize", 30),
        *frames(2, "libcublasLt.so.13:cublasLtMatmulAlgoGetHeuristic", 30),
        x=(50, "running", 1),
        y=(30, "running", 2),
    )
    finding = trace.row("select * from findings where rule = 'plan_build'")
    assert round(finding.cost_ns / MS) == 80
    assert "and 30.0 ms more" in finding.evidence


@pytest.mark.parametrize(("generation", "found"), [(2, 1), (1, 0), (3, 0)])
def test_a_full_collection_in_every_pass_is_a_finding(analyse, generation, found):
    starts = (MS + CALL_NS + number * (100 * MS + 2 * CALL_NS) for number in range(11))
    collections = [sample(start_ns, 80, stack=1, collecting=generation) for start_ns in starts]
    trace, _ = analyse(("A" + "~" * 100 + ".") * 11, *frames(1, 30), *collections)
    findings = trace.tuples("select cost_ns, advice like 'Don''t call gc.collect()%' from findings")
    assert findings == [(10 * 80 * MS, 1)] * found


@pytest.mark.parametrize(("function", "found"), [("compile_fx", 1), ("cudagraphify.run", 0)])
def test_inductors_replay_of_a_graph_is_no_compile(analyse, function, found):
    trace = with_samples(
        analyse,
        "AB." * 9 + "Ax" + "~" * 50 + "B." + "AB." * 9,
        *script(1, function, "torch/_inductor/compile_fx.py"),
        x=(50, "running", 1),
    )
    assert len(trace.rows("select * from stalls where cause = 'runtime_compile'")) == found


def test_a_late_compile_in_many_functions_gets_the_compilers_advice(analyse):
    inductor, dynamo = "torch/_inductor/compile_fx.py", "torch/_dynamo/convert_frame.py"
    parts = [
        *script(1, "compile_fx", inductor),
        *script(2, "_compile", dynamo),
        *script(3, "compile_fx_inner", inductor),
    ]
    load_ns = moment("AB." * 9 + "A" + "~" * 90 + "x", "x")
    trace = with_samples(
        analyse,
        "AB." * 9 + "A" + "".join(mark + "~" * 30 for mark in "xyz") + "~" * 40 + "B." + "AB." * 9,
        *parts,
        "insert into t_host_call (process, tid, kind, name, start_ns, duration_ns, ends_at_lookup)"
        f" values (1, 7, 'load', 'libm.so', {load_ns}, {40 * MS}, 1)",
        x=(30, "running", 1),
        y=(30, "running", 2),
        z=(30, "running", 3),
    )
    assert trace.causes()["library_load"] == 40 * MS
    assert "TORCH_LOGS" in trace.value("select advice from findings where rule = 'late_cold_work'")


def test_inductors_trials_of_padding_are_not_the_loop(analyse):
    trace, _ = analyse(
        "UV" * 100 + "." + "AB." * 10,
        *script(1, "_should_pad", "torch/_inductor/fx_passes/pad_mm.py"),
        "update t_launch set stack = 1 where char(shape) in ('U', 'V')",
    )
    assert trace.column("select passes from loops") == [10]


def test_a_checkpoint_is_no_cold_work(analyse):
    trace = with_samples(
        analyse,
        ".ABCDE." * 10 + ".ABCDE+x" + "~" * 100 + "<." + ".ABCDE." * 10,
        *script(1, "save", "torch/serialization.py"),
        f"update t_call set host_ns = {20 * MS}, stack = 1 where char(name) = '+'",
        x=(100, "running", 1),
    )
    assert not trace.rows("select * from cold_costs where cause = 'host_work'")
    assert trace.column("select rule from findings") == ["host_work"]


def test_passes_that_run_without_the_usual_graph_count(analyse):
    """G stands for the graph. A tuner made the first launches of the other kernels."""
    eager, replay = ">...UVWX<.", ">.GHI<."
    trace, _ = analyse(
        (eager + replay * 14) * 2,
        *launched_from("GHI"),
        "update t_kernel set first_stack = 1",
        "insert into t_name (id, name) values (1, 'pageable')",
        "update t_copy set host_memory = 1",
    )
    assert trace.column("select passes from loops") == [30]
