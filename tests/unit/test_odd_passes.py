"""One pass, or one in each epoch, launches other kernels than the rest. spelled.py says how a
program is written here. Small letters are from the loop's statement, and Q to V from others."""

import random

import pytest
from spelled import check_passes, launched_from

from support import MS, US

LINES = launched_from("ABCDEFGHIJabcdefghijxyz", "QR", "UV")

PROGRAMS = {
    "the last launches more": "|>ABCD<." * 9 + "|>AxyzBCD<.$",
    "the last launches fewer": "|ABCDEF." * 9 + "|AxF.$<",
    "the last has no anchor": "|>.ABCD." * 9 + "|>.abcd.$",
    "the same, before other work": "|>.ABCD." * 9 + "|>.aBcd.$UV<",
    "the same, where passes end with no wait": "|>.>.ABCDE" * 9 + "|>.>.aBCxdE$UV<",
    "the last does more between two waits": "|AB.." * 9 + "|ABUVUVUVUVUV<U..$",
    "the first has no anchor": "QR." + "|>abcd<." + "|>ABCD<." * 9 + "$",
    "the first lacks the rarest kernel": "+>." + "|bAECDE<" + "|BAECDE<" * 9 + "$",
    "one begins with new kernels": "|ABC." * 4 + "|xyABC." + "|ABC." * 4 + "$",
    "the second begins with another": "QR." + "|ABCDE<." + "|aBCdE<." + "|ABCDE<." * 7 + "$UV<",
    "each epoch ends with one": ("|>ABCDEFAB." * 11 + "|>axBcxDEFaxB.") * 3 + "$",
    "the same, where no kernel comes just once": ("|ABCABCDD<" * 11 + "|aBCaBCDD<") * 3 + "$",
    "work like a pass from another statement": "QRQ." + "|ABC." * 9 + "$UVU.",
    "a few of the loop's kernels around it": "x." + "|ABCDEF." * 9 + "$yz.",
    "work with other copies around it": "abc>." + "|ABC." * 9 + "$<xyz.",
    "a result that is copied out after it": "|>AbC." + "|>ABC." * 9 + "|>aBc.$<",
    "more passes than are stored": "|>.abcd." + "|>.ABCD." * 2500 + "|>.efgh.$",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_each_pass_is_found(analyse, name):
    check_passes(analyse, PROGRAMS[name], *LINES)


def test_a_library_that_waits_as_it_shuts_down_is_no_part_of_the_last_pass(analyse):
    trace, _ = analyse(".ABC." * 12 + "~" * 300 + ".")
    assert trace.value("select max(duration_ns) from iterations") < MS
    assert trace.rows("select * from stalls") == []


def test_a_stall_in_a_random_odd_pass_has_its_number(analyse):
    choose = random.Random(3)
    for _ in range(60):
        usual = choose.sample("ABCDEFGHIJ", choose.randrange(3, 10))
        odd = [choose.choice([k, k.lower(), k + "x"]) for k in usual]
        odd.insert(choose.randrange(len(odd) + 1), "~" * 50 + "y")
        head, tail = choose.choice(["", ">", ">."]), choose.choice([".", "<", "<."])
        count = choose.randrange(8, 20)
        number = choose.choice([count, choose.randrange(3, count)])
        passes = [odd if n == number else usual for n in range(1, count + 1)]
        program = choose.choice(["", "+>.", "QR."]) + "".join(
            head + "".join(kernels) + tail for kernels in passes
        )
        load = (
            "insert into t_phase (process, tid, kind, start_ns, duration_ns) values"
            f" (1, 7, 'module_load', {MS + 20 * US * program.index('~')}, {50 * MS})"
        )
        trace, _ = analyse(program + choose.choice(["", "<", "UV<"]), load, *LINES)
        assert trace.column("select passes from loops") == [count], program
        assert trace.column("select distinct iteration from stalls") == [number], program
