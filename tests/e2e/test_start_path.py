"""The start's account follows what was waited for, and nothing else."""

import lzma
import re
import shutil
import signal
import socket
import sys
import threading
import time

import pytest
from start_support import (
    FULL_MS,
    checked,
    feed_late,
    milestones,
    record,
    record_script,
    spent_ms,
    under,
    write,
)

from support import MS, ROOT, Trace

# Each `awaited` ends the wait in its own way, and `ignored` keeps a processor busy all along.
CAST = """
import asyncio, multiprocessing, queue, select, socket, subprocess, threading
def awaited(then=lambda: None):
    spin(0.2); time.sleep(0.2); then()
def ignored():
    while True: spin(0.05); time.sleep(0.05)
def fork(run):
    if pid := os.fork():
        return pid
    run()
    os._exit(0)
other = fork(ignored)
"""

WAYS = {
    "waitpid": "os.waitpid(fork(awaited), 0)",
    "any child": "fork(awaited); os.wait()",
    "pipe": """
        ours, theirs = os.pipe()
        fork(lambda: awaited(lambda: (os.write(theirs, b'x'), spin(0.3))))
        os.read(ours, 1)""",
    "end of a pipe": """
        ours, theirs = os.pipe()
        fork(awaited); os.close(theirs); os.read(ours, 1)""",
    "full pipe": """
        theirs, ours = os.pipe()
        fork(lambda: awaited(lambda: (os.read(theirs, 1 << 20), time.sleep(0.3))))
        os.write(ours, bytes(70000))""",
    "socket pair": """
        ours, theirs = socket.socketpair()
        fork(lambda: awaited(lambda: (theirs.send(b'x'), time.sleep(0.3))))
        select.select([ours], [], [])""",
    "tcp": """
        server = socket.create_server(('127.0.0.1', 0))
        def answer():
            with server.accept()[0] as peer: awaited(lambda: (peer.send(b'x'), time.sleep(0.3)))
        fork(answer); socket.create_connection(server.getsockname()).recv(1)""",
    "listener": """
        server = socket.create_server(('127.0.0.1', 0))
        def call():
            with socket.create_connection(server.getsockname()): time.sleep(0.3)
        fork(lambda: awaited(call)); peer = server.accept()""",
    "polling": """
        ours, theirs = multiprocessing.Pipe()
        fork(lambda: awaited(lambda: (time.sleep(0.03), theirs.send(1), time.sleep(0.3))))
        while not ours.poll(0.125): pass""",
    "thread": "thread = threading.Thread(target=awaited); thread.start(); thread.join()",
    "queue": """
        done = queue.Queue()
        then = lambda: (done.put(1), time.sleep(9))
        threading.Thread(target=awaited, args=[then], daemon=True).start(); done.get()""",
    "shared semaphore": """
        done = multiprocessing.Semaphore(0)
        fork(lambda: awaited(lambda: (done.release(), time.sleep(0.3)))); done.acquire()""",
    "event loop": """
        async def main(): await asyncio.to_thread(awaited)
        asyncio.run(main())""",
    "pool": """
        with multiprocessing.get_context('fork').Pool(2) as pool: pool.apply(awaited)""",
    "grandchild": "os.waitpid(fork(lambda: os.waitpid(fork(awaited), 0)), 0)",
}


@pytest.mark.parametrize("way", WAYS)
def test_a_delay_that_is_waited_for_appears_in_full_and_another_not_at_all(here, way):
    waiting = WAYS[way].replace("\n        ", "\n")
    trace = record_script(here, f"{CAST}{waiting}\nwork()\nos.kill(other, 9)\n")
    assert spent_ms(trace, under("awaited")) >= FULL_MS
    assert spent_ms(trace, f"{under('awaited')} and cause = 'sleep'") >= FULL_MS / 2 - 10
    assert spent_ms(trace, under("ignored")) == 0
    assert spent_ms(trace, "cause = 'idle'") == 0


def test_work_beside_a_longer_child_is_not_in_the_account(here):
    trace = record_script(
        here,
        """
        import subprocess
        def beside(): spin(0.1)
        child = subprocess.Popen(['sleep', '0.6'])
        beside(); child.wait(); work()
        """,
    )
    sleeper = trace.row("select * from processes where command = 'sleep 0.6'")
    assert (sleeper.role, sleeper.parent, sleeper.before_ns) == ("helper", 1, None)
    assert spent_ms(trace, "process = ?", sleeper.process) >= 540
    assert spent_ms(trace, under("beside")) == 0
    assert trace.column("select process from traced_processes") == [1]


