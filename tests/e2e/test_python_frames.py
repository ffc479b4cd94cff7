"""Python call sites, with every interpreter that this machine has."""

import statistics

import pytest
from pythons import COMMON, NEWER, choose, each_version

from support import MS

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

# By the time of `work`, the interpreter has specialised the calls and put a frame of its own under
# __init__. A free-threaded build runs it on the thread's own copy of the instructions.
WARM_SCRIPT = """\
from cuda import *
import asyncio, sys, threading, time
def here():
    frame, found = sys._getframe(1), []
    while frame:
        found.append((frame.f_code.co_filename, frame.f_lineno))
        frame = frame.f_back
    print(found)
def work():
    here(), start(), time.sleep(0.3), load()
class Model:
    def __init__(self, is_last):
        if is_last:
            work()
async def serve():
    for number in range(20000):
        Model(number == 19999)
thread = threading.Thread(target=lambda: asyncio.run(serve()))
thread.start()
thread.join()
"""


def run(here, interpreter, source=SCRIPT):
    script = here.folder.parent / "scrïpt 🐍.py"
    script.write_text(source)
    trace = here.trace(interpreter, script, PYTHONUTF8=1)
    return trace, trace.value("select stack from cold_costs where cause = 'driver_init'")


def places(trace, stack):
    return trace.tuples(
        "select file, line from frames where stack = ? and file not null and object is null"
        " order by depth",
        stack,
    )


@each_version
def test_frames_are_those_of_pythons_own_traceback(here, interpreters, version):
    trace, stack = run(here, choose(interpreters, version))
    frames = trace.rows("select * from frames where stack = ? order by depth", stack)
    scripted = [frame for frame in frames if frame.file and not frame.object]
    assert places(trace, stack)[2:] == eval(here.last.stdout)
    assert [f.function.split(".")[-1] for f in scripted[:4]] == ["call", "start", "前進", "deep"]
    assert frames[0].object


@each_version
def test_warm_code_on_another_thread_in_calls_and_in_samples(here, interpreters, version):
    trace, stack = run(here, choose(interpreters, version), WARM_SCRIPT)
    expected = eval(here.last.stdout)
    assert places(trace, stack)[2:] == expected

    # A sample keeps only the user's frames.
    asleep = trace.value(
        "select stack from samples where stack not null group by stack"
        " order by sum(duration_ns) desc limit 1"
    )
    assert places(trace, asleep) == [place for place in expected if place[0] == expected[0][0]]
    assert "can't read" not in here.accspy("report", trace.path).stdout


@each_version
def test_a_late_import_is_a_cause(here, interpreters, version):
    busy = "import time\nend = time.monotonic() + 0.3\nwhile time.monotonic() < end: pass"
    packages = here.folder.parent / "site-packages"
    packages.mkdir()
    (packages / "late.py").write_text(busy)
    here.env["PYTHONPATH"] += f":{packages}"
    source = "from cuda import *\nfor number in passes():\n    import late"
    trace, _ = run(here, choose(interpreters, version), source)
    cost = trace.row("select * from cold_costs order by duration_ns desc limit 1")
    assert cost.cause == "host_work" and cost.duration_ns > 150 * MS
    assert "Python imports, from scrïpt 🐍.py:3" in here.accspy("report", trace.path).stdout


def test_a_long_import_is_sampled_less_and_what_follows_it_in_full(here):
    spin = "import time\nend = time.monotonic() + {}\nwhile time.monotonic() < end: pass\n"
    (here.folder.parent / "late.py").write_text(spin.format(0.8))
    here.env["PYTHONPATH"] += f":{here.folder.parent}"
    trace = here.script("start(); import late\n" + spin.format(0.3))
    looks = (
        "select duration_ns / samples from t_sample where state = 'running' and samples > 0"
        " and (stack in (select stack from frames where file glob '*/late.py')) = ?"
        " and start_ns > (select min(start_ns) + 4e8 from t_sample)"
    )
    assert statistics.median(trace.column(looks, 1)) > 1.5 * MS
    assert min(trace.column(looks, 0)) < 0.75 * MS


def test_an_unknown_interpreter_gets_native_frames_and_a_note(here, interpreters):
    unknown = [version for version in interpreters if version not in COMMON + NEWER]
    if not unknown:
        pytest.skip("every Python here is a known one")
    for version in unknown:
        trace, stack = run(here, interpreters[version])
        full_version = trace.fact("python_unreadable")
        assert full_version == trace.fact("python")
        assert full_version.startswith(version.rstrip("t") + ".")
        report = " ".join(here.accspy("report", trace.path).stdout.split())
        assert f"Note: accspy can't read the frames of this Python {full_version}," in report
        assert trace.value("select count(*) from frames where stack = ?", stack) > 0
        assert trace.rows("select * from frames where object is null and file not null") == []


@pytest.mark.parametrize(
    "change",
    [
        "words[0] += 1",  # the cookie
        "words[1] += 1 << 16",  # the minor version
        "words[1] -= 0x40",  # a beta
        "words[41:72] = words[40:71]",  # one more word
    ],
)
def test_published_offsets_in_an_unknown_arrangement_are_not_used(here, interpreters, change):
    source = "import ctypes\nwords = (ctypes.c_uint64 * 96).in_dll(ctypes.pythonapi, '_PyRuntime')"
    trace, stack = run(here, choose(interpreters, "3.13"), f"{source}\n{change}\n{SCRIPT}")
    assert trace.fact("python_unreadable").startswith("3.13.")
    assert places(trace, stack) == []


def test_a_very_deep_stack_keeps_its_innermost_frames(here):
    trace = here.script("def deep(n): return deep(n - 1) if n else start()\ndeep(900)")
    stack = trace.value("select stack from cold_costs where cause = 'driver_init'")
    assert (
        trace.value("select count(*) from frames where stack = ? and object is null", stack) == 128
    )


def test_a_function_with_its_kernels_name_is_still_the_site(here):
    script = """
        def blur(): driver.cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, None, None, None)
        start(); kernel = find(load(), "blur"); blur()
    """
    sql = "select function from launches join sites using (stack)"
    assert here.script(script).value(sql) == "blur"
