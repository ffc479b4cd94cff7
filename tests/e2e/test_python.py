"""Python's own tests give the same results with the shim awake in their process.

They take minutes, so they run only with --python-suite.
"""

import importlib.util
import sys

import pytest

RUNNER = """
import json, sys, unittest
import cuda
cuda.start(); cuda.launch(cuda.find(cuda.load(), "k"))
result = unittest.TextTestRunner().run(unittest.defaultTestLoader.loadTestsFromName(sys.argv[1]))
lists = {name: sorted(test.id() for test, _ in getattr(result, name))
         for name in ("failures", "errors", "skipped")}
with open(sys.argv[2], "w") as out:
    json.dump({"ran": result.testsRun, **lists}, out)
"""


@pytest.mark.parametrize("module", ["subprocess", "signal", "threading", "ctypes", "sqlite3"])
def test_same_results(here, request, module):
    if not request.config.getoption("--python-suite"):
        pytest.skip("Python's own tests run with --python-suite")
    assert importlib.util.find_spec(f"test.test_{module}"), "this Python lacks its test package"
    command = sys.executable, "-c", RUNNER, f"test.test_{module}"
    here.run(*command, "bare.json")
    here.preloaded(*command, "traced.json", ACCSPY_OUTPUT="t.sqlite")
    bare = (here.folder / "bare.json").read_text()
    print(bare[:300])
    assert '"ran": 0' not in bare
    assert (here.folder / "traced.json").read_text() == bare
    assert here.live().tuples("select complete, (select launches from kernels) from processes") == [
        (1, 1)
    ]
