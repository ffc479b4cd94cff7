import os
import shlex
import shutil
import signal
import sqlite3
import struct
import subprocess
import sys
import textwrap
from contextlib import suppress
from pathlib import Path

import pytest

from support import Trace, Workspace, eventually


class StandIn(Workspace):
    """A workspace whose programs find the stand-in driver and CUPTI."""

    def __init__(self, build, folder, logs):
        super().__init__(build, folder)
        self.libraries = build / "tests/standin"
        self.programs = build / "tests/e2e/programs"
        self.env.update(
            LD_LIBRARY_PATH=str(self.libraries),
            PYTHONPATH=str(Path(__file__).parent / "programs"),
            PYTHONDONTWRITEBYTECODE="1",
            # The collector has no stderr.
            ASAN_OPTIONS=f"log_path={logs}/asan:verify_asan_link_order=0",
            UBSAN_OPTIONS=f"log_path={logs}/ubsan:print_stacktrace=1",
        )

    def python(self, script):
        """The command for a script that has programs/cuda.py's names."""
        return sys.executable, "-S", "-c", "from cuda import *\n" + textwrap.dedent(script)

    def script(self, script, **settings):
        return self.trace(*self.python(script), **settings)

    def start(self, *command, **settings):
        """Starts a command under the shim, with pipes to talk to it."""
        return subprocess.Popen(
            list(map(str, command)),
            cwd=self.folder,
            env=self.environment({"LD_PRELOAD": self.shim, **settings}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def shim_with(self, step):
        """A copy of the shim whose collector and watcher are a shell that first takes this step."""
        command = self.folder.parent / "accspy"
        command.write_text(f'#!/bin/sh\n{step}\nexec {shlex.quote(str(self.command))} "$@"\n')
        command.chmod(0o755)
        return shutil.copy(self.shim, command.parent)

    def steady(self, threads, launches, pause_us=0, ending="exit"):
        """The command for programs/steady.c, whose trace will be t.sqlite."""
        self.env["ACCSPY_OUTPUT"] = "t.sqlite"
        counts = self.folder.parent / "counts"
        return self.programs / "steady", counts, threads, launches, pause_us, ending

    def start_waiting(self, threads, launches, **settings):
        """Returns a program that has made its launches, and exits when its input is closed."""
        program = self.start(*self.steady(threads, launches, ending="wait"), **settings)
        assert program.stdout.readline() == "ready\n"
        return program

    def check_steady(self, trace, losses_allowed=False):
        """Each launch that returned is there once, with its own device time if it has one."""
        data = (self.folder.parent / "counts").read_bytes()
        process = trace.row("select * from processes")
        missing = 0
        for thread, (returned,) in enumerate(struct.iter_unpack("Q", data), 1):
            rows, distinct, newest, wrong = trace.tuples(
                "select count(*), count(distinct grid_x), total(grid_x > ?),"
                " total(gpu_ns != grid_x * 1000 + block_x) from launches"
                " where block_x = ? and tid is not null",
                returned,
                thread,
            )[0]
            assert (distinct, wrong) == (rows, 0)
            assert newest <= 1
            missing += returned - (rows - newest)
        assert missing <= process.lost_records
        # Only the device knows of a call whose record was lost, or that never returned.
        hostless = trace.value("select count(*) from launches where tid is null")
        assert hostless <= missing + len(data) // 8
        assert losses_allowed or process.lost_records == 0
        assert trace.value("select count(ordinal) - count(distinct ordinal) from launches") == 0
        return process

    def find_collectors(self):
        found = []
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                if f"\0collect\0{self.folder}/".encode() in path.read_bytes():
                    found.append(int(path.parent.name))
        return found

    def collector(self):
        return eventually(self.find_collectors)[0]

    def kill_collector(self, wait_for_one=True):
        for pid in [self.collector()] if wait_for_one else self.find_collectors():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        eventually(lambda: not self.find_collectors())

    def live(self):
        return Trace(self.folder / "t.sqlite")

    def rows_so_far(self, column="*"):
        with suppress(sqlite3.OperationalError):  # there may be no schema yet
            return self.live().value(f"select count({column}) from launches")
        return 0

    def finished_trace(self):
        """Waits for the newest trace's collector to end."""
        eventually(lambda: self.files() and not self.find_collectors())
        eventually(lambda: not list(self.folder.glob("*.sqlite?*")), seconds=30)
        trace = Trace(max(self.folder.glob("*.sqlite"), key=os.path.getmtime))
        trace.check()
        if trace.path.stat().st_size < 2 << 20:
            self.check_analysis(trace)
        return trace

    def copy_libraries(self, folder, *names):
        folder.mkdir(parents=True, exist_ok=True)
        for name in names:
            shutil.copy(self.libraries / name, folder)
        return folder


@pytest.fixture
def here(build, tmp_path):
    folder, logs = tmp_path / "work", tmp_path / "logs"
    folder.mkdir()
    logs.mkdir()
    yield StandIn(build, folder, logs)
    assert [log.read_text() for log in logs.iterdir()] == []
