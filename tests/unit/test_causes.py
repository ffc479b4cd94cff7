"""Attribution: these facts give these costs. Times are exact because they are made up."""

import re
import sqlite3
from contextlib import closing

import pytest

from made_up import make_empty_trace, rederive
from support import ROOT

PROCESS = """
    insert into t_process (id, complete, finished, started_unix_ns, start_ns, jit_traced)
    values (1, 1, 1, 0, 0, 1);
    insert into t_lane (process, tid, graph) values (1, 7, 0), (1, 8, 0);
    insert into t_kernel (id, process, name, warm_host_ns)
    values (1, 1, 'warm', 4000), (2, 1, 'once', null);
"""
PHASES = "insert into t_phase (process, tid, kind, start_ns, duration_ns, kernel, module) values"
JITS = "insert into t_jit (process, tid, kind, start_ns, duration_ns) values"
SLOW_FIRST_LAUNCH = f"{PHASES} (1, 7, 'first_launch', 0, 50000, 2, 1);"

CASES = {
    "JIT and the profiler's work are cut out": (
        f"{PHASES} (1, 7, 'image_read', 100, 900, null, 1); {JITS} (1, 7, 'compile', 200, 500);"
        "insert into t_overhead values (1, 7, '', 900, 150, 1), (1, 8, '', 100, 50, 1)",
        [
            ("module_load", 100, 100, None),
            ("jit_compile", 200, 500, None),
            ("module_load", 700, 200, None),
        ],
    ),
    "the driver's own threads work for the call that waits": (
        f"{PHASES} (1, 7, 'link', 100, 900, null, null);"
        f"{JITS} (1, 91, 'compile', 90, 510), (1, 92, 'compile', 300, 710)",
        [("jit_compile", 100, 500, None), ("jit_compile", 600, 400, None)],
    ),
    "another thread's JIT is not cut out": (
        f"{PHASES} (1, 7, 'image_read', 100, 900, null, 1); {JITS} (1, 8, 'cache_load', 200, 50)",
        [("module_load", 100, 900, None), ("jit_cache_load", 200, 50, None)],
    ),
    "a load goes to the kernel that follows from its module": (
        f"{PHASES} (1, 7, 'image_read', 10, 1, null, 5), (1, 7, 'image_read', 20, 1, null, 6),"
        " (1, 7, 'module_load', 30, 1, null, 6), (1, 7, 'function_load', 40, 1, 2, 6)",
        [
            ("module_load", 10, 1, None),
            ("module_load", 20, 1, "once"),
            ("module_load", 30, 1, "once"),
            ("function_load", 40, 1, "once"),
        ],
    ),
    "a slight excess over a warm launch is no cost": (
        f"{PHASES} (1, 7, 'first_launch', 0, 8900, 1, 1)",
        [],
    ),
    "a clear excess is one": (
        f"{PHASES} (1, 7, 'first_launch', 0, 50000, 1, 1)",
        [("unexplained", 0, 46000, "warm")],
    ),
    "another kernel's warm launch stands in": (
        SLOW_FIRST_LAUNCH,
        [("unexplained", 0, 46000, "once")],
    ),
    "with no warm launch, a generous one is assumed": (
        SLOW_FIRST_LAUNCH + "delete from t_kernel where id = 1",
        [("unexplained", 0, 30000, "once")],
    ),
    "a wait during device faults": (
        "insert into t_name values (1, 'cuCtxSynchronize', 'wait');"
        "insert into t_call (lane, start_ns, host_ns, name) values (1, 1000, 5000, 1);"
        "insert into t_device_fault values (1, 500, 2500, 77)",
        [("managed_faults", 1000, 2000, None)],
    ),
    "a late compile is no cost while the thread that launched builds another program": (
        "insert into t_shape (id, kernel) values (1, 2);"
        "insert into t_launch (lane, start_ns, host_ns, shape, result) values (1, 90, 5, 1, 0);"
        f"{PHASES} (1, null, 'late_compile', 100, 900, 2, null),"
        " (1, 7, 'build', 200, 500, null, 1), (1, 8, 'build', 800, 100, null, 2)",
        [
            ("runtime_compile", 100, 100, "once"),
            ("runtime_compile", 200, 500, None),
            ("runtime_compile", 700, 300, "once"),
            ("runtime_compile", 800, 100, None),
        ],
    ),
    "a launch that blocks has no excess": (
        SLOW_FIRST_LAUNCH + "insert into t_fact values (1, 'CUDA_LAUNCH_BLOCKING', '1')",
        [],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_costs(build, tmp_path, name):
    facts, costs = CASES[name]
    path = tmp_path / "t.sqlite"
    make_empty_trace(path)
    with closing(sqlite3.connect(path)) as db:
        db.executescript(PROCESS + facts)
    for _ in range(2):  # the second analysis replaces the first
        trace = rederive(build, path)
        assert trace.tuples("select cause, start_ns, duration_ns, kernel from cold_costs") == costs


def test_queries_name_only_causes_that_exist():
    """SQL treats some causes specially, and would pass over a renamed one in silence."""
    known = re.findall(r'^CAUSE\(\w+, "(\w+)"', (ROOT / "schema/causes.def").read_text(), re.M)
    named = set()
    for path in [*ROOT.glob("collector/**/*.sql"), *ROOT.glob("schema/views/*.sql")]:
        tests = r"\b(?:cause|rule) (?:!?= ('\w+')|(?:NOT )?IN \(([^)]*)\))"
        for one, several in re.findall(tests, path.read_text()):
            named.update(re.findall(r"'(\w+)'", one + several))
    assert len(named) > 10
    # The first is of ranks, and the others are findings' rules.
    assert named - set(known) == {"possible_wait", "late_cold_work", "between_passes"}
