import os
import shutil
import sqlite3
import tarfile
from contextlib import closing

import pytest
from cluster.conftest import clone, seed  # noqa: F401  (the ranks of a job)
from e2e.conftest import here  # noqa: F401  (the workspace with the stand-in driver)
from export.chromium import Chromium

from support import ROOT, Trace


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    program = shutil.which("chromium")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not installed")
    browser = Chromium(program, tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def show(here, chromium):  # noqa: F811
    """Exports a page and opens it. By the end it must have logged and asked for nothing."""

    def export_and_open(*arguments, **view):
        here.accspy("export", "--format", "html", "-o", "page.html", "--force", *arguments)
        assert (here.last.stdout, here.last.stderr) == ("", "")
        chromium.open(here.folder / "page.html", **view)
        return chromium

    yield export_and_open
    chromium.check()


class Editable(Trace):
    def change(self, sql):
        with closing(sqlite3.connect(self.path)) as db:
            db.executescript(sql)


@pytest.fixture(scope="session")
def pytorch_bytes():
    with tarfile.open(ROOT / "tests/recorded.tar.xz") as archive:
        return archive.extractfile("conv.sqlite").read()


@pytest.fixture
def pytorch(here, pytorch_bytes):  # noqa: F811
    """A copy of a trace of PyTorch on a real GPU."""
    (here.folder / "conv.sqlite").write_bytes(pytorch_bytes)
    return Editable(here.folder / "conv.sqlite")


@pytest.fixture
def small(here):  # noqa: F811
    return Editable(shutil.copy(ROOT / "examples/transpose.sqlite", here.folder / "t.sqlite"))
