"""Steps that read a result back now and then. spelled.py says how a program is written here."""

import random

import pytest
from spelled import check_passes, launched_from

FORWARD, BACKWARD = "A" + "BCD" * 3 + "E", "F" + "GHI" * 3
STEP = FORWARD + BACKWARD + "JK"
LINES = launched_from("ABCDE", "FGHI", "JK", "QR", "UV")
GRADIENTS_THREAD = [
    "insert into t_lane (id, process, tid, graph) values (2, 1, 8, 0)",
    "update t_launch set lane = 2 where char(shape) in ('F', 'G', 'H', 'I')",
]


def spell(step, log, count, every, first=None):
    first = every - 1 if first is None else first
    return "".join(f"|{step}{log * (n % every == first)}" for n in range(count)) + "$"


@pytest.mark.parametrize("log", ["<.", "UV<."], ids=["the loss", "the accuracy"])
@pytest.mark.parametrize("every", [5, 10, 100])
def test_steps_that_upload_their_input_are_the_passes(analyse, log, every):
    check_passes(analyse, "QR." + spell(">.>." + STEP, log, 403, every), *LINES)


def test_steps_with_a_thread_for_their_gradients_are_the_passes(analyse):
    check_passes(analyse, spell(STEP + ".", "UV<.", 63, 10), *LINES, *GRADIENTS_THREAD)


def test_a_stall_before_the_first_line_of_the_log_has_its_own_step(analyse):
    passes = spell(">." + STEP, "<.", 60, 10).split("|")
    passes[7] = passes[7].replace("E", "E" + "~" * 40)
    trace, _ = analyse("|".join(passes), *LINES)
    assert trace.column("select distinct iteration from stalls") == [7]


OUTER_LOOPS = {
    "layers that wait": "BCDEF." * 6 + "U<.",
    "layers whose weights are uploaded": ">." + ">.BCDEF" * 6 + "U<.",
    "tokens that upload their place": ">.U" + ">.ABCDE<." * 8 + "<.",
    "gradients that add up": (">." + FORWARD + BACKWARD) * 6 + "JK",
    "much work after small steps": ">.ABCDE" * 6 + "UV" * 20 + "<.",
    "steps that never wait": (">" + STEP) * 6 + "<.",
}


@pytest.mark.parametrize("name", OUTER_LOOPS)
def test_an_outer_loop_stays_the_loop(analyse, name):
    trace, _ = analyse(OUTER_LOOPS[name] * 8, *LINES)
    assert trace.column("select passes from loops") == [8]


def test_random_logs_and_epochs_leave_the_number_of_steps(analyse):
    choose = random.Random(6)
    for _ in range(30):
        head, tail = choose.choice([(">.>.", ""), (">.", "<."), (">>", "."), ("", ".")])
        every = choose.choice([6, 10, 20, 50])
        count, epochs = choose.randrange(2 * every, 6 * every), choose.choice([1, 3])
        log = choose.choice(["<.", "UV<.", "<.UV<."])
        epoch = spell(head + STEP + tail, log, count, every, choose.choice([0, every - 1]))
        program = (epoch + choose.choice(["", "U<."])) * epochs
        trace, _ = analyse(program, *LINES, *GRADIENTS_THREAD)
        assert trace.column("select passes from loops") == [count * epochs], program
