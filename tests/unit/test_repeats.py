"""Plans and compiles after the first pass. spelled.py says how a program is written here."""

import sqlite3
import subprocess
from contextlib import closing

import pytest
from spelled import frames

from made_up import rederive
from support import MS, ROOT, US

FFT = frames(1, "libcufft.so.12:cufftMakePlan1d", 30)
PLAIN = frames(1, 30)
ATTENTION = frames(
    1,
    "libcudnn_graph.so.9:cudnnBackendFinalize",
    "libtorch_cuda.so:at::native::run_cudnn_SDP_fprop(long)",
    30,
)


def compile_at(start_ns, ns=18 * MS, stack=1):
    return (
        "insert into t_host_call (process, tid, kind, name, start_ns, duration_ns, stack)"
        f" values (1, 7, 'compile', 'nvrtcCompileProgram', {start_ns}, {ns}, {stack})"
    )


def loop(analyse, passes, stack, *, cold=lambda number: True, ms=lambda number: 20, facts=()):
    """A cold pass launches, compiles for all but 2 ms of its time, and waits."""
    program, compiles, now = "", [], MS
    for number in range(1, passes + 1):
        took = ms(number) if cold(number) else 2
        program += "A" + "~" * took + "."
        compiles += [compile_at(now + MS, (took - 2) * MS)] * cold(number)
        now += took * MS + 40 * US
    return analyse(program, *stack, *compiles, *facts)[0]


def new_shapes():
    return [
        "insert into t_shape (id, kernel, grid_x) select 1000 + id, shape, id from t_launch",
        "update t_launch set shape = 1000 + id",
    ]


def at_stake(trace):
    return trace.rows("select * from findings where effect = 'at_stake' and iteration not null")


def accspy(build, *arguments):
    return subprocess.run([build / "accspy", *arguments], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("stack", "rule", "words"),
    [(FFT, "plan_build", "makes plans in cuFFT"), (PLAIN, "runtime_compile", "compiles")],
)
def test_what_every_pass_pays_is_not_paid_once(analyse, stack, rule, words):
    trace = loop(analyse, 10, stack)
    (finding,) = at_stake(trace)
    assert (finding.rule, finding.cost_ns) == (rule, 9 * 18 * MS)
    assert words in finding.evidence
    assert "for the same launches: 18.0 ms of its 20.0 ms" in finding.evidence
    assert "keep it" in finding.advice
    assert trace.tuples("select iteration, duration_ns from cold_costs") == [(1, 18 * MS)]
    assert trace.tuples("select cause, duration_ns from repeated_costs") == [(rule, 18 * MS)] * 9
    assert trace.rows("select * from stalls") == []


def test_a_warm_up_is_promised_only_what_the_first_pass_has_beyond_the_rest(analyse):
    trace = loop(analyse, 10, PLAIN, ms=lambda number: 120 if number == 1 else 20)
    assert trace.column("select cost_ns from findings where effect != 'at_stake'") == [100 * MS]


def test_a_pass_with_far_more_than_the_rest_keeps_its_cost(analyse):
    trace = loop(analyse, 10, PLAIN, ms=lambda number: 220 if number == 6 else 20)
    assert trace.column("select iteration from cold_costs order by 1") == [1, 6]
    assert at_stake(trace)[0].cost_ns == 8 * 18 * MS
    assert trace.tuples("select iteration, cause, duration_ns from stalls") == [
        (6, "runtime_compile", 200 * MS)
    ]


def test_a_pass_with_somewhat_more_than_the_rest_is_a_stall_with_that_cause(analyse):
    trace = loop(analyse, 10, PLAIN, ms=lambda number: 50 if number == 6 else 20)
    assert trace.tuples("select iteration, cause, duration_ns from stalls") == [
        (6, "runtime_compile", 30 * MS)
    ]


def test_a_slower_one_of_repeated_plans_gets_no_advice_to_warm_up(analyse):
    trace = loop(analyse, 10, FFT, ms=lambda number: 50 if number == 6 else 20)
    assert ["each pass" in finding.evidence for finding in at_stake(trace)] == [True]


