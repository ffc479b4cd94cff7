"""Host time between calls goes to the code that the samples found."""

import pytest

from support import MS


def host_side(here, kind, *wrapper, **settings):
    trace = here.trace(*wrapper, here.programs / "host_side", kind, **settings)
    if "refuses" in trace.fact("host_sampling") and not wrapper:
        pytest.skip("this system refuses perf_event_open")
    return trace


def largest(trace):
    return trace.rows(
        "select cause, subject, evidence, max(duration_ns), sum(duration_ns) as ns,"
        " sum(samples) as samples from cold_costs where iteration = 1"
        " group by 1, 2 order by ns desc"
    )[0]


def with_unsampled(trace, cost):
    """A busy machine starves the sampler, and what it misses is left unexplained."""
    return cost.ns + trace.causes().get("unexplained", 0)


def test_a_spin_is_computing(here):
    trace = host_side(here, "spin")
    cost = largest(trace)
    assert (cost.cause, cost.subject) == ("host_work", "planted_spin")
    assert cost.evidence.startswith("computing in planted_spin (host_side): ")
    assert with_unsampled(trace, cost) >= 120 * MS
    assert cost.samples >= 20


def test_a_sleep_is_asleep(here):
    trace = host_side(here, "sleep")
    cost = largest(trace)
    assert cost.cause == "host_work"
    assert cost.evidence.startswith("asleep in ")
    assert with_unsampled(trace, cost) >= 120 * MS


def test_a_wait_for_another_thread_goes_to_what_that_did(here):
    cost = largest(host_side(here, "thread"))
    assert cost.subject == "planted_spin"
    assert "waiting for thread" in cost.evidence


def test_a_load_does_not_last_until_a_late_lookup(here):
    """The load outlasts the start of a slow collector, which has to see the thread inside it."""
    trace = host_side(here, "load-then-spin", STANDIN_CONSTRUCTOR_MS=400)
    assert trace.causes()["library_load"] >= 200 * MS
    assert trace.value(
        "select min(start_ns) from cold_costs where subject = 'planted_spin'"
    ) >= trace.value(
        "select max(start_ns + duration_ns) from cold_costs where cause = 'library_load'"
    )
    spin_ns = trace.value("select sum(duration_ns) from cold_costs where subject = 'planted_spin'")
    assert spin_ns >= 50 * MS


def test_more_of_the_same_host_work_is_not_cold(here):
    assert host_side(here, "more-work").findings() == []


def test_a_librarys_first_use(here):
    script = """
        library = ctypes.CDLL("libcublas.so.13")
        for number in passes():
            if number == 1:
                library.cublasCreate_v2()
    """
    trace = here.script(script, STANDIN_LIBRARY_MS=200)
    if "refuses" in trace.fact("host_sampling"):
        pytest.skip("this system refuses perf_event_open")
    finding = trace.findings()[0]
    assert (finding.rule, finding.file, finding.line) == ("library_init", "<string>", 6)
    assert "first use of cuBLAS" in finding.evidence


def test_without_perf_a_spin_is_unexplained_but_still_no_sleep(here):
    trace = host_side(here, "spin", here.programs / "noperf")
    cost = largest(trace)
    assert cost.cause == "unexplained"
    assert "computing" in cost.evidence
    assert "host_work" not in [finding.rule for finding in trace.findings()]
    assert "refuses perf_event_open" in " ".join(here.accspy("report").stdout.split())
    assert (
        "perf_event_paranoid" in here.run(here.programs / "noperf", here.command, "doctor").stdout
    )


def test_without_perf_python_code_is_still_named(here):
    script = """
        import time
        def build_table():
            end = time.monotonic() + 0.2
            while time.monotonic() < end:
                pass
        for number in passes():
            if number == 1:
                build_table()
    """
    trace = here.trace(here.programs / "noperf", *here.python(script))
    assert largest(trace).evidence.startswith("computing in build_table")


def test_with_sampling_off_a_gap_is_unexplained(here):
    trace = host_side(here, "sleep", ACCSPY_HOST="off")
    assert largest(trace).cause == "unexplained"
    assert trace.rows("select * from samples") == []


def test_time_before_the_first_call_is_apart(here):
    trace = here.script("import time; time.sleep(0.2); start()")
    before_ns = trace.value("select before_ns from processes")
    assert before_ns >= 200 * MS
    assert trace.value("select min(start_ns) from cold_costs") >= before_ns
    assert "before the first accelerator call" in here.accspy("report").stdout


NOT_COLD = {
    "a server's wait for its first request": """
        start()
        kernel = find(load(), "k")
        select.select([os.pipe()[0]], [], [], 0.5)
        for _ in range(8):
            launch(kernel); synchronise()
    """,
    "host work with no loop": """
        start()
        launch(find(load(), "a"))
        work(0.5)
        launch(find(load(), "b"))
    """,
    "an earlier loop": """
        start()
        a, b = find(load(), "a"), find(load(), "b")
        for _ in range(25):
            launch(a); work(0.02); synchronise()
        for _ in range(100):
            launch(b); synchronise()
    """,
    "a pause after a warm-up": """
        start()
        kernel = find(load(), "k")
        launch(kernel); synchronise()
        time.sleep(0.5)
        for _ in range(8):
            launch(kernel); synchronise()
    """,
}
WORK = """
        import os, select, time
        def work(seconds):
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                pass
"""


@pytest.mark.parametrize("name", NOT_COLD)
def test_what_is_not_paid_once(here, name):
    causes = here.script(WORK + NOT_COLD[name], STANDIN_MODULE_MS=10).causes()
    assert causes.get("host_work", 0) + causes.get("unexplained", 0) < 250 * MS