def test_a_child_that_ended_before_the_wait_is_not_in_the_account(here):
    trace = record_script(
        here,
        """
        import subprocess
        child = subprocess.Popen(['sleep', '0.1'])
        spin(0.6); child.wait(); work()
        """,
    )
    assert spent_ms(trace, "subject = 'spin'") >= 540
    assert trace.column("select distinct process from startup") == [1]
    assert "sleep 0.1" in trace.column("select command from process_tree")


def test_a_wait_that_runs_out_is_a_sleep_whoever_is_busy_meanwhile(here):
    source = """
        import threading
        def ignored(): spin(0.6)
        threading.Thread(target=ignored).start()
        threading.Event().wait(0.4); work()
        """
    trace = record_script(here, source)
    assert spent_ms(trace, "cause = 'sleep'") >= FULL_MS


def test_a_wait_that_nobody_is_seen_to_end_is_unexplained(here):
    source = """
        import signal
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 0.4); signal.pause(); work()
        """
    assert spent_ms(record_script(here, source), "cause = 'unexplained'") >= FULL_MS


def test_a_wrapper_script_is_part_of_the_start(here):
    script = write(here, "main.py", "work()")
    trace = record(here, "sh", "-c", f"sleep 0.4; exec {sys.executable} -S {script}")
    assert spent_ms(trace, "cause = 'sleep'") >= FULL_MS
    assert milestones(trace)["exec"] <= -400 * MS


@pytest.mark.parametrize("detach", ["({} &)", "setsid -f {}"])
def test_a_program_that_leaves_its_parent_is_still_followed(here, detach):
    script = write(here, "main.py", "time.sleep(0.4); work()")
    trace = record(here, "sh", "-c", detach.format(f"{sys.executable} -S {script}") + " | cat")
    assert spent_ms(trace, "cause = 'sleep'") >= FULL_MS


def test_a_compiler_that_is_waited_for_is_named(here):
    shutil.copy(shutil.which("sleep"), here.folder / "ptxas")
    trace = record_script(here, "os.system('./ptxas 0.4'); work()")
    assert spent_ms(trace, "cause = 'runtime_compile' and subject = 'ptxas'") >= FULL_MS


SERVER = """
    import http.server, multiprocessing, threading
    def engine(pipe):
        spin(0.4); start(); kernel = find(load(), 'answer'); pipe.send('ready')
        while pipe.recv():
            launch(kernel); synchronise(); pipe.send(1)
    if __name__ == '__main__':
        ours, theirs = multiprocessing.Pipe()
        spin(0.2)
        child = multiprocessing.get_context('spawn').Process(target=engine, args=[theirs])
        child.start()
        {before_listening}
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                ours.send(1)
                while ours.recv() != 1: pass
                self.send_response(200); self.end_headers()
        server = http.server.HTTPServer(('127.0.0.1', 0), Handler)
        threading.Thread(target=server.serve_forever, args=[0.11], daemon=True).start()
        print(server.server_port, flush=True)
        {after_listening}
        print('ready', flush=True)
        sys.stdin.read(); ours.send(0); child.join()
    """


def serve(here, **places):
    script = write(here, "main.py", SERVER.format(**places))
    command = (here.command, "record", "-o", "t.sqlite", sys.executable, "-S", script)
    with here.start(*command, LD_PRELOAD="") as server:
        port = int(server.stdout.readline())
        assert server.stdout.readline() == "ready\n"
        time.sleep(0.8)
        for _ in range(8):
            with socket.create_connection(("127.0.0.1", port)) as client:
                client.sendall(b"GET / HTTP/1.0\r\n\r\n")
                assert b" 200 " in client.recv(100)
        server.communicate()
    return checked(here, Trace(here.folder / "t.sqlite"))


