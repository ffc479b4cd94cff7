"""Whatever goes wrong on our side, the program runs on, and the user hears of it once."""

import os
import shutil
import signal
import sqlite3
import stat
from contextlib import closing

import pytest

from support import Trace, eventually


def only_line(text):
    (line,) = text.splitlines()
    return line


def test_an_unwritable_path(here):
    process = here.preloaded(*here.steady(1, 3), ACCSPY_OUTPUT="no/such/t.sqlite")
    assert only_line(process.stderr) == (
        "accspy: not recording: cannot create no/such/t.sqlite: No such file or directory"
    )


def test_a_missing_collector(here, tmp_path):
    process = here.run(*here.steady(1, 3), LD_PRELOAD=shutil.copy(here.shim, tmp_path))
    assert "not recording: the accspy command" in only_line(process.stderr)
    assert here.files() == []


def test_a_collector_that_fails_at_once(here, tmp_path):
    shutil.copy(shutil.which("false"), tmp_path / "accspy")
    process = here.run(*here.steady(1, 3), LD_PRELOAD=shutil.copy(here.shim, tmp_path))
    assert only_line(process.stderr) == (
        "accspy: t.sqlite is unfinished: the collector ended early;"
        " finish it with: accspy recover t.sqlite"
    )
    assert "accspy recover" in here.accspy("report", status=2).stderr
    here.accspy("recover")
    assert here.check_steady(here.finished_trace()).complete == 1


@pytest.mark.needs("libdebuginfod1")
def test_recover_asks_no_server_for_debug_information(here, tmp_path):
    """The client makes its cache before it sends any question."""
    shutil.copy(shutil.which("false"), tmp_path / "accspy")
    program, *arguments = here.steady(1, 3)
    here.run("strip", "-o", "stripped", program)
    here.run("./stripped", *arguments, LD_PRELOAD=shutil.copy(here.shim, tmp_path))
    cache = tmp_path / "cache"
    here.accspy("recover", DEBUGINFOD_URLS=tmp_path.as_uri(), DEBUGINFOD_CACHE_PATH=cache)
    assert here.finished_trace().rows("select * from frames")
    assert not cache.exists()


def test_a_stopped_collector(here):
    with here.start_waiting(1, 300) as program:
        collector = here.collector()
        os.kill(collector, signal.SIGSTOP)
        try:
            assert "the collector is stopped" in only_line(program.communicate()[1])
            assert program.returncode == 0
            assert "is stopped" in here.accspy("recover", status=2).stderr
        finally:
            os.kill(collector, signal.SIGCONT)
    assert here.check_steady(here.finished_trace()).complete == 1


def test_past_the_spools_limit_each_loss_is_counted(here, tmp_path):
    shutil.copy(shutil.which("false"), tmp_path / "accspy")
    command = "prlimit", "--fsize=2000000", *here.steady(1, 50_000)
    here.run(
        *command, LD_PRELOAD=shutil.copy(here.shim, tmp_path), ACCSPY_GPU="off", ACCSPY_STACKS="off"
    )
    here.accspy("recover")
    trace = here.finished_trace()
    lost = trace.value("select lost_records from processes")
    assert lost > 20_000
    assert trace.value("select launches from kernels") + lost == 50_000
    assert f"Note:    {lost:,} records were lost" in here.accspy("report").stdout.split("Paid")[0]


def test_a_file_size_limit_stops_the_rows_and_keeps_the_totals(here):
    trace = here.trace(
        "prlimit", "--fsize=8000000", *here.steady(1, 60_000, 2000), ACCSPY_GPU="off"
    )
    process = trace.row("select * from processes")
    assert process.rows_until_ns is not None
    assert trace.value("select launches from kernels") + process.lost_records >= 60_000


def test_a_file_size_limit_too_small_for_a_spool(here):
    process = here.preloaded("prlimit", "--fsize=1000", *here.steady(1, 3))
    assert "File too large" in only_line(process.stderr)
    assert here.files() == []


@pytest.mark.parametrize("size", ["400k", "1m", "3m"])
def test_a_full_disk(here, own_namespaces, size):
    script = f"""
        mount -t tmpfs -o size={size} disk . && cd "$PWD" || exit 9
        LD_PRELOAD={here.shim} "$@" || exit
        mount -o remount,size=300m . && {here.command} recover 2>&1 && cp t.sqlite ..
    """
    process = here.run(*own_namespaces, "sh", "-c", script, "sh", *here.steady(2, 50_000, 100))
    assert "t.sqlite is unfinished" in only_line(process.stderr)
    trace = Trace(here.folder.parent / "t.sqlite")
    trace.check()
    assert here.check_steady(trace, losses_allowed=True).lost_records > 0


