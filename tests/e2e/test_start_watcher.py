"""The watcher of a bare LD_PRELOAD: what it sees, and that nobody else notices it."""

import sys
from contextlib import suppress
from pathlib import Path

import pytest
from start_support import checked, milestones, record, record_script, spent_ms, write

from support import MS, Trace, eventually


def bare(here, source, **settings):
    script = write(here, "main.py", source)
    return checked(here, here.trace(sys.executable, "-S", script, **settings))


def watchers_of(pid):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if f"accspy\0watch\0{pid}\0".encode() in path.read_bytes():
                found.append(int(path.parent.name))
    return found


def test_a_process_has_the_same_account_as_under_record(here):
    trace = bare(here, "spin(0.3); os.system('sleep 0.3'); work()")
    assert spent_ms(trace, "subject = 'spin'") >= 200
    assert spent_ms(trace, "cause = 'sleep'") >= 270


@pytest.mark.parametrize("run", [bare, record_script])
def test_the_account_ends_when_the_programs_own_clock_says(here, run):
    source = """
        spin(0.3)
        for number in passes():
            if number < 3: print(time.monotonic_ns())
        """
    trace = run(here, source)
    origin_ns = trace.value("select monotonic_ns from t_clock")
    within, after = (int(line) - origin_ns for line in here.last.stdout.split())
    assert within < milestones(trace)["first_result"] < after


def test_a_forked_child_is_followed_by_its_parents_watcher(here):
    trace = bare(here, "time.sleep(0.4)\nif os.fork(): os.wait()\nelse: work()")
    assert spent_ms(trace, "cause = 'sleep'") >= 300


def test_the_time_of_an_earlier_program_in_the_same_process_is_not_counted(here):
    script = write(here, "main.py", "work()")
    trace = here.trace("sh", "-c", f"sleep 0.5; exec {sys.executable} -S {script}")
    assert milestones(checked(here, trace))["exec"] == 0


def with_a_watcher_that(here, step):
    """Runs a short program. A shell takes this step before it becomes the watcher."""
    shim = here.shim_with(f"[ $1 != watch ] || {{ {step}; }}")
    return here.trace(*here.python("for _ in passes(): pass"), LD_PRELOAD=shim)


def test_a_program_that_ends_before_its_watcher_is_up_still_has_a_start(here):
    trace = with_a_watcher_that(here, "sleep 0.25")
    assert checked(here, trace).value("select count(*) from process_tree where is_traced") == 1


@pytest.mark.parametrize("step", ["exit", "exec tail --pid=$2 -s 0.1 -f /dev/null"])
def test_a_watcher_that_never_comes_up_costs_only_the_start(here, step):
    trace = with_a_watcher_that(here, step)
    assert trace.rows("select * from starts") == []
    assert trace.value("select count(*) from launches") > 0


def test_a_process_that_calls_no_accelerator_leaves_nothing_and_notices_nothing(here):
    source = """if True:
        import os, sys
        print(sorted(os.listdir('/proc/self/fd')), len(os.listdir('/proc/self/task')), flush=True)
        sys.stdin.read()
        try: print(os.waitpid(-1, os.WNOHANG | 0x40000000))
        except ChildProcessError: pass
        """
    with here.start(sys.executable, "-S", "-c", source) as program:
        assert program.stdout.readline() == "['0', '1', '2', '3'] 1\n"
        assert len(eventually(lambda: watchers_of(program.pid))) == 1
        assert program.communicate() == ("", "")
    eventually(lambda: not watchers_of(program.pid))
    assert here.files() == []


@pytest.mark.parametrize(
    ("command", "settings"),
    [
        (("sh", "-c", "echo; read line"), {}),
        ((sys.executable, "-c", "print(flush=True); input()"), {"ACCSPY_HOST": "off"}),
    ],
)
def test_no_watcher_starts_for_a_plain_program_or_when_sampling_is_off(here, command, settings):
    with here.start(*command, **settings) as program:
        program.stdout.readline()
        assert watchers_of(program.pid) == []
        program.communicate("\n")


def test_the_watcher_of_a_containers_first_process_ends_when_that_calls_exec(here, as_pid_1):
    wait = "until ! grep -qs 'w[a]tch' /proc/[0-9]*/cmdline; do sleep 0.05; done"
    source = f"time.sleep(0.3); os.execvp('timeout', ['timeout', '20', 'sh', '-c', {wait!r}])"
    script = write(here, "main.py", source)
    here.run(*as_pid_1, "env", f"LD_PRELOAD={here.shim}", sys.executable, "-S", script)


def test_a_crowded_container_gets_a_watcher_only_for_an_accelerator(here, as_pid_1):
    """The first process reaps nothing during the job. Then it lets the job's helpers end."""
    job = write(here, "job.py", "time.sleep(0.3); start(); spin(0.3); work()")
    source = f"""
        import contextlib, subprocess
        for _ in range(600): os.posix_spawnp('true', ['true'], {{}})
        subprocess.run(['env', 'LD_PRELOAD={here.shim}', sys.executable, '-S', '{job}'], check=True)
        with contextlib.suppress(ChildProcessError):
            while True: os.wait()
        """
    here.run(*as_pid_1, sys.executable, "-S", write(here, "main.py", source))
    trace = checked(here, here.finished_trace())
    assert spent_ms(trace, "subject = 'spin'") >= 200
    assert spent_ms(trace, "cause = 'unexplained' and evidence like '%had not begun%'") >= 270


def test_with_sampling_off_the_start_is_unknown(here):
    here.accspy("record", "-o", "t", *here.python("list(passes())"), ACCSPY_HOST="off")
    assert Trace(here.folder / "t").rows("select * from starts") == []


def test_a_killed_watcher_leaves_the_program_and_its_trace_whole(here):
    script = write(here, "main.py", "print(flush=True); input(); work()")
    with here.start(sys.executable, "-S", script) as program:
        program.stdout.readline()
        here.run("kill", "-9", *watchers_of(program.pid))
        eventually(lambda: not watchers_of(program.pid))
        program.communicate("\n")
    assert program.returncode == 0
    assert here.finished_trace().value("select launches from kernels") == 8


def test_a_live_trace_has_the_start(here):
    script = write(here, "main.py", "time.sleep(0.4); work(); print(flush=True); input()")
    with here.start(sys.executable, "-S", script, ACCSPY_OUTPUT="t.sqlite") as program:
        program.stdout.readline()
        eventually(lambda: here.rows_so_far() and here.live().rows("select * from starts"))
        assert here.live().value("select waited_ns from starts") >= 400 * MS
        program.communicate("\n")


def test_the_commands_of_children_hold_no_secret(here):
    child = "sh -c 'sleep 0.2; true' --api-key hunter2secret pg://bob:hunter2secret@db"
    script = write(here, "main.py", f"os.system({child!r}); work()")
    trace = record(here, sys.executable, "-S", script)
    assert "sh -c *** --api-key *** ***" in trace.column("select command from process_tree")
    assert b"hunter2" not in trace.path.read_bytes()
    trace = record(here, sys.executable, "-S", script, ACCSPY_COMMAND="full")
    assert b"hunter2" in trace.path.read_bytes()
