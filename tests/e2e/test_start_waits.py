"""Waits that say little by themselves: loops that poll, and event loops that also listen."""

import socket
import sys
import threading
import time
from functools import partial

import pytest
from start_support import (
    FULL_MS,
    add_look,
    feed_late,
    line_of,
    milestones,
    record_script,
    spent_ms,
    under,
    write,
)

from support import MS

POLLS = {
    "child": "subprocess.run([sys.executable, '-S', 'child.py'], timeout=60)",
    "thread": """
        thread = threading.Thread(target=awaited); thread.start()
        while thread.is_alive(): time.sleep(0.03)""",
    "flag": """
        done = []
        then = lambda: (done.append(1), threading.Event().wait())
        threading.Thread(target=awaited, args=[then], daemon=True).start()
        while not done: threading.Event().wait(0.03)""",
    "file": """
        then = lambda: (open('done', 'w').close(), time.sleep(1))
        if not os.fork(): awaited(then); os._exit(0)
        while not os.path.exists('done'): time.sleep(0.03)""",
}
CAST = """
import asyncio, subprocess, threading
def awaited(then=lambda: None):
    spin(0.2); time.sleep(0.2); then()
def ignored():
    while True: spin(0.02); time.sleep(0.02)
"""
FORKS_OTHER = "if not (other := os.fork()): ignored()"
ON_LINE = "stack in (select stack from frames where file glob '*main.py' and line = ?)"


def play(here, source):
    write(here, "child.py", f"{CAST}awaited()")
    return record_script(here, CAST + source.replace("\n        ", "\n"))


@pytest.mark.parametrize("way", POLLS)
def test_a_loop_that_polls_leads_to_what_it_polled_for(here, way):
    trace = play(here, f"{FORKS_OTHER}\n{POLLS[way]}\nwork(); os.kill(other, 9)")
    assert spent_ms(trace, under("awaited")) >= FULL_MS
    assert spent_ms(trace, under("ignored")) == 0


def lose_sight_of_child(trace, seen_ns, lag_ns):
    """The child is the newest member to have run `ignored` or `awaited`."""
    child = trace.value(
        f"select max(member) from t_look where {under('ignored')} or {under('awaited')}"
    )
    trace.change("delete from t_look where member = ? and start_ns >= ?", child, seen_ns)
    trace.change(
        "update t_look set duration_ns = ?1 - start_ns, lag_ns = ?2 where member = ?3"
        " and start_ns = (select max(start_ns) from t_look where member = ?3)",
        seen_ns,
        lag_ns,
        child,
    )
    trace.change("update t_member set seen_until_ns = ? where id = ?", seen_ns, child)


def test_a_child_found_gone_only_after_a_poll_is_not_what_it_polled_for(here):
    trace = play(here, f"{FORKS_OTHER}\n{POLLS['thread']}\nos.kill(other, 9); work()")
    poller = "member = 1 and tid = (select pid from t_member where id = 1)"
    woke = trace.value(
        f"select max(start_ns + duration_ns) from t_look where {poller} and state = 'asleep'"
        f" and {ON_LINE}",
        line_of(here.folder / "main.py", "is_alive"),
    )
    trace.change(f"update t_look set lag_ns = 1 where member = 1 and not ({poller})")
    lose_sight_of_child(trace, woke - 1, 10 * MS)
    here.accspy("analyse", trace.path)
    assert spent_ms(trace, under("awaited")) >= FULL_MS
    assert spent_ms(trace, under("ignored")) == 0


# A loop's last 70 ms as busy machines have shown them, each look as (ms, sightings, what), and the
# moment in them at which the awaited thread finished.
ON_A_BUSY_MACHINE = {
    "queued unseen between turns": ([(20, 20, "out"), (20, 0, "runs"), (30, 30, "out")], 55),
    "queued in the loop's body": ([(20, 20, "out"), (20, 1, "runs"), (30, 30, "out")], 55),
    "queued while the work ended": ([(25, 25, "out"), (30, 30, "out"), (15, 1, "runs")], 62),
    "one wait recorded twice": ([(40, 40, "out"), (1, 1, "waits"), (29, 29, "out")], 55),
}


