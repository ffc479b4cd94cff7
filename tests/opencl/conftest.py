"""These tests run real OpenCL programs, on PoCL."""

from pathlib import Path

import pytest

from support import Workspace

POCL = Path("/etc/OpenCL/vendors/pocl.icd")


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("pocl")


@pytest.fixture
def here(build, tmp_path, shared_cache):
    if not (build / "tests/opencl/cl_tour").exists() or not POCL.exists():
        pytest.skip("needs the OpenCL loader and PoCL: ocl-icd-opencl-dev and pocl-opencl-icd")
    folder, logs = tmp_path / "work", tmp_path / "logs"
    folder.mkdir()
    logs.mkdir()
    workspace = Workspace(build, folder)
    workspace.programs = build / "tests/opencl"
    workspace.env.update(
        OCL_ICD_VENDORS=str(POCL),
        POCL_CACHE_DIR=str(shared_cache),
        XDG_CACHE_HOME=str(shared_cache),
        ASAN_OPTIONS=f"log_path={logs}/asan:verify_asan_link_order=0",
        UBSAN_OPTIONS=f"log_path={logs}/ubsan:print_stacktrace=1",
    )
    yield workspace
    assert [log.read_text() for log in logs.iterdir()] == []