@pytest.mark.parametrize("waits", ["before_listening", "after_listening"])
def test_a_servers_account_passes_through_both_processes_and_leaves_out_the_idle_time(here, waits):
    trace = serve(here, **{"before_listening": "", "after_listening": "", waits: "ours.poll(None)"})
    front, engine = trace.rows("select * from processes order by start_ns")
    assert (front.role, engine.role, engine.parent) == ("main", "worker", front.process)
    assert spent_ms(trace, "subject = 'spin' and process = ?", front.process) >= 180
    assert spent_ms(trace, "subject = 'spin' and process = ?", engine.process) >= FULL_MS
    assert trace.value("select idle_ns from starts") >= 720 * MS
    assert spent_ms(trace, "cause = 'sleep'") < 100
    assert re.search(r"By process: .*multiprocessing \d", here.accspy("report", trace.path).stdout)
    moments = milestones(trace)
    assert moments["first_call"] < moments["ready"] < moments["first_result"] - 720 * MS


@pytest.mark.parametrize("is_recorded", [True, False])
def test_a_wait_for_input_within_the_first_pass_is_not_paid_once(here, is_recorded):
    recorder = (here.command, "record") if is_recorded else ()
    preload = "" if is_recorded else here.shim
    trace = feed_late(here, *recorder, here.programs / "served", LD_PRELOAD=preload)
    assert trace.value("select range_name from loops") == "request"
    assert trace.value("select idle_ns from starts") >= 540 * MS
    causes = trace.causes()
    assert causes.get("host_work", 0) + causes.get("unexplained", 0) < 100 * MS


def test_a_download_is_part_of_the_start_and_not_idle(here):
    def answer(server):
        with server.accept()[0] as peer:
            time.sleep(0.5)
            peer.send(b"x")

    with socket.create_server(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=answer, args=[server])
        thread.start()
        address = server.getsockname()
        trace = record_script(
            here, f"import socket; socket.create_connection({address}).recv(1); work()"
        )
        thread.join()
    assert spent_ms(trace, "cause = 'network'") >= FULL_MS
    assert trace.value("select idle_ns from starts") == 0
    assert "network" in trace.column("select cause from startup_fixes")


def test_a_job_has_started_once_its_last_rank_has(here):
    script = write(here, "main.py", "time.sleep(0.5 * int(os.environ['RANK'])); work()")
    run = f"{sys.executable} -S {script}"
    trace = record(here, "sh", "-c", f"RANK=0 {run} & RANK=1 {run}; wait")
    assert trace.value("select rank from starts join processes using (process)") == 1
    assert spent_ms(trace, "cause = 'sleep'") >= 450


def test_a_killed_program_has_its_start(here):
    script = write(here, "main.py", "time.sleep(0.4); work(); os.kill(os.getpid(), 9)")
    trace = record(here, sys.executable, "-S", script, status=-signal.SIGKILL)
    assert spent_ms(trace, "cause = 'sleep'") >= FULL_MS


def test_the_program_is_never_stopped_or_signalled(here):
    source = """
        import signal
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        spin(0.2); work()
        assert not signal.sigpending() and 'TracerPid:\\t0' in open('/proc/self/status').read()
        """
    assert spent_ms(record_script(here, source), "subject = 'spin'") > 0


FRONT_END = """
import multiprocessing
def prepare():
    {}
ours, theirs = multiprocessing.Pipe()
if os.fork() == 0:
    while theirs.recv():
        prepare(); theirs.send(1)
    os._exit(0)
start(); kernel = find(load(), "k")
for _ in range(12):
    ours.send(1); ours.recv(); launch(kernel); synchronise()
ours.send(0); os.wait()
"""


@pytest.mark.parametrize(("gap", "is_work"), [("spin(0.08)", True), ("time.sleep(0.08)", False)])
def test_another_process_at_work_between_passes_is_a_finding(here, gap, is_work):
    trace = record_script(here, FRONT_END.format(gap))
    found = trace.rows("select * from findings where rule = 'between_passes'")
    assert len(found) == is_work
    if is_work:
        assert found[0].cost_ns / MS == pytest.approx(11 * 80, rel=0.3)
        assert "computing in spin" in found[0].evidence


def test_a_waker_that_was_looked_at_late_is_found(here):
    """A stored run of "shared semaphore" with the stand-in, on a busy machine."""
    path = here.folder / "t.sqlite"
    path.write_bytes(lzma.decompress((ROOT / "tests/late_looks.sqlite.xz").read_bytes()))
    here.accspy("analyse", path)
    assert spent_ms(Trace(path), under("awaited")) >= FULL_MS
    assert spent_ms(Trace(path), under("ignored")) == 0
