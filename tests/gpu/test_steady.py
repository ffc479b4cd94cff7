"""The steady state's examples and comparisons, on a real GPU."""

import json
import re
import statistics
import subprocess
import sys
from pathlib import Path

import pytest

from gpu_support import python_with
from support import ROOT

RULES = [
    "low_occupancy",
    "launch_bound",
    "pageable_copies",
    "tiny_copies",
    "repeated_copy",
    "empty_kernel",
]


@pytest.fixture(scope="session")
def examples(request, build):
    if request.config.getoption("--steady"):
        return Path(request.config.getoption("--steady")).resolve()
    make = ["make", "-s", "-j8", "-C", ROOT / "examples/steady", f"OUT={build / 'steady'}"]
    subprocess.run([*make, "required"], check=True)
    subprocess.run([*make, "-k", "optional"], capture_output=True)
    return build / "steady"


def built(path):
    if not path.exists():
        pytest.skip(f"the tools to build {path.name} are missing")
    return path


@pytest.mark.parametrize("name", [*RULES, "small_grid", "empty_kernel_cl"])
def test_an_example_gets_its_finding_and_its_fix_none(nvidia_opencl, examples, name):
    program = built(examples / name)
    assert list(nvidia_opencl.trace(program).warm_findings()) == [name.removesuffix("_cl")]
    assert nvidia_opencl.trace(program, "--fix").warm_findings() == {}


def test_the_fortran_loops_have_their_lines(here, examples):
    trace = here.trace(built(examples / "small_grid"), ACCSPY_STACKS="all")
    source = (ROOT / "examples/steady/small_grid.f90").read_text().split("\n")
    rows = trace.rows("select * from site_totals where kind = 'kernel' order by total_ns desc")
    assert [(source[row.line - 1].strip(), row["count"], row.grid_x > 1) for row in rows] == [
        ("!$acc parallel loop vector", 10, False),
        ("!$acc parallel loop gang vector", 10, True),
    ]


def test_the_kernel_that_reads_is_the_noisy_one(here, examples):
    trace = here.trace(examples / "noise")
    patterns = "select substr(kernel, 1, 11), pattern from kernel_patterns"
    assert ("read_memory", "overlaps_copy") in trace.tuples(patterns)
    writes, reads = trace.column(
        "select p95_ns - median_ns from kernel_statistics where clock = 'gpu' order by kernel desc"
    )
    assert reads > 10 * writes
    fixed = here.trace(examples / "noise", "--fix")
    assert ("read_memory", "overlaps_copy") not in fixed.tuples(patterns)
    tail = "select max(p95_ns - median_ns) from kernel_statistics where clock = 'gpu'"
    assert fixed.value(tail) < reads / 4


def test_planted_patterns(here, programs):
    found = here.trace(programs / "patterns").tuples("select kernel, pattern from kernel_patterns")
    assert sorted(found) == [(f"{p}(long long)", p) for p in ("after_idle", "drift", "two_modes")]


def test_resources_and_occupancy_are_the_runtimes(here, programs):
    trace = here.trace(programs / "occupancies")
    assert trace.tuples(
        "select s.registers, s.static_shared_bytes, s.local_bytes, resident_blocks"
        " from launches join shapes s using (shape) order by start_ns"
    ) == [tuple(map(int, line.split())) for line in here.last.stdout.splitlines()]


def test_the_transposes_rank_as_events_rank_them(here, examples):
    by_events, by_trace = {}, {}
    for program in ("transposes", "transposes_acc"):
        trace = here.trace(built(examples / program), ACCSPY_OUTPUT=f"{program}.sqlite")
        for name, us in re.findall(r"(\w+): ([\d.]+) us", here.run(examples / program).stdout):
            by_events[name] = float(us)
            by_trace[name] = trace.value(
                "select warm_gpu_ns from kernels where kernel like ?", f"{name}%"
            )
    print(by_events, by_trace)
    assert len(by_events) == 5
    assert sorted(by_events, key=by_events.get) == sorted(by_trace, key=by_trace.get)
    mapping = "--map=padded=transpose$_omp_fn$0"
    here.accspy(
        "compare", "transposes.sqlite", "transposes_acc.sqlite", mapping, "--fail-above=5", status=1
    )


def test_the_gate_is_quiet_and_sensitive(here, programs):
    """Each run is a process of its own. An unchanged run is used in three pairs."""

    def failures(before, after):
        command = [here.command, "compare", before.path, after.path, "--fail-above=5"]
        done = subprocess.run([*command, "--format=json"], capture_output=True)
        rows = [row for row in json.loads(done.stdout)["kernels"] if row["gated"]]
        failed = {row["kernel"].split("(")[0]: row["ratio"] for row in rows if row["failed"]}
        assert (len(rows), done.returncode) == (20, 1 if failed else 0)
        return failed

    false_alarms, caught = 0, []
    last = here.trace(programs / "twenty_kernels")
    for pair in range(50):
        same = here.trace(programs / "twenty_kernels")
        false_alarms += bool(failures(last, same))
        failed = failures(same, here.trace(programs / "twenty_kernels", pair % 20))
        caught += [ratio for name, ratio in failed.items() if name == f"void work<{pair % 20}>"]
        last = same
    print(last.tuples("select min(warm_gpu_ns), max(warm_gpu_ns) from kernels"))
    print(false_alarms, len(caught), min(caught), statistics.median(caught), max(caught))
    assert false_alarms <= 1
    assert len(caught) >= 48


def test_a_well_tuned_program(here, programs):
    rules = here.trace(programs / "well_tuned").column("select rule from findings")
    print(rules)
    assert len(rules) <= 3
    assert set(rules) <= {"driver_init", "context_create", "module_load", "function_load"}


def test_coldwarm_finds_what_tritons_cache_saves(here):
    python_with("triton", None)
    command = (sys.executable, ROOT / "examples/frameworks.py", "triton")
    result = json.loads(here.accspy("coldwarm", "-n1", "--format=json", *command).stdout)
    machine, process, steady = (row["pass_ns"] for row in result["levels"])
    assert machine > process > 10 * steady
    compiled = [row["duration_ns"] for row in result["causes"] if row["cause"] == "runtime_compile"]
    assert compiled[0] > 10 * compiled[1]
