"""Running the build tools."""

import os
import shutil
import subprocess

import pytest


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
