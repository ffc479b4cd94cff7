"""Host time between calls goes to the code that the samples found."""

import fcntl
import os
import shlex
from contextlib import suppress
from pathlib import Path

import pytest

from support import MS, eventually

# As in programs/host_side.c.
WAIT_FOR_SAMPLER = """
        import os
        start()
        while not os.path.getsize("t.sqlite"): pass"""


def host_side(here, kind, *wrapper, **settings):
    trace = here.trace(
        *wrapper, here.programs / "host_side", kind, ACCSPY_OUTPUT="t.sqlite", **settings
    )
    if "refuses" in trace.fact("host_sampling") and not wrapper:
        pytest.skip("this system refuses perf_event_open")
    return trace


def largest(trace):
    return trace.rows(
        "select cause, subject, evidence, max(duration_ns), sum(duration_ns) as ns,"
        " sum(samples) as samples from cold_costs where iteration = 1"
        " group by 1, 2 order by ns desc"
    )[0]


def test_a_spin_is_computing(here):
    cost = largest(host_side(here, "spin"))
    assert (cost.cause, cost.subject) == ("host_work", "planted_spin")
    assert cost.evidence.startswith("computing in planted_spin (host_side): ")
    assert cost.ns >= 120 * MS
    assert cost.samples >= 20


def test_a_sleep_is_asleep(here):
    cost = largest(host_side(here, "sleep"))
    assert cost.cause == "host_work"
    assert cost.evidence.startswith("asleep in ")
    assert cost.ns >= 120 * MS


def test_a_wait_for_another_thread_goes_to_what_that_did(here):
    cost = largest(host_side(here, "thread"))
    assert cost.subject == "planted_spin"
    assert "waiting for thread" in cost.evidence


def test_a_load_does_not_last_until_a_late_lookup(here):
    """Samples go by processor time, of which a busy machine may give a short load next to none."""
    trace = host_side(here, "load-then-spin", STANDIN_CONSTRUCTOR_MS=400)
    assert trace.causes()["library_load"] >= 240 * MS
    spin_ns = trace.value("select sum(duration_ns) from cold_costs where subject = 'planted_spin'")
    assert spin_ns >= 120 * MS
    assert trace.value(
        "select min(start_ns) from cold_costs where subject = 'planted_spin'"
    ) >= trace.value(
        "select max(start_ns + duration_ns) from cold_costs where cause = 'library_load'"
    )


def test_more_of_the_same_host_work_is_not_cold(here):
    trace = host_side(here, "more-work", STANDIN_MODULE_MS=20)
    assert [finding.rule for finding in trace.findings()] == ["module_load"]
    assert trace.rows("select * from cold_costs where subject = 'planted_spin'") == []


def test_a_librarys_first_use(here):
    script = """
        library = ctypes.CDLL("libcublas.so.13")
        for number in passes():
            if number == 1:
                library.cublasCreate_v2()
    """
    trace = here.script(WAIT_FOR_SAMPLER + script, STANDIN_LIBRARY_MS=200, ACCSPY_OUTPUT="t.sqlite")
    if "refuses" in trace.fact("host_sampling"):
        pytest.skip("this system refuses perf_event_open")
    finding = trace.findings()[0]
    assert (finding.rule, finding.file, finding.line) == ("library_init", "<string>", 9)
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
    command = here.python(WAIT_FOR_SAMPLER + script)
    trace = here.trace(here.programs / "noperf", *command, ACCSPY_OUTPUT="t.sqlite")
    assert largest(trace).evidence.startswith("computing in build_table")


def open_files(pid):
    paths = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            paths.append(os.readlink(link))
    return paths


def test_sampling_does_not_wait_for_the_trace_to_be_made(here, tmp_path):
    """The collector is held back until the test has locked the empty trace. The watcher is the
    same command and passes the gate by, as that opens only once."""
    gate = tmp_path / "gate"
    os.mkfifo(gate)
    shim = here.shim_with(f"[ $1 != collect ] || read -r _ <{shlex.quote(str(gate))}")
    command = here.python("start(); print(); input(); synchronise(); print(); input()")
    settings = {"LD_PRELOAD": shim, "ACCSPY_OUTPUT": "t.sqlite"}
    with here.start(*command, PYTHONUNBUFFERED=1, **settings) as program:
        program.stdout.readline()
        with open(here.folder / "t.sqlite", "r+b") as locked:
            fcntl.lockf(locked, fcntl.LOCK_EX)
            gate.write_text("\n")
            pid, watched = here.collector(), f"/proc/{program.pid}/task/{program.pid}/stat"
            eventually(lambda: watched in open_files(pid))
            print(file=program.stdin, flush=True)
            program.stdout.readline()
            assert locked.read() == b""
        program.communicate("\n")
    trace = here.finished_trace()
    assert trace.value("select min(start_ns) from samples") < trace.value(
        "select start_ns from calls where name = 'cuCtxSynchronize'"
    )


def test_a_late_sampler_accounts_for_a_wait_for_the_processor(here):
    """The collector is stopped while the thread shares a processor with a greedier process."""
    script = """
        import os, signal, time
        def compute(seconds):
            end = time.thread_time() + seconds
            while time.thread_time() < end: pass
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        parent = os.getpid()
        if not os.fork():
            while os.getppid() == parent: pass
            os._exit(0)
        start()
        collector = int(input())
        while "perf_event" not in open(f"/proc/{collector}/maps").read(): pass
        compute(0.02)
        os.nice(10)
        os.kill(collector, signal.SIGSTOP)
        synchronise(); compute(0.008); synchronise(); compute(0.001)
        os.kill(collector, signal.SIGCONT)
        time.sleep(0.1)
    """
    host_side(here, "more-work")  # skips where there is no perf
    here.finished_trace().path.unlink()
    if not Path("/proc/self/schedstat").exists():
        pytest.skip("this kernel doesn't say how long a thread waited for a processor")
    with here.start(*here.python(script)) as program:
        assert "Traceback" not in program.communicate(f"{here.collector()}\n")[1]
    trace = here.finished_trace()
    start_ns, end_ns = trace.column("select start_ns from calls where name = 'cuCtxSynchronize'")
    seen_ns = trace.value(
        "select total(max(min(start_ns + duration_ns, ?) - max(start_ns, ?), 0)) from samples"
        " where state = 'running'",
        end_ns,
        start_ns,
    )
    assert seen_ns >= 0.95 * (end_ns - start_ns)


def test_with_sampling_off_a_gap_is_unexplained(here):
    trace = host_side(here, "sleep", ACCSPY_HOST="off")
    assert largest(trace).cause == "unexplained"
    assert trace.rows("select * from samples") == []


def test_time_before_the_first_call_is_apart(here):
    trace = here.script("import time; time.sleep(0.2); start()")
    before_ns = trace.value("select before_ns from processes")
    assert before_ns >= 200 * MS
    assert trace.value("select min(start_ns) from cold_costs") >= before_ns
    assert "first call at " in here.accspy("report").stdout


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
