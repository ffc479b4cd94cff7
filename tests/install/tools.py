"""Running the build tools."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

# Starts a command as PID 1, for a user who is not root, in a root with only what is then mounted.
SANDBOX = (
    *(
        "bwrap",
        "--unshare-all",
        "--as-pid-1",
        "--uid",
        "1000",
        "--gid",
        "1000",
        "--cap-drop",
        "ALL",
    ),
    *("--die-with-parent", "--clearenv", "--proc", "/proc", "--dev", "/dev"),
)


def need(present, what):
    """In CI everything has been installed, so a skip there would hide a fault."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def need_programs(*names):
    for name in names:
        need(shutil.which(name), name)


def run(*command, cwd=None, **settings):
    done = subprocess.run(
        command,
        cwd=cwd,
        env={**os.environ, **{name: str(value) for name, value in settings.items()}},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr
    return done.stdout


def jobs():
    return len(os.sched_getaffinity(0))


def make_venv(folder: Path) -> Path:
    run("/usr/bin/python3", "-m", "venv", folder)
    return folder


def unpack(tarball: Path, folder: Path) -> Path:
    """Returns the one folder that it holds."""
    folder.mkdir(parents=True, exist_ok=True)
    run("tar", "-xf", tarball, "-C", folder)
    (top,) = folder.iterdir()
    return top
