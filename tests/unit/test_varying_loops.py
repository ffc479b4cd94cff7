"""Passes whose kernels change with their shapes. spelled.py says how a program is written here."""

import random

import pytest
from spelled import check_passes, launched_from

# What a library launches for each of four shapes: a product, attention, and their gradients.
PRODUCT, FORWARD, BACKWARD, GRADIENT = "abcd", "efgh", "ijkl", "mnop"
NEW_SHAPES = [0] * 8 + [1] + [0, 1] * 3 + [0, 2] + [1, 2] * 3 + [0, 3] + [2, 3] * 3
ORDERS = {
    "new shapes come in": NEW_SHAPES,
    "shapes come in turn": [0, 1, 2, 3] * 8,
    "two shapes alternate": [0, 1] * 10,
    "each shape has its time": [n // 8 for n in range(32)],
    "one shape is rare": [int(n % 6 == 5) for n in range(30)],
    "shapes come at random": random.Random(1).choices(range(4), k=40),
}
BODIES = {
    "a step": "R{0}CCCF{1}M{2}CC{3}.",
    "with two waits": "R{0}CCCF{1}M{2}CC{3}..",
    "that begins with a kernel that varies": "{0}{1}CM{2}N{3}.",
    "with its input and output": ">.{0}A{1}B{2}CD{3}<.",
    "that waits only for its input": ">.A{0}B{1}CD{2}{3}E",
    "that waits in the middle": "{0}AB{1}<CDE{2}F{3}.",
}


def spell(body, order):
    kernels = [PRODUCT, FORWARD, BACKWARD, GRADIENT]
    return "".join("|" + body.format(*(each[shape] for each in kernels)) for shape in order) + "$"


@pytest.mark.parametrize("body", BODIES)
@pytest.mark.parametrize("order", ORDERS)
def test_each_pass_is_found_whatever_its_shape(analyse, order, body):
    check_passes(analyse, "XY." + spell(BODIES[body], ORDERS[order]))


@pytest.mark.parametrize("order", ORDERS)
def test_kernels_of_one_statement_stand_in_for_each_other(analyse, order):
    lines = launched_from("R", PRODUCT, FORWARD, BACKWARD, GRADIENT)
    check_passes(analyse, "XY." + spell("R{0}{1}{2}{3}.", ORDERS[order]), *lines)


@pytest.mark.parametrize("order", ["new shapes come in", "shapes come at random"])
def test_passes_may_share_no_kernel(analyse, order):
    check_passes(analyse, "XY." + spell("{0}.", ORDERS[order]), *launched_from(PRODUCT))


def test_a_pass_that_waits_before_and_after_its_work_is_one(analyse):
    trace, _ = analyse(spell(".{0}{1}.", NEW_SHAPES), *launched_from(PRODUCT, FORWARD))
    assert trace.column("select passes from loops") == [len(NEW_SHAPES)]


@pytest.mark.parametrize("rare", [(0, 1, 1), (1, 0, 0)])
def test_passes_that_never_wait_begin_with_their_input(analyse, rare):
    order = [0] * 10 + [1, 0] * 5 + [*rare] * 3 + [1]
    passes = "".join("|>" + ("a", "bc")[shape] + "R" for shape in order)
    check_passes(analyse, passes + "$", *launched_from("abcR"))


def test_a_free_on_a_new_thread_belongs_to_that_threads_pass(analyse):
    program = "|AB." * 5 + "|-AB." + "|AB." * 5 + "$"
    lane = "insert into t_lane (id, process, tid, graph) values (2, 1, 8, 0)"
    check_passes(analyse, program, lane, "update t_call set lane = 2 where char(name) = '-'")


def test_a_kernel_that_most_passes_add_marks_no_outer_loop(analyse):
    check_passes(analyse, "".join(f"|AB{'X' * (n % 5 != 3)}C." for n in range(40)) + "$")


def test_a_new_shape_may_wait_more_often(analyse):
    passes = spell(BODIES["a step"], NEW_SHAPES).split("|")
    for number in (1, 9, 17, 25):
        passes[number] = passes[number].replace("F", "F>.")
    check_passes(analyse, "XY." + "|".join(passes))


@pytest.mark.slow
def test_a_long_loop_of_passes_that_vary(analyse):
    order = random.Random(2).choices(range(4), k=30_000)
    trace, _ = analyse("XY." + spell(BODIES["a step"], order))
    assert trace.tuples("select passes, has_more from loops") == [(30_000, 0)]


OUTER_LOOPS = {
    "layers that wait": ("|EF" + "ABC<" * 6 + "G.") * 8,
    "unlike layers that wait": ("|E" + "AaB<AbB<AcB<AdB<" + "G.") * 8,
    "unlike layers that don't": ("|E" + "AaBAbBAcBAdB" + "G.") * 8,
    "a prompt and then tokens": ("|>.EaNbH<" + "EcNdH<" * 11) * 8,
    "gradients that add up over four batches": ("|" + "ABCD." * 3 + "ABCDO.") * 8,
    "a prompt and then tokens, with no wait between": ("|>EaNbH<" + "EcNdH<" * 11) * 8,
    "stages that share a kernel": "|AB.ACD." * 12,
    "stages that wait once and twice": "|BD>.BD.." * 12,
    "stages that share nothing": "|AB.CD.EF." * 8,
}


@pytest.mark.parametrize("name", OUTER_LOOPS)
@pytest.mark.parametrize("lines", [(), ("ABCDEFGHNOabcd",)], ids=["no stacks", "one statement"])
def test_an_outer_loop_stays_the_loop(analyse, name, lines):
    check_passes(analyse, "XY." + OUTER_LOOPS[name] + "$", *launched_from(*lines))


def test_steps_of_different_statements_are_one_pass(analyse):
    check_passes(analyse, "|aABC.bABC." * 8 + "$", *launched_from("a", "b", "ABC"))


def test_a_warm_up_of_a_list_of_kernels_is_no_loop(analyse):
    trace, _ = analyse("A.B.C.D.E.F.G.", *launched_from("ABCDEFG"))
    assert trace.rows("select * from loops") == []


def test_random_loops_that_vary_have_the_right_number_of_passes(analyse):
    choose = random.Random(5)
    for _ in range(40):
        parts = [*"ABCDE", *choose.choices("FGH>", k=3), "{0}", "{1}", "{2}", "{3}"]
        body = "".join(choose.sample(parts, len(parts))) + choose.choice([".", "<", "<."])
        order = choose.choices(range(choose.randrange(2, 5)), k=choose.randrange(12, 60))
        trace, _ = analyse("XY." + spell(body, order))
        assert trace.column("select passes from loops") == [len(order)], (body, order)


@pytest.mark.parametrize("body", ["AAAA", "ABABAB", "A", "AB<"])
def test_a_pass_that_is_timed_between_two_waits_is_one(analyse, body):
    trace, _ = analyse(f".{body}." * 6)
    assert trace.column("select passes from loops") == [6]


def test_a_timed_pass_that_sometimes_does_more_is_the_loop(analyse):
    trace, _ = analyse("XY" + (".ABCD." * 9 + ".ABCDEF<.GH.") * 4)
    assert trace.column("select passes from loops") == [40]