def test_compiles_in_the_background_are_no_part_of_the_passes(analyse):
    trace = loop(analyse, 20, PLAIN, facts=["update t_host_call set tid = 8"])
    assert at_stake(trace) == []
    assert trace.causes()["runtime_compile"] == 20 * 18 * MS


def test_a_late_compile_keeps_its_finding_beside_a_larger_plan(analyse, build):
    start_ns = MS + 9 * 40 * US
    trace, _ = analyse(
        "A." * 9 + "A" + "~" * 502 + "." + "A." * 10,
        *ATTENTION,
        *frames(2, 40),
        compile_at(start_ns + MS, 300 * MS),
        compile_at(start_ns + 301 * MS, 200 * MS, stack=2),
    )
    report = " ".join(accspy(build, "report", trace.path).stdout.split())
    assert "steady: plan_build 300 ms, runtime_compile 200 ms" in report


def test_a_new_shape_in_every_pass_is_told_to_pad(analyse):
    (finding,) = at_stake(loop(analyse, 20, PLAIN, facts=new_shapes()))
    assert "for a new shape" in finding.evidence
    assert "Pad the inputs" in finding.advice


def test_a_few_new_shapes_are_paid_once(analyse):
    trace = loop(analyse, 5, PLAIN, facts=new_shapes())
    assert at_stake(trace) == []
    assert trace.causes() == {"runtime_compile": 5 * 18 * MS}


def test_compiles_that_come_to_an_end_are_paid_once(analyse):
    trace = loop(analyse, 20, PLAIN, cold=lambda number: number <= 17)
    assert at_stake(trace) == []
    assert trace.causes()["runtime_compile"] == 17 * 18 * MS


@pytest.mark.parametrize("gate", ["--no-cold-after=steady", "--max-cold=100ms"])
def test_the_gates_on_cold_work_count_it(analyse, build, gate):
    trace = loop(analyse, 10, PLAIN, facts=["update t_process set duration_ns = 1e9"])
    done = accspy(build, "check", "--allow-incomplete", gate, trace.path)
    assert done.returncode == 1, done.stderr
    assert "runtime_compile" in done.stdout


def test_late_plans_are_one_finding_that_comes_first(analyse, build):
    trace = loop(
        analyse,
        31,
        ATTENTION,
        cold=lambda number: number % 8 == 1,
        ms=lambda number: 2002 if number == 1 else 302,
    )
    assert trace.tuples("select iteration, cause, subject, duration_ns from stalls") == [
        (number, "plan_build", "cuDNN attention", 300 * MS) for number in (9, 17, 25)
    ]
    assert trace.column("select cause from cold_costs where iteration = 1") == ["runtime_compile"]
    report = " ".join(accspy(build, "report", trace.path).stdout.split())
    assert "Findings on later passes 1. plan_build: 900 ms at stake" in report
    assert "enable_cudnn_sdp(False)" in report
    assert "late_cold_work" not in report
    assert report.index("on later passes") < report.index("on what is paid once")


def test_a_small_late_compile_comes_before_a_large_first_one(analyse, build):
    trace = loop(
        analyse,
        20,
        PLAIN,
        cold=lambda number: number in (1, 11),
        ms=lambda number: 5002 if number == 1 else 72,
    )
    report = " ".join(accspy(build, "report", trace.path).stdout.split())
    assert "Findings on later passes 1. late_cold_work: 70.0 ms" in report
    assert trace.value("select novelty from stalls") == "another compile from main (main.py:30)"


def test_a_plan_is_known_by_the_frames_of_a_real_gpus_trace(build, tmp_path):
    """A compile is put into pass 5, with a stack that the first pass had."""
    subprocess.run(["tar", "xf", ROOT / "tests/recorded.tar.xz", "-C", tmp_path], check=True)
    trace = rederive(build, tmp_path / "conv.sqlite")
    stack = trace.value(
        "select min(a.stack) from frames a join frames b using (stack)"
        " where a.function = 'cudnnBackendFinalize' and b.function glob '*::cudnn_convolution(*'"
    )
    start_ns = trace.value("select start_ns from iterations where iteration = 5")
    with closing(sqlite3.connect(trace.path)) as db, db:
        db.execute(compile_at(start_ns, 100 * US, stack))
    assert rederive(build, trace.path).tuples(
        "select cause, subject, scope from cold_costs where iteration = 5"
    ) == [("plan_build", "cuDNN convolution", "shape")]


