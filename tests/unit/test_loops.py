"""Finding the loop and its excess. spelled.py says how a program is written here."""

import json
import random
import sqlite3
import subprocess
from contextlib import closing

import pytest
from spelled import check_passes

from made_up import rederive
from support import MS, ROOT, US

LAYERS = "AB" + "CDE" * 12 + "F" + "GH" * 12 + "I<."

PROGRAMS = {
    "one kernel": "+>." + "|A." * 5 + "$<",
    "no waits": "|A" * 50 + "$.",
    "copies in each pass": "|+>+A.-<-" * 5 + "$",
    "layers within steps": ">>>XY" + f"|>.{LAYERS}" * 6 + "$",
    "a model that only repeats layers": ("|A" + "BCDEFGHIJKLM" * 32 + "N<") * 5 + "$",
    "a kernel of the loop in the set-up": "BXBYB." + "|ABC." * 6 + "$",
    "its last kernel just before it": "XD" + "|ABCD" * 10 + "$",
    "a first pass that does more": "|AXYBZ+C." + "|ABC." * 6 + "$",
    "a first pass that does less": "|ABC." + "|ABDC." * 6 + "$",
    "no kernel once in a pass": "|AABB" * 7 + "$",
    "a varying number of launches": "".join(f"|{'A' * n}." for n in (3, 9, 2, 5, 7, 4)) + "$",
    "uploads that run into such a loop": ">>"
    + "".join(f"|>{'A' * n}." for n in (3, 9, 2, 5, 7, 4))
    + "$",
    "a log line now and then": ("|ABC." * 49 + "|ABC.") * 4 + "$",
    "work after the loop": "|AB." * 5 + "$XYZ<",
    "two passes": "X" + "|ABC." * 2 + "$",
    "more passes than are stored": ">" + "|>AB.<" * 2500 + "$X<",
    "as many, of varying length": "".join(f"|{'A' * (2 + n % 3)}." for n in range(2400, 0, -1))
    + "|A.$",
    "as many, with a long last one": "".join(f"|{'A' * (2 + n % 3)}." for n in range(2400))
    + "|AAAAAA.$",
    "as many, ending in two waits": "".join(f"|{'A' * (2 + n % 3)}<." for n in range(2400)) + "$",
    "as many, of which one waits more": "".join(
        f"|{'A' * (1 + n % 3)}<{'.' * 4 * (n == 1999)}" for n in range(2400)
    )
    + "$",
    "only copies": "|>>>." * 5 + "$",
    "only copies, after a fill": "A" * 32 + "." + "|>>>." * 6 + "$",
    "results that are copied out after a loop": "|A" * 20 + "$" + "<." * 20,
    "a fill with the loop's first kernel": "A" * 3000 + "." + "|AB." * 10 + "$",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_passes_are_found(analyse, name):
    check_passes(analyse, PROGRAMS[name])


DEVICE_TIMES = "update t_launch set gpu_delay_ns = 0, gpu_ns = "


def test_a_pass_lasts_until_the_device_work_that_no_call_waits_for_ends(analyse):
    trace = analyse(("A" + "~" * 10) * 6, f"{DEVICE_TIMES} {9 * MS}")[0]
    assert trace.column("select duration_ns from iterations") == [9 * MS] * 6


def test_a_host_that_runs_ahead_of_the_device_does_not_wait_for_it(analyse):
    trace = analyse(("A" + "~" * 10) * 6, f"{DEVICE_TIMES} {15 * MS}")[0]
    assert trace.column("select duration_ns from iterations") == [10 * US] * 6


def test_a_slow_kernel_that_no_call_waits_for_is_device_work(analyse):
    usual, slow = ("A" + "~" * ms + "<" for ms in (10, 60))
    times = f"{DEVICE_TIMES} case id when 6 then {60 * MS} else {10 * MS} end"
    trace = analyse(usual * 5 + slow + usual * 5, times)[0]
    stalls = trace.tuples("select iteration, cause, duration_ns from stalls")
    assert stalls == [(6, "device_work", 50 * MS)]


@pytest.mark.parametrize("program", ["A", "ABCDEFG.", ">>>>....", "ABCDEFGHIJKLMNOPQRSTUVWXYZAA."])
def test_there_is_no_loop(analyse, program):
    assert analyse(program)[0].rows("select * from iterations") == []


LONG_PROGRAMS = {
    "many passes": "|ABCDEFGHIJ." * 25_000 + "$",
    "after a long fill": "S" * 250_000 + "." + "|>AB.<" * 50 + "$",
    "after a fill that is shorter": "S" * 150_000 + "." + "|A." * 160_000 + "$",
    "after two fills": "S" * 150_000 + "T" * 150_000 + "." + "|AB." * 10 + "$",
    "after a fill that waits now and then": ("S" * 1000 + ".") * 250 + "|AB." * 30 + "$",
    "before a long tail of other work": "|ABCD." * 60_000 + "$" + "XY" * 5000,
    "long passes": ("|A" + "BCD" * 4000 + "H.") * 30 + "$",
    "a first pass that is too long to keep": "|AB" + "X" * 300_000 + "C." + "|ABC." * 9000 + "$",
    "no kernel once in a pass": "|AABB" * 70_000 + "$",
    "varying lengths": "".join(f"|{'A' * (2 + n % 3)}." for n in range(70_000, 0, -1)) + "|A.$",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", LONG_PROGRAMS)
def test_passes_are_found_where_calls_are_folded(analyse, name):
    check_passes(analyse, LONG_PROGRAMS[name])


@pytest.mark.slow
def test_unusual_passes_of_random_long_loops_are_kept_under_their_own_numbers(analyse):
    choose = random.Random(9)
    for _ in range(4):
        body = "".join(choose.choices("ABCDEF>", k=choose.randrange(3, 40))) + "G."
        passes = ["|" + body] * (choose.randrange(400_000, 500_000) // len(body))
        slow = sorted(choose.sample(range(len(passes) // 2, len(passes)), 6))
        for number in slow:
            passes[number - 1] = "|" + body[:-1] + "~" * choose.randrange(5, 50) + "."
        trace, marks = analyse("XYZ." + "".join(passes))
        assert trace.tuples("select passes, has_more from loops") == [(len(passes), 0)]
        stored = trace.tuples("select iteration, start_ns from t_pass where iteration > 2000")
        assert stored == [(number, marks[number - 1]) for number in slow]


def test_passes_that_are_not_stored_keep_their_numbers_if_some_are_short(analyse):
    passes = ["|BBBA."] * 2000 + ["|A.", "|A.", "|BBBA."] * 3 + ["|BBBA."] * 3000
    trace, marks = analyse("".join(passes))
    assert trace.column("select iteration from iterations") == list(range(1, len(passes) + 1))
    assert trace.value("select start_ns from iterations where iteration = 2010") == marks[2009]


def load_at(ns):
    return (
        "insert into t_phase (process, tid, kind, start_ns, duration_ns)"
        f" values (1, 7, 'module_load', {ns}, 5000)"
    )


@pytest.mark.slow
@pytest.mark.parametrize("body", ["+>BBA.-", "AABB", "AA<."])
def test_costs_in_folds_have_their_passes(analyse, body):
    """One load is in the gap before a pass, and one in another pass's second call."""
    count = 400_000 // len(body)
    passes = ["A" * (n % 2 if "<" in body else 0) + body for n in range(count)]
    numbers = range(count // 2, count * 9 // 10, 997)
    starts = [MS + 20 * US * sum(map(len, passes[: number - 1])) for number in numbers]
    loads = [load_at(ns + (21 if i % 2 else -8) * US) for i, ns in enumerate(starts)]
    trace, _ = analyse("".join(passes), *loads)
    assert trace.tuples("select passes, has_more from loops") == [(count, 0)]
    assert trace.column("select iteration from cold_costs order by start_ns") == list(numbers)
    assert trace.tuples("select iteration, start_ns from t_pass where cold_ns > 0") == [
        (number, starts[i] - (0 if i % 2 else 8 * US)) for i, number in enumerate(numbers)
    ]


@pytest.mark.slow
def test_a_cost_has_its_pass_where_no_later_pass_is_kept_whole(analyse):
    body = "A" + "BCD" * 15_000 + "H."
    trace, _ = analyse(body * 14, load_at(MS + int(8.5 * len(body)) * 20 * US))
    assert trace.column("select iteration from cold_costs") == [9]


@pytest.mark.slow
def test_a_long_loop_with_other_work_now_and_then(analyse):
    trace, _ = analyse(("GH<" * 125 + "XY" * 70) * 1500)
    assert trace.tuples("select passes, has_more from loops") == [(125 * 1500, 0)]


@pytest.mark.slow
def test_a_loop_whose_last_anchor_is_in_a_fold_has_more_passes(analyse):
    """Its pauses are more unusual than its end, and there are too many places to keep."""
    trace, _ = analyse("X" + ("A." * 10_000 + "~" * 5) * 45 + "A." * 10_000 + "X" * 90_000)
    ((passes, has_more),) = trace.tuples("select passes, has_more from loops")
    assert has_more and 300_000 < passes < 460_000


def test_a_call_with_an_absurd_time_is_left_out(analyse):
    absurd = "update t_launch set start_ns = -9e18 where id > 20"
    trace, _ = analyse("AB." * 10 + "AB", absurd)
    assert trace.tuples("select passes, first_ns from loops") == [(10, 50 * US)]


def test_a_gap_in_the_ids_is_passed_over(analyse):
    trace, _ = analyse("AB." * 10, "update t_launch set id = id + 1e12 where id > 10")
    assert trace.column("select passes from loops") == [10]


@pytest.mark.slow
def test_a_long_loop_of_ranges_after_a_fill(analyse):
    """Pass 100,000 has a cost, and its calls are in a fold."""
    first, each = MS + 300_000 * 20 * US, 40 * US
    trace, _ = analyse(
        "S" * 300_000 + "A." * 200_000,
        "with recursive n(i) as (select 0 union all select i + 1 from n where i < 199999)"
        " insert into t_range (process, tid, name, start_ns, duration_ns)"
        f" select 1, 7, 'step ' || i, {first} + i * {each}, {each} - 1 from n",
        load_at(first + 99_999 * each),
    )
    assert trace.tuples("select range_name, passes, has_more from loops") == [
        ("step #", 200_000, 0)
    ]
    assert trace.tuples("select count(*), max(iteration) from iterations") == [(200_000, 200_000)]
    assert trace.column("select iteration from cold_costs") == [100_000]


@pytest.mark.slow
def test_steps_in_folds_count_when_steps_are_set_against_epochs(analyse):
    each = 8000 * 20 * US
    trace, _ = analyse(
        "A." * 200_000,
        "with recursive n(i) as (select 0 union all select i + 1 from n where i < 49)"
        " insert into t_range (process, tid, name, start_ns, duration_ns)"
        f" select 1, 7, 'step', {MS} + i * {each}, {each} - 1 from n union all"
        f" select 1, 7, 'epoch', {MS} + i * {each}, {25 * each} - 1 from n where i % 25 = 0",
    )
    assert trace.tuples("select range_name, passes from loops") == [("step", 50)]


def test_a_short_loop_does_not_outrank_a_solver_that_comes_before_it(analyse):
    check_passes(analyse, ("|" + "AB" * 100 + ".") * 30 + "$" + "X<" * 5)


def test_random_loops_have_the_right_number_of_passes(analyse):
    choose = random.Random(4)
    for _ in range(40):
        body = "".join(choose.choices("ABCDEF>+", k=choose.randrange(12))) + "G"
        body = "".join(choose.sample(body, len(body))) + choose.choice([".", "<", "<."])
        set_up = "".join(choose.choices("UVWXYZ>+.", k=choose.randrange(8)))
        passes = choose.randrange(3, 19)
        trace, _ = analyse(set_up + body * passes)
        assert trace.column("select passes from loops") == [passes], (set_up, body)


def test_a_gap_with_no_sample_is_unexplained_and_no_finding(analyse):
    trace, _ = analyse("|A~~~~~B." + "|A~B." * 5)
    assert trace.tuples("select cause, duration_ns, iteration from cold_costs") == [
        ("unexplained", 4 * MS, 1)
    ]
    assert trace.tuples("select first_ns - steady_ns, steady_from from loops") == [(4 * MS, 2)]
    assert trace.findings() == []


def test_a_first_pass_with_more_launches_has_no_cost(analyse):
    trace, _ = analyse("|B" + "A~" * 20 + "." + "|BA~." * 6)
    assert trace.rows("select * from cold_costs") == []


def test_threads_that_overlap_count_once(analyse):
    trace, _ = analyse(
        "A",
        "insert into t_phase (process, tid, kind, start_ns, duration_ns) values"
        " (1, 7, 'driver_init', 100, 500), (1, 8, 'driver_init', 300, 400)",
    )
    assert trace.tuples("select sum(duration_ns), sum(wall_ns) from cold_costs") == [(900, 600)]


RECORDED = {
    "conv": ("library_init", "cuDNN"),
    "jax": ("runtime_compile", "JAX_COMPILATION_CACHE_DIR"),
    "triton": ("runtime_compile", "TRITON_CACHE_DIR"),
    "cupy": ("runtime_compile", "CUPY_CACHE_DIR"),
    "openacc": ("first_touch", "67.1 MB"),
}


@pytest.mark.parametrize("name", RECORDED)
def test_a_trace_from_a_real_gpu_is_explained(build, tmp_path, monkeypatch, name):
    """scripts/first_pass.py --traces recorded these, with what each program printed."""
    monkeypatch.syspath_prepend(ROOT / "scripts")
    from timed_runs import TimedRun

    subprocess.run(["tar", "xf", ROOT / "tests/recorded.tar.xz", "-C", tmp_path], check=True)
    trace = rederive(build, tmp_path / f"{name}.sqlite")
    trace.check()
    run = TimedRun((tmp_path / f"{name}.txt").read_text(), trace.path)
    assert (
        0.95 <= run.covered_ms("cold_costs where cause != 'unexplained'") / run.excess_ms() <= 1.05
    )
    assert trace.value("select passes from loops") == len(run.passes_ms)
    rule, words = RECORDED[name]
    assert any(f.rule == rule and words in f.advice for f in trace.findings()[:2])


def test_a_load_that_the_sampler_joined_late_lasts_until_its_last_sample(analyse):
    trace, _ = analyse(
        "A",
        "insert into t_host_call (process, tid, kind, name, start_ns, duration_ns, ends_at_lookup)"
        " values (1, 7, 'load', 'lib.so', 2e6, 500e6, 1)",
        "insert into t_sample (process, tid, start_ns, duration_ns, samples, state, loading) values"
        " (1, 7, 60e6, 1e6, 2, 'running', 0), (1, 7, 61e6, 41e6, 82, 'running', 1),"
        " (1, 7, 102e6, 400e6, 800, 'running', 0)",
    )
    assert trace.causes() == {"library_load": 100 * MS}


@pytest.mark.parametrize(
    ("loads", "paid_ms"),
    [
        ([("A", 1, 41), ("B", 41, 61)], {"A": 40, "B": 20}),
        ([("A", 1, 41), ("B", 21, 61)], {"A": 30, "B": 30}),
        ([("A", 1, 61), ("B", 11, 41), ("C", 11, 41)], {"A": 40, "B": 10, "C": 10}),
        ([("A", 1, 61), ("A", 1, 61)], {"A": 60}),
        ([(None, 1, 61), ("B", 11, 41)], {"B": 30}),
    ],
)
def test_kernels_share_the_time_that_their_threads_paid_together(analyse, build, loads, paid_ms):
    trace, _ = analyse(
        "~" * 70 + "ABC.",
        *(
            "insert into t_phase (process, tid, kind, start_ns, duration_ns, kernel) values"
            f" (1, {tid}, 'module_load', {start * MS}, {(end - start) * MS},"
            f" {ord(name) if name else 'null'})"
            for tid, (name, start, end) in enumerate(loads, 8)
        ),
    )
    expected = {name: ms * MS for name, ms in paid_ms.items()}
    with closing(sqlite3.connect(trace.path)) as db, db:
        db.execute("update t_kernel set launches = 1")
    assert dict(trace.tuples("select kernel, cold_ns from kernels where cold_ns > 0")) == expected
    command = [build / "accspy", "report", "--format=json", trace.path]
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert {k["kernel"]: k["cold_ns"] for k in report["kernels"] if k["cold_ns"]} == expected
    assert report["cold_ns"] == 60 * MS


def test_cudnns_trials_are_no_passes_where_pytorchs_own_tuner_was_inlined(analyse):
    timer = "std::vector<Plan> cudnn_frontend::time_sorted_plan<0>(cudnnContext*)"
    trace, _ = analyse(
        "AB." * 15,
        "insert into t_stack values (1)",
        f"insert into t_location (id, function, object) values (1, '{timer}', '/libtorch_cuda.so')",
        "insert into t_frame values (1, 0, 1)",
        "update t_launch set stack = 1 where id <= 10",
    )
    assert trace.column("select passes from loops") == [10]


def test_a_sleep_inside_a_call_does_not_spill_into_the_gap_after_it(analyse):
    """On a busy machine the sampler's next look may come well after the call has returned."""
    trace, _ = analyse(
        "~" * 20 + "A" + "~" * 10 + "." + "A." * 6,
        "insert into t_phase (process, tid, kind, start_ns, duration_ns, kernel)"
        f" values (1, 7, 'module_load', {MS}, {20 * MS}, {ord('A')})",
        "insert into t_sample (process, tid, start_ns, duration_ns, samples, state, detail)"
        f" values (1, 7, {MS}, {25 * MS}, 30, 'asleep', 'hrtimer_nanosleep')",
    )
    assert trace.causes().keys() == {"module_load", "unexplained"}
