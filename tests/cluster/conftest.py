"""Other hosts and large jobs are edited copies of a trace from the stand-in driver."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from e2e.conftest import StandIn, here  # noqa: F401

from support import Trace


@pytest.fixture(scope="session")
def seed(build, tmp_path_factory):
    """A trace with a compile, a loop, copies and a call site."""
    workspace = StandIn(build, tmp_path_factory.mktemp("seed"), tmp_path_factory.mktemp("logs"))
    trace = workspace.script(
        """
        start()
        kernel, memory = find(load(PTX), "step"), c_void_p()
        call("cuMemAlloc_v2", byref(memory), ctypes.c_size_t(4096))
        for _ in range(12):
            call("cuMemcpyHtoD_v2", memory, bytes(4096), ctypes.c_size_t(4096))
            launch(kernel)
            synchronise()
        """,
        ACCSPY_HOST="off",
        STANDIN_COMPILE_MS=40,
        STANDIN_MODULE_MS=20,
    )
    with closing(sqlite3.connect(trace.path, isolation_level=None)) as db:
        db.execute(
            "delete from t_cold_cost where cause = 'unexplained'"
        )  # a busy machine's hiccups
    return trace


@pytest.fixture
def clone(here, seed):  # noqa: F811
    """Makes job/RANK.sqlite, the seed's trace as another process would have left it."""
    (here.folder / "job").mkdir()

    def make(rank, sql="", host="node0", name=None):
        path = shutil.copy(seed.path, here.folder / "job" / f"{name or rank}.sqlite")
        with closing(sqlite3.connect(path, isolation_level=None)) as db:
            db.execute("pragma synchronous = off")
            db.execute("update t_process set rank = ?, pid = ?, host = ?", (rank, 100 + rank, host))
            db.executescript(f"update t_clock set boot_id = 'boot'; {sql}")
        return Trace(path)

    return make
