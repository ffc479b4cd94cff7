import subprocess
import sys
from pathlib import Path

import pytest

pytest.register_assert_rewrite(
    "gpu_support", "stall_cases", "start_support", "support", "tune_support"
)

from support import ROOT, Workspace  # noqa: E402

pytest_plugins = ["selection", "pythons"]


def pytest_addoption(parser):
    parser.addoption("--build", default=ROOT / "build", help="the Meson build folder to test")
    parser.addoption("--programs", help="a folder that tests/gpu/Makefile has filled already")
    parser.addoption("--gallery", help="the same for examples/gallery/Makefile")
    parser.addoption("--steady", help="the same for examples/steady/Makefile")
    parser.addoption("--kills", type=int, default=20, help="runs of the random-kill test")
    parser.addoption("--pythons", default="", help="a pattern for more interpreters to test")
    parser.addoption("--python-suite", action="store_true", help="run Python's own tests too")


@pytest.fixture(scope="session")
def build(request):
    folder = Path(request.config.getoption("--build")).resolve()
    assert (folder / "libaccspy.so").exists(), "build first, or use scripts/test"
    return folder


@pytest.fixture
def here(build, tmp_path):
    folder = tmp_path / "work"
    folder.mkdir()
    return Workspace(build, folder)


@pytest.fixture
def as_pid_1():
    """Goes before a command that is to be the first process of a container."""
    command = ["unshare", "--map-root-user", "--mount", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*command, "true"], capture_output=True).returncode != 0:
        pytest.skip("user namespaces are not allowed here")
    return command


@pytest.fixture
def own_namespaces(as_pid_1):
    """Goes before a command that is to run in a container, which outlasts all that it starts."""
    return [*as_pid_1, sys.executable, "-IS", ROOT / "tests/container_init.py"]
