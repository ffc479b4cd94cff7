import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from support import Workspace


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
            command,
            cwd=self.folder,
            env=self.environment({"LD_PRELOAD": self.shim, **settings}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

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