def test_a_kernel_that_the_device_first_names_on_a_full_disk(here, own_namespaces):
    program = here.python("""
        import contextlib, os, time
        start(); library, stream = load(), make("cuStreamCreate", 0)
        kernel, node = find(library, "k"), find(library, "node")
        graph = capture(stream, lambda: launch(node, stream=stream))
        with contextlib.suppress(OSError), open("ballast", "wb") as ballast:
            ballast.write(bytes(8 << 20))
        launch(kernel, times=100_000)
        call("cuGraphLaunch", graph, stream); synchronise(); time.sleep(1)
        os.remove("ballast"); time.sleep(1.1)
        call("cuGraphLaunch", graph, stream); synchronise()
    """)
    script = f"""
        mount -t tmpfs -o size=4m disk . && cd "$PWD" || exit 9
        LD_PRELOAD={here.shim} ACCSPY_OUTPUT=t.sqlite "$@" || exit
        mount -o remount,size=300m . && {here.command} recover 2>&1 && cp t.sqlite ..
    """
    here.run(*own_namespaces, "sh", "-c", script, "sh", *program)
    trace = Trace(here.folder.parent / "t.sqlite")
    assert trace.value("select lost_records from processes") > 0
    assert set(trace.column("select kernel from launches")) == {"k", "node"}


def test_as_pid_1(here, as_pid_1):
    # The collector is killed when the program ends, so a search for leaks could not finish.
    here.env["ASAN_OPTIONS"] += ":detect_leaks=0"
    guest = "env", f"LD_PRELOAD={here.shim}", here.programs / "guest", "children"
    assert here.run(*as_pid_1, *guest).stdout == "-1 1 0 1\n"
    assert here.finished_trace().tuples("select pid, complete from processes") == [(1, 1)]


def test_recover_in_a_container_leaves_a_live_trace_alone(here, own_namespaces):
    with here.start_waiting(1, 30):
        eventually(here.rows_so_far)
        assert (
            "still running" in here.run(*own_namespaces, here.command, "recover", status=2).stderr
        )
    assert here.check_steady(here.finished_trace()).complete == 1


def test_stderr_is_a_closed_pipe(here):
    with here.start_waiting(1, 3) as program:
        program.stderr.close()
        program.stdin.close()
        assert program.wait() == 0
    here.check_steady(here.finished_trace())


def test_where_locks_fail(here):
    nolocks = here.programs / "nolocks"
    here.check_steady(here.trace(nolocks, *here.steady(2, 3000, 100)))
    assert "6,000" in here.run(nolocks, here.command, "report").stdout
    twice = f"{here.programs / 'launcher'} 1 2;" * 2
    here.run(nolocks, here.command, "record", "-o", "both", "sh", "-c", twice)
    assert Trace(here.folder / "both").value("select count(*) from launches") == 4


@pytest.fixture
def on_nfs(here):
    """The setting under which both the shim and its collector take the workspace for NFS."""
    library = here.programs / "libpretend_nfs.so"
    shim = here.shim_with(f"export LD_PRELOAD={library}")
    return {"LD_PRELOAD": f"{shim}:{library}"}


def test_a_network_file_system_gets_no_mapped_file_and_no_wal(here, on_nfs):
    with here.start_waiting(1, 300, **on_nfs) as program:
        eventually(here.rows_so_far)
        assert here.live().value("pragma journal_mode") == "delete"
        assert set(here.files()) <= {"t.sqlite", "t.sqlite-journal"}
        here.kill_collector()
        program.kill()
    here.accspy("recover")
    here.check_steady(here.finished_trace())


@pytest.mark.parametrize("shared", [False, True])
def test_a_reader_does_not_hold_the_program_back(here, on_nfs, shared):
    with here.start_waiting(1, 300, **(on_nfs if shared else {})) as program:
        eventually(lambda: here.rows_so_far() == 300)
        with closing(sqlite3.connect(here.folder / "t.sqlite")) as reader:
            rows = reader.execute("select * from launches")
            rows.fetchone()
            assert ("a reader has it locked" in program.communicate()[1]) == shared
            assert shared or here.files() == ["t.sqlite"]
            assert len(rows.fetchall()) == 299
    assert here.check_steady(here.finished_trace()).complete == 1


def test_the_spool_gives_its_space_back_after_a_burst(here):
    with here.start_waiting(1, 1_000_000, ACCSPY_GPU="off"):
        eventually(lambda: here.rows_so_far() == 1_000_000)
        eventually(lambda: (here.folder / "t.sqlite.spool").stat().st_blocks * 512 < 20 << 20)


def test_every_file_is_private(here):
    with here.start_waiting(1, 3):
        eventually(here.rows_so_far)
        modes = {stat.S_IMODE(path.stat().st_mode) for path in here.folder.iterdir()}
        assert (len(here.files()), modes) == (4, {0o600})


@pytest.mark.parametrize("suffix", ["", ".spool", "-wal", "-shm", "-journal"])
def test_a_planted_link_is_not_written_through(here, tmp_path, suffix):
    (tmp_path / "victim").write_text("mine")
    (here.folder / f"t.sqlite{suffix}").symlink_to(tmp_path / "victim")
    here.preloaded(*here.steady(1, 3))
    assert (tmp_path / "victim").read_text() == "mine"
    here.check_steady(Trace(here.folder / "t-1.sqlite"))


def test_workers_that_want_one_name_never_collide(here):
    line = f"for i in $(seq 12); do {here.programs / 'launcher'} 1 $i & done; wait"
    here.preloaded("sh", "-c", line, ACCSPY_OUTPUT="t.sqlite")
    counts = [Trace(here.folder / n).value("select launches from kernels") for n in here.files()]
    assert sorted(counts) == list(range(1, 13))
