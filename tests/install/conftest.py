import fcntl
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from install.tools import need_programs, run

from support import ROOT


class Release(NamedTuple):
    wheel: Path
    tarball: Path


@pytest.fixture(scope="session")
def release(tmp_path_factory) -> Release:
    """What scripts/wheel makes of this tree. The workers of a parallel run share one build."""
    need_programs("micromamba", "bwrap")
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "release"
    folder.mkdir(exist_ok=True)
    with (folder / "paths").open("a+") as paths:
        fcntl.flock(paths, fcntl.LOCK_EX)
        if os.fstat(paths.fileno()).st_size == 0:
            paths.write(run(ROOT / "scripts/wheel", folder))
        paths.seek(0)
        return Release(*map(Path, paths.read().splitlines()))