def with_last_turns(here, looks, finish_ms, late_ms=None):
    """The turns end when the program went on, or else so long after its first result."""
    trace = play(here, f"{FORKS_OTHER}\n{POLLS['flag']}\nos.kill(other, 9); work()")
    last = trace.row(
        f"select *, start_ns + duration_ns as end_ns from t_look where {ON_LINE}"
        " and state = 'futex' order by start_ns desc limit 1",
        line_of(here.folder / "main.py", "while not done"),
    )
    worker = trace.row(
        f"select * from t_look where state = 'asleep' and {under('awaited')} limit 1"
    )
    went_on = "select min(start_ns) from startup where cause = 'profiler' and start_ns > ?"
    end_ns = min(last.end_ns, trace.value(went_on, worker.start_ns))
    if late_ms:
        end_ns = milestones(trace)["first_result"] + int(late_ms * MS)
    at_ns = end_ns - sum(ms for ms, *_ in looks) * MS
    finish_ns = at_ns + int(finish_ms * MS)

    add = partial(add_look, trace, last.member)
    ended = "start_ns + duration_ns"
    trace.change(f"delete from t_look where tid = ? and {ended} > ?", worker.tid, worker.start_ns)
    add(worker.tid, worker.start_ns, finish_ns - worker.start_ns, 150, "asleep", worker.stack, 0)
    add(worker.tid, finish_ns, 200 * MS, 150, "futex", None, 0)

    replaced = f"from t_look where tid = ? and {ended} > ? and start_ns < ?"
    bounds = last.tid, at_ns - MS, max(end_ns, last.end_ns)
    from_ns = trace.value(f"select min(start_ns) {replaced}", *bounds)
    trace.change(f"delete {replaced}", *bounds)
    add(last.tid, from_ns, at_ns - from_ns, 2, "futex", last.stack, 1)
    for ms, sightings, what in looks:
        how = ("running", None) if what == "runs" else ("futex", last.stack)
        add(last.tid, at_ns, ms * MS, sightings, *how, what == "out")
        at_ns += ms * MS

    # The child that nobody waits for is last seen just as the poller goes on, and then is gone.
    lose_sight_of_child(trace, end_ns + MS // 2, MS // 4)
    here.accspy("analyse", trace.path)
    return trace


@pytest.mark.parametrize("case", ON_A_BUSY_MACHINE)
def test_a_loop_that_polls_is_followed_on_a_busy_machine(here, case):
    trace = with_last_turns(here, *ON_A_BUSY_MACHINE[case])
    assert spent_ms(trace, under("awaited")) >= FULL_MS
    assert spent_ms(trace, under("ignored")) == 0


def test_a_loop_whose_last_wait_was_seen_to_end_only_after_the_result_is_followed(here):
    trace = with_last_turns(here, [(40, 40, "out"), (200, 200, "out")], 239.75, late_ms=0.5)
    assert spent_ms(trace, under("awaited")) >= FULL_MS


def test_a_loop_that_is_seen_at_work_between_its_waits_does_not_poll(here):
    trace = with_last_turns(here, [(20, 20, "out"), (20, 20, "runs"), (30, 30, "out")], 55)
    assert spent_ms(trace, f"cause = 'sleep' and {under('awaited')}") == 0


def test_sleeps_that_wait_for_nothing_stay_sleeps(here):
    source = """
        if not (other := os.fork()): ignored()
        for _ in range(8): time.sleep(0.05)
        work(); os.kill(other, 9)"""
    trace = play(here, source)
    assert spent_ms(trace, "cause = 'sleep' and process = 1") >= FULL_MS
    assert spent_ms(trace, under("ignored")) == 0


def with_a_looping_child_lost(here, looks):
    """The child's last looks, each as (ms, sightings, what), begin 30 ms before the program wakes
    from the last of its sleeps. It is found gone 10 ms after them."""
    source = f"{FORKS_OTHER}\nfor _ in range(8): time.sleep(0.05)\nwork(); os.kill(other, 9)"
    trace = play(here, source)
    sleeps, line = f"state = 'asleep' and {ON_LINE}", line_of(here.folder / "main.py", "range(8)")
    trace.change(f"update t_look set lag_ns = {5 * MS} where {sleeps}", line)
    woke = trace.value(f"select max(start_ns + duration_ns) from t_look where {sleeps}", line)
    usual = (
        f"select * from t_look where state = ? and {under('ignored')} order by looks desc limit 1"
    )
    child, spins = trace.row(usual, "asleep"), trace.row(usual, "running")
    kinds = {
        "asleep": ("asleep", child.stack),
        "running": ("running", spins.stack),
        "exits": ("running", None),
    }
    at_ns = woke - 70 * MS
    lose_sight_of_child(trace, at_ns, MS)
    for ms, sightings, what in [(20, 20, "asleep"), (20, 20, "running"), *looks]:
        add_look(trace, child.member, child.tid, at_ns, ms * MS, sightings, *kinds[what])
        at_ns += ms * MS
    lose_sight_of_child(trace, at_ns, 10 * MS)
    here.accspy("analyse", trace.path)
    return trace


@pytest.mark.parametrize(
    "looks",
    [
        [(29, 29, "asleep")],
        [(20, 20, "asleep"), (9, 9, "running")],
        [(20, 20, "asleep"), (12, 12, "running"), (2, 1, "exits")],
        [(29, 29, "asleep"), (4, 1, "exits")],
    ],
)
def test_a_child_that_was_still_in_its_loop_is_not_what_sleeps_waited_for(here, looks):
    trace = with_a_looping_child_lost(here, looks)
    assert spent_ms(trace, "cause = 'sleep' and process = 1") >= FULL_MS
    assert spent_ms(trace, under("ignored")) == 0


def test_a_child_that_had_left_its_loop_is_what_sleeps_waited_for(here):
    trace = with_a_looping_child_lost(here, [(20, 20, "asleep"), (9, 9, "exits")])
    assert spent_ms(trace, "process != 1") >= FULL_MS


FOR_INPUT = {
    "the input is read by another thread": """
        lines = []
        def read(): lines.append(input()); threading.Event().wait()
        threading.Thread(target=read, daemon=True).start()
        while not lines: time.sleep(0.02)""",
    # Each of these waits is too short to tell whether it ran out.
    "with a short timeout": "while not select.select([0], [], [], 0.001)[0]: pass",
    "with a long timeout": "while not select.select([0], [], [], 0.1)[0]: pass",
}


@pytest.mark.parametrize("way", FOR_INPUT)
def test_a_loop_that_polls_for_input_is_idle(here, way):
    polling = FOR_INPUT[way].replace("\n        ", "\n")
    source = f"import select, threading\nprint('waiting', flush=True)\n{polling}\nwork()"
    command = (here.command, "record", sys.executable, "-S", write(here, "main.py", source))
    assert feed_late(here, *command, LD_PRELOAD="").value("select idle_ns from starts") >= 500 * MS


def after_listening(here, awaiting):
    source = f"""
        async def main():
            await asyncio.start_server(print, '127.0.0.1', 0)
            {awaiting}
            work()
        asyncio.run(main())"""
    trace = play(here, source)
    assert trace.value("select idle_ns from starts") == 0
    assert "ready" not in milestones(trace)
    return trace


FOR_A_CHILD = (
    "await (await asyncio.create_subprocess_exec(sys.executable, '-S', 'child.py')).wait()"
)


@pytest.mark.parametrize("awaiting", ["await asyncio.to_thread(awaited)", FOR_A_CHILD])
def test_an_event_loop_that_listens_is_not_idle_while_it_waits_for_work(here, awaiting):
    assert spent_ms(after_listening(here, awaiting), under("awaited")) >= FULL_MS


def test_an_event_loop_that_listens_is_not_idle_when_a_childs_end_is_slow(here):
    trace = after_listening(here, FOR_A_CHILD)
    of_child = f"member in (select member from t_look where {under('awaited')})"
    gone_ns = trace.value(f"select max(start_ns + duration_ns) from t_look where {of_child}")
    lose_sight_of_child(trace, gone_ns - 12 * MS, MS)
    here.accspy("analyse", trace.path)
    assert trace.value("select idle_ns from starts") == 0
    assert spent_ms(trace, under("awaited")) >= FULL_MS


def test_an_event_loop_that_listens_is_not_idle_while_it_downloads(here):
    def answer(server):
        with server.accept()[0] as peer:
            time.sleep(0.4)
            peer.send(b"x")

    with socket.create_server(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=answer, args=[server])
        thread.start()
        trace = after_listening(
            here,
            f"ends = await asyncio.open_connection(*{server.getsockname()}); await ends[0].read(1)",
        )
        thread.join()
    assert spent_ms(trace, "cause = 'network'") >= FULL_MS


def test_a_job_that_serves_its_metrics_is_not_ready_for_that(here):
    source = """
        import socket
        threading.Thread(target=socket.create_server(('127.0.0.1', 0)).accept, daemon=True).start()
        awaited(); work()"""
    assert "ready" not in milestones(play(here, source))


ON_A_LOCAL_SOCKET = """
        import socket
        def serve():
            listener = socket.create_server('s', family=socket.AF_UNIX)
            with listener.accept()[0] as peer: peer.recv(1)
            listener.accept()
        def serve_aside():
            threading.Thread(target=serve, daemon=True).start(); time.sleep(0.8)
        def ask():
            while not os.path.exists('s'): time.sleep(0.01)
            time.sleep(0.2)
            with socket.socket(socket.AF_UNIX) as server: server.connect('s'); time.sleep(0.4)
        work(); time.sleep(0.2)
        if not (child := os.fork()): {child}; os._exit(0)
        {parent}; os.kill(child, 9)"""


def serve_an_unseen_client(here, child, parent):
    """A connection is often over before the watcher has seen who made it."""
    trace = play(here, ON_A_LOCAL_SOCKET.format(child=child, parent=parent))
    assert trace.rows("select * from t_held where kind = 'accepted'")
    trace.change("delete from t_held where kind = 'connection'")
    here.accspy("analyse", trace.path)
    return trace


@pytest.mark.parametrize("parts", [("serve_aside()", "ask()"), ("ask()", "serve_aside()")])
def test_a_job_whose_workers_pass_it_data_over_a_socket_is_not_ready_for_that(here, parts):
    assert "ready" not in milestones(serve_an_unseen_client(here, *parts))


def test_a_server_on_a_local_socket_is_ready_after_its_own_warm_up(here):
    moments = milestones(serve_an_unseen_client(here, "serve()", "ask()"))
    assert moments["ready"] > moments["first_result"]


def test_with_no_workers_a_local_socket_may_be_served_from_another_thread(here):
    trace = serve_an_unseen_client(here, "ask()", "serve_aside()")
    trace.change("update t_member set python_minor = null where is_fork")
    here.accspy("analyse", trace.path)
    assert "ready" in milestones(trace)
