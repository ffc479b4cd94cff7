"""Python call sites, with every interpreter that this machine has."""

import glob
import shutil
import subprocess
from pathlib import Path

import pytest

KNOWN = ["3.10", "3.11", "3.12", "3.13"]

# ctypes lets go of the GIL for each call, and another thread keeps taking it.
SCRIPT = '''\
from cuda import *
import sys, threading, traceback
def churn():
    while True:
        [str(i) for i in range(100)]
threading.Thread(target=churn, daemon=True).start()
class Modèle:
    def 前進(self):
        """{gap}"""
        for _ in [0]:
            yield (
                print([(f.filename, f.lineno) for f in traceback.extract_stack()][::-1]), start())
def deep(n):
    return list(map(deep, [n - 1])) if n else list(Modèle().前進())
deep(5)
'''.format(gap="\n" * 300)


@pytest.fixture(scope="session")
def interpreters(request):
    """By version, with a t after a free-threaded one's."""
    paths = [shutil.which(f"python3.{minor}") for minor in range(8, 20)]
    paths += Path.home().glob(".pyenv/versions/3.*/bin/python")
    paths += glob.glob(request.config.getoption("--pythons"))
    ask = "import ctypes, sys; print('%d.%d' % sys.version_info[:2] + sys.abiflags.strip('dm'))"
    found = {}
    for path in filter(None, paths):
        answer = subprocess.run([path, "-c", ask], capture_output=True, text=True)
        if answer.returncode == 0:
            found[answer.stdout.strip()] = path
    return found


def run(here, interpreter):
    script = here.folder.parent / "scrïpt 🐍.py"
    script.write_text(SCRIPT)
    trace = here.trace(interpreter, script, PYTHONUTF8=1)
    return trace, trace.value("select stack from cold_costs where cause = 'driver_init'")


@pytest.mark.parametrize("version", KNOWN)
def test_frames_are_those_of_pythons_own_traceback(here, interpreters, version):
    if version not in interpreters:
        pytest.skip(f"there is no Python {version} here")
    trace, stack = run(here, interpreters[version])
    frames = trace.rows("select * from frames where stack = ? order by depth", stack)
    scripted = [frame for frame in frames if frame.file and not frame.object]
    assert [(f.file, f.line) for f in scripted[2:]] == eval(here.last.stdout)
    assert [f.function.split(".")[-1] for f in scripted[:4]] == ["call", "start", "前進", "deep"]
    assert frames[0].object


def test_an_unknown_interpreter_gets_native_frames_only(here, interpreters):
    unknown = [path for version, path in interpreters.items() if version not in KNOWN]
    if not unknown:
        pytest.skip("every Python here is a known one")
    for interpreter in unknown:
        trace, stack = run(here, interpreter)
        assert "can't read" in trace.fact("python")
        assert trace.value("select count(*) from frames where stack = ?", stack) > 0
        assert trace.rows("select * from frames where object is null and file not null") == []


def test_a_very_deep_stack_keeps_its_innermost_frames(here):
    trace = here.script("def deep(n): return deep(n - 1) if n else start()\ndeep(900)")
    stack = trace.value("select stack from cold_costs where cause = 'driver_init'")
    assert (
        trace.value("select count(*) from frames where stack = ? and object is null", stack) == 128
    )
