"""Making plans, and running programs under them."""

import json
import shutil
import sys
import textwrap
from pathlib import Path

import pytest

CACHES = [
    "PYTHONPYCACHEPREFIX",
    "CUDA_CACHE_PATH",
    "TRITON_CACHE_DIR",
    "TRITON_HOME",
    "TORCHINDUCTOR_CACHE_DIR",
    "PYTORCH_KERNEL_CACHE_PATH",
    "JAX_COMPILATION_CACHE_DIR",
    "CUPY_CACHE_DIR",
    "NUMBA_CACHE_DIR",
    "POCL_CACHE_DIR",
    "OPENCV_OPENCL_CACHE_DIR",
    "XDG_CACHE_HOME",
]
PLANNED = sys.executable, "-S", Path(__file__).parent / "e2e/programs/planned.py"


def run_only_once(here):
    """For a test of many seconds, whose code the quicker ones take through the sanitizers."""
    if b"__asan_init" in here.command.read_bytes():
        pytest.skip("the plain build runs it")


def forget_caches(here):
    for name in CACHES:
        here.env.pop(name, None)


def prepare(here):
    """For programs/planned.py. Its own start has no bytecode to gain from."""
    forget_caches(here)
    scratch = here.folder.parent / "scratch"
    scratch.mkdir()
    shutil.copy(here.programs / "libdevice_code_1.so", here.folder.parent / "libcode.so")
    here.env.update(
        TMPDIR=str(scratch),
        DEVICE_CODE=str(here.folder.parent / "libcode.so"),
        STANDIN_FORKS_SPOIL="1",
    )
    return scratch


def tune(here, steps, *options, command=PLANNED, skip="bytecode,read-ahead", **settings):
    """Writes the folder `plan`, and returns what its file says."""
    options = "--format=json", f"--skip={skip}", *options
    steps = textwrap.dedent(steps)
    done = here.accspy("tune", "-o", "plan", *options, "--", *command, STEPS=steps, **settings)
    assert done.stdout == (here.folder / "plan/plan.json").read_text()
    return json.loads(done.stdout)


def run(here, steps, *options, plan="plan", command=PLANNED, **settings):
    return here.accspy(
        "run", *options, plan, "--", *command, STEPS=textwrap.dedent(steps), **settings
    )


def kept(plan):
    return {fix["name"]: fix for fix in plan["fixes"]}


def reasons(plan):
    return {fix["name"]: fix["reason"] for fix in plan["dropped"]}
