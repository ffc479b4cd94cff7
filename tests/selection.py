"""Which tests the quick tier leaves out, which run alone, and what has to be installed for each.

A test is quick and needs nothing unless it has a `slow` or a `needs` mark, or fits a pattern here.
A pattern is for the test's id without `tests/` and its parameters, or is @ and one of its fixtures.
"""

import os
import re
import subprocess
from fnmatch import fnmatchcase

import pytest

from support import ROOT

SLOW = [
    "@chromium",
    "@cross_build",
    "@from_clone",
    "@package",
    "@prefix",
    "gpu/*",
    "*open_mpi*",
    "*random_moments",
    "*million*",
    "*builds_with_no*",
    "cluster/*::test_a_thousand_traces_*",
    "e2e/*::test_each_process_of_a_merged_trace_is_analysed_alone",
    "e2e/*::test_its_trace_survives_and_the_user_is_told_where",
    "e2e/*::test_recovery_goes_on_with_the_statistics",
    "e2e/*::test_the_tracers_work_is_not_charged_to_the_program",
    "e2e/*::test_workers_are_compared_with_each_other_*",
    "e2e/*::test_ten_thousand_short_threads",
    "e2e/*::test_the_spool_gives_its_space_back_after_a_burst",
    "formats/*::test_every_*",
    "install/test_newest_headers.py::*",
    "install/test_recipes.py::*",
    "install/test_wheel.py::*",
    "opencl/*::test_an_empty_kernel_is_suspected",
    "opencl/*::test_clpeak",
    "unit/*::test_runs_that_differ_give_welchs_interval",
    "unit/*::test_sentences_of_format_1_give_the_same_ranks",
    "unit/*::test_they_agree_with_numpy_and_scipy",
]

# A test that runs a traced program may hold it to a clock, and so gets the machine to itself.
TIMED = ["cluster/*", "e2e/*", "gpu/*", "opencl/*"]
# Those in these files don't.
UNTIMED = [
    "cluster/test_brief.py::*",
    "cluster/test_job_report.py::*",
    "cluster/test_manual.py::*",
    "cluster/test_merge.py::*",
    "cluster/test_parquet.py::*",
    "e2e/test_analyse.py::*",
    "e2e/test_commands.py::*",
    "e2e/test_cupti.py::*",
    "e2e/test_debug.py::*",
    "e2e/test_endings.py::*",
    "e2e/test_failed_calls.py::*",
    "e2e/test_guest.py::*",
    "e2e/test_new_calls.py::*",
    "e2e/test_profilers.py::*",
    "e2e/test_report.py::*",
    "e2e/test_routes.py::*",
    "e2e/test_secrets.py::*",
    "e2e/test_settings.py::*",
    "e2e/test_stacks.py::*",
    "e2e/test_tune_plans.py::*",
    "opencl/test_api.py::*",
]

POCL = "pocl-opencl-icd"
DEBIAN_TOOLS = "git build-essential debhelper"
NEEDS = {
    "@chromium": "chromium",
    "@cross_build": "aarch64-tools",
    "@from_clone": "git procps",
    "@oracle": "python3-scipy",
    "@package": f"{DEBIAN_TOOLS} lintian",
    "@prefix": f"{DEBIAN_TOOLS} {POCL}",
    "*open_mpi*": "openmpi-bin",
    "cluster/test_merge.py::*": "time",
    "cluster/test_parquet.py::*": "parquet-python time",
    "e2e/test_analyse.py::*": "xz-utils",
    "e2e/test_report.py::*": "xz-utils",
    "e2e/test_settings.py::*": "sqlite3",
    "e2e/test_steady.py::*": "xz-utils",
    "gpu/*": "make",
    "install/test_help.py::*": "bash-completion groff-base",
    "install/test_readme.py::*": f"xz-utils {POCL}",
    "install/test_recipes.py::*": "bubblewrap python3-venv python3-yaml",
    "install/test_wheel.py::*": "bubblewrap git python3-pip python3-venv xz-utils",
    "opencl/*": POCL,
    "opencl/*::test_clinfo": "clinfo",
    "opencl/*::test_clpeak": "clpeak",
    "opencl/*::test_pyopencl": "python3-pyopencl",
    "unit/test_loops.py::*": "xz-utils",
    "unit/test_stored_stalls.py::*": "xz-utils",
    "unit/test_warm_libraries.py::*": "xz-utils",
}

# Any other name is a Debian package's.
INSTALLERS = {
    "aarch64-tools": ["scripts/set-up-aarch64", "--tools"],
    "newer-pythons": ["scripts/test-pythons"],
    "parquet-python": ["scripts/test-venv"],
}

MISSING_TOOL = re.compile(r"^Skipped: needs |is not (installed|on the PATH)$")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out the slow tests")
    parser.addoption("--install", action="store_true", help="install what the chosen tests need")


def fits(item, *patterns):
    name = item.nodeid.removeprefix("tests/").partition("[")[0]
    return any(
        pattern[1:] in item.fixturenames if pattern.startswith("@") else fnmatchcase(name, pattern)
        for pattern in patterns
    )


@pytest.hookimpl(tryfirst=True)  # so that -m sees the marks
def pytest_collection_modifyitems(config, items):
    for item in items:
        if fits(item, *SLOW):
            item.add_marker(pytest.mark.slow)
        if fits(item, *TIMED) and not fits(item, *UNTIMED):
            item.add_marker(pytest.mark.timed)
        for pattern, names in NEEDS.items():
            if fits(item, pattern):
                item.add_marker(pytest.mark.needs(*names.split()))
    if config.getoption("--quick"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


def pytest_collection_finish(session):
    if not session.config.getoption("--install"):
        return
    names = {n for item in session.items for mark in item.iter_markers("needs") for n in mark.args}
    commands = [["scripts/install-packages", *sorted(names - INSTALLERS.keys())]]
    commands += [command for name, command in INSTALLERS.items() if name in names]
    for command in commands:
        # Outside CI, the tests that lack something are skipped.
        if subprocess.run(command, cwd=ROOT).returncode != 0 and os.environ.get("CI"):
            pytest.exit(f"{command[0]} failed")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """CI installs every tool but the GPU suite's, so a skip for want of one would hide a fault."""
    report = (yield).get_result()
    if not os.environ.get("CI") or not report.skipped or fits(item, "gpu/*"):
        return
    if isinstance(report.longrepr, tuple) and MISSING_TOOL.search(report.longrepr[2]):
        report.outcome = "failed"
        report.longrepr = report.longrepr[2].removeprefix("Skipped: ")