@pytest.mark.parametrize("seen_ms", [300, 265])
def test_a_stall_is_found_where_no_other_pass_has_samples_before_it(analyse, seen_ms):
    """The last looks at a thread are lost if it ends soon."""
    start_ns = MS + 10 * (20 * MS + 40 * US)
    trace, _ = analyse(
        ("~" * 20 + "A.") * 10 + "~" * 320 + "A." + ("~" * 20 + "A.") * 10,
        *FFT,
        "insert into t_sample (process, tid, start_ns, duration_ns, samples, state, stack) values"
        f" (1, 7, {start_ns}, {20 * MS}, 1, 'waiting', null),"
        f" (1, 7, {start_ns + 20 * MS}, {seen_ms * MS}, 300, 'running', 1)",
    )
    assert trace.tuples("select iteration, cause from stalls") == [(11, "plan_build")]


def test_samples_that_were_cut_off_inside_a_plan_count_for_it(analyse):
    start_ns = MS + 10 * 40 * US
    trace, _ = analyse(
        "A." * 10 + "A" + "~" * 300 + "." + "A." * 10,
        *ATTENTION,
        *frames(2, "libcudnn_heuristic.so.9:", 30),
        "insert into t_sample (process, tid, start_ns, duration_ns, samples, state, stack) values"
        f" (1, 7, {start_ns}, {100 * MS}, 200, 'running', 1),"
        f" (1, 7, {start_ns + 100 * MS}, {200 * MS}, 400, 'running', 2)",
    )
    assert trace.tuples("select cause, subject, duration_ns from stalls") == [
        ("plan_build", "cuDNN attention", 300 * MS)
    ]


def churn_of(analyse, *facts):
    """Each pass launches, allocates for 2 ms, and frees for 1 ms."""
    slow = (
        "update t_call set host_ns = host_ns + case char(name)"
        f" when '+' then {2 * MS} when '-' then {MS} else 0 end - {10 * US} * (char(name) != '.')"
    )
    (finding,) = at_stake(analyse("A+~~-~." * 11, slow, *facts)[0])
    assert finding.rule == "allocator_churn"
    return finding


@pytest.mark.parametrize(
    ("kernel_ms", "lost_us"),
    [(None, 2000), (0, 3000), (1, 2060), (2.5, 560)],
    ids=["untimed", "instant", "in the allocation", "in the release"],
)
def test_churn_costs_no_more_than_the_devices_idle_time(analyse, kernel_ms, lost_us):
    timed = [f"update t_launch set gpu_delay_ns = {20 * US}, gpu_ns = {int((kernel_ms or 0) * MS)}"]
    finding = churn_of(analyse, *(timed if kernel_ms is not None else []))
    assert finding.cost_ns == 10 * lost_us * US


@pytest.mark.parametrize(("early_ms", "counted_ms"), [(4, 4), (12, 6)])
def test_churn_that_took_longer_in_some_passes_counts_for_more(analyse, early_ms, counted_ms):
    facts = [
        f"update t_call set host_ns = {2 * MS} where char(name) = '+'",
        f"update t_call set host_ns = {early_ms * MS} where id in"
        " (select id from t_call where char(name) = '+' order by start_ns limit 4 offset 1)",
    ]
    (finding,) = at_stake(analyse(("A+" + "~" * 13 + "-.") * 11, *facts)[0])
    assert finding.cost_ns == (6 * 2 + 4 * counted_ms) * MS


def test_gccs_own_allocations_get_its_advice_and_no_line(analyse):
    stack = frames(1, "libgomp-plugin-nvptx.so.1:nvptx_exec", 30)
    finding = churn_of(analyse, *stack, "update t_launch set stack = 1 where id = 1")
    assert "data region" in finding.advice
    assert finding.stack is None
