"""Each slow pass after the first has its excess and its cause, and nothing else is called one."""

import json
import sys
import time

import pytest
from pythons import choose, each_version
from start_support import line_of, write

from support import MS, Trace, unpack_format

# By pass 100 the program is warm, and the sampler has slowed down. A pass prints what `extra` took.
LOOP = """
def steps(extra, between=lambda: None):
    start(); library = load(); kernel = find(library, 'loop')
    for number in range(1, 141):
        began = time.monotonic()
        if number == 100: between()
        launch(kernel)
        if number == 100: extra()
        if number == 100: print(int((time.monotonic() - began) * 1e9), flush=True)
        spin(0.008); synchronise()
def rare(): spin(0.3)
"""
HEAP = "import gc; gc.disable(); kept = [[i, [i]] for i in range(1_500_000)]\n"


def run(here, source, python=sys.executable, **settings):
    source = source.replace("\n        ", "\n")
    return here.trace(python, "-S", write(here, "main.py", LOOP + source), **settings)


def stall_of(trace, number=100):
    return dict(
        trace.tuples(
            "select cause, sum(duration_ns) from stalls where iteration = ? group by 1", number
        )
    )


def check_stall(here, trace, cause):
    """A busy machine may add a wait for a processor, and so take some time from the cause."""
    stall, own_ns = stall_of(trace), int(here.last.stdout)
    assert sum(stall.values()) == pytest.approx(own_ns, rel=0.15, abs=40 * MS)
    assert stall.get(cause, 0) > 0.7 * (sum(stall.values()) - stall.get("cpu_wait", 0)), stall
    return trace.row(
        "select * from stalls left join sites using (stack) where iteration = 100 and cause = ?"
        " order by duration_ns desc limit 1",
        cause,
    )


@each_version
def test_a_garbage_collection_is_named(here, interpreters, version):
    trace = run(
        here,
        HEAP + "def collect(): gc.collect(); gc.collect()\nsteps(collect)",
        choose(interpreters, version),
    )
    stall = check_stall(here, trace, "gc")
    assert stall.line == line_of(here.folder / "main.py", "def collect")
    assert stall.subject == (None if version.endswith("t") else "generation 2")


@pytest.mark.parametrize("generation", [0, 1])
def test_a_young_collection_is_told_from_a_full_one(here, generation):
    trace = run(here, HEAP + f"steps(lambda: gc.collect({generation}))")
    assert check_stall(here, trace, "gc").subject == f"generation {generation}"
    assert "gc" not in trace.column("select rule from findings")


def test_a_collection_in_every_pass_is_a_finding(here):
    source = """
        start(); kernel = find(load(), 'loop'); spent = []
        for number in range(12):
            launch(kernel); began = time.monotonic(); gc.collect()
            spent.append(time.monotonic() - began); synchronise()
        print(int(sum(spent[1:]) * 1e9))"""
    finding = run(here, HEAP + source).row("select * from findings where rule = 'gc'")
    assert finding.cost_ns == pytest.approx(int(here.last.stdout), rel=0.3)
    assert finding.advice.startswith("Don't call gc.collect()")


def test_the_fix_for_a_collection_removes_it(here):
    source = HEAP + "{}steps(lambda: None, gc.collect)"
    finding = run(here, source.format("")).row("select * from findings where rule = 'gc'")
    assert "gc.freeze()" in finding.advice
    assert finding.iteration == 100
    assert "gc" not in stall_of(run(here, source.format("gc.freeze(); ")))


def test_a_collection_on_another_thread_is_named(here):
    source = """
        import threading
        asked = threading.Event()
        threading.Thread(target=lambda: (asked.wait(), gc.collect())).start()
        steps(lambda: (asked.set(), spin(0.02)))"""
    check_stall(here, run(here, HEAP + source), "gc")


@pytest.mark.parametrize("has_perf", [True, False])
@pytest.mark.parametrize("where", ["rare", "lambda: None, rare"])
def test_code_that_other_passes_lack_is_named(here, where, has_perf):
    script = write(here, "main.py", f"{LOOP}steps({where})")
    wrapper = () if has_perf else (here.programs / "noperf",)
    trace = here.trace(*wrapper, sys.executable, "-S", script)
    stall = check_stall(here, trace, "host_work")
    assert "rare" in trace.column("select function from frames where stack = ?", stall.stack)
    assert stall.novelty is None


def test_a_sleep_within_a_pass_is_named(here):
    stall = check_stall(here, run(here, "steps(lambda: time.sleep(0.3))"), "sleep")
    assert stall.line == line_of(here.folder / "main.py", "time.sleep(0.3)")


def test_a_late_load_is_named_with_what_was_new(here):
    source = """
        def rare(): launch(find(load(PTX), 'late'))
        steps(rare)"""
    stall = check_stall(here, run(here, source, STANDIN_COMPILE_MS=200), "jit_compile")
    assert stall.novelty == "the first launch of late"


SPIN = """\
    end = time.monotonic() + 0.15
    while time.monotonic() < end: pass
"""
DATA_LOADER = f"""
import threading, time
def _get_iterator():
{SPIN}
def _get_data(): threading.Event().wait(0.15)
"""


@pytest.mark.parametrize("starts", [(1, 100), (100,)], ids=["again", "once"])
def test_a_loader_that_starts_its_workers_between_passes_is_named(here, starts):
    """The loader is a double, with the names of PyTorch's."""
    write(here, "site-packages/torch/utils/data/dataloader.py", DATA_LOADER, prelude="")
    source = f"""
        sys.path.append(os.path.abspath('site-packages'))
        from torch.utils.data.dataloader import _get_data, _get_iterator
        start(); kernel = find(load(), 'loop')
        for number in range(1, 141):
            began = time.monotonic()
            if number in {starts}: _get_iterator(); _get_data()
            launch(kernel)
            if number == 100: print(int((time.monotonic() - began) * 1e9), flush=True)
            spin(0.008); synchronise()"""
    trace = run(here, source)
    assert check_stall(here, trace, "worker_start").subject == "DataLoader"
    advice = trace.column("select advice from findings where rule = 'worker_start'")
    assert ["persistent_workers=True" in each for each in advice] == [True] * (len(starts) - 1)


SAVER = """
import ctypes, threading, time
from cuda import call, make, synchronise
def write(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end: pass
def save(tensors, closing):
    memory, host = make('cuMemAlloc_v2', 64), ctypes.create_string_buffer(64)
    for _ in range(tensors):
        call('cuMemcpyDtoH_v2', host, memory, 64); write(0.3 / tensors)
    threading.Event().wait(closing)
"""


@pytest.mark.parametrize("grid", ["1", "number"], ids=["like passes", "no two alike"])
@pytest.mark.parametrize("arguments", ["1, 0.2", "75, 0"], ids=["one tensor", "small tensors"])
def test_a_checkpoint_is_whole_in_the_pass_that_made_it(here, arguments, grid):
    """PyTorch is a double. No call follows the writing of the last tensor."""
    write(here, "site-packages/torch/serialization.py", SAVER, prelude="")
    source = f"""
        sys.path.append(os.path.abspath('site-packages'))
        from torch.serialization import save
        start(); kernel = find(load(), 'loop')
        for number in range(1, 141):
            launch(kernel, grid={grid}); spin(0.008); synchronise()
            began = time.monotonic()
            if number == 100: save({arguments})
            if number == 100: print(int((time.monotonic() - began) * 1e9), flush=True)"""
    trace = run(here, source)
    assert check_stall(here, trace, "host_work").subject == "torch.save"
    assert "another thread" in trace.value(
        "select advice from findings where rule = 'host_work' and effect = 'at_stake'"
    )


def test_a_lack_of_processors_is_not_blamed_on_the_code(here):
    source = """
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        ours, theirs = os.pipe()
        for _ in range(8):
            if not os.fork(): os.read(ours, 1); spin(1); os._exit(0)
        def crowded():
            os.write(theirs, bytes(8))
            end = time.thread_time() + 0.04
            while time.thread_time() < end: pass
        steps(crowded)"""
    stall = stall_of(run(here, source))
    assert stall["cpu_wait"] > 0.6 * sum(stall.values())


@pytest.mark.parametrize("wait", ["threading.Event().wait(0.03)", "pass"])
def test_a_stall_between_passes_is_found_though_each_pass_blocks(here, wait):
    source = f"""
        import threading
        start(); kernel = find(load(), 'loop')
        for number in range(1, 41):
            if number == 35: gc.collect(); gc.collect()
            launch(kernel); {wait}; synchronise()"""
    assert "gc" in stall_of(run(here, HEAP + source, STANDIN_SYNC_MS=30), 35)


def test_a_rare_kind_of_pass_that_is_slow_each_time_has_stalls(here):
    source = """
        start(); kernel = find(load(), 'loop')
        for number in range(1, 61):
            launch(kernel)
            if number in (30, 50): load(PTX); launch(kernel)
            synchronise()"""
    trace = run(here, source, STANDIN_COMPILE_MS=200)
    assert trace.column("select iteration from stalls where cause = 'jit_compile'") == [30, 50]


def test_what_every_pass_does_is_no_stall_though_no_two_are_alike(here):
    source = """
        start(); kernel = find(load(), 'loop')
        for number in range(1, 13):
            end = time.monotonic() + 0.1
            while time.monotonic() < end: gc.collect()
            launch(kernel, grid=number); synchronise()"""
    trace = run(here, "import gc" + source)
    assert trace.value("select total(duration_ns) from stalls where cause = 'gc'") < 200 * MS


@pytest.mark.parametrize("is_graph", [True, False])
def test_a_longer_wait_for_the_device_is_a_stall_unless_a_graph_may_differ(here, is_graph):
    source = f"""
        start(); kernel, stream = find(load(), 'loop'), make('cuStreamCreate', 0)
        graph = capture(stream, lambda: launch(kernel, stream=stream))
        for number in range(1, 41):
            os.environ['STANDIN_SYNC_MS'] = '300' if number == 30 else '1'
            call('cuGraphLaunch', graph, stream) if {is_graph} else launch(kernel)
            synchronise()"""
    trace = run(here, source)
    assert trace.value("select passes from loops") == 40
    assert (sum(stall_of(trace, 30).values()) > 200 * MS) != is_graph


def test_more_work_is_no_stall(here):
    source = """
        start(); kernel = find(load(), 'loop')
        for number in range(1, 61):
            launch(kernel, grid=64 if number == 40 else 1)
            spin(0.3 if number == 40 else 0.005); synchronise()"""
    assert stall_of(run(here, source), 40) == {}


@pytest.mark.parametrize("wait", ["input()", "time.sleep(0.4)"])
def test_waiting_for_a_request_is_no_stall(here, wait):
    source = f"{LOOP}steps(lambda: None, lambda: (print(flush=True), {wait}))"
    with here.start(sys.executable, "-S", write(here, "main.py", source)) as program:
        program.stdout.readline()
        time.sleep(0.4)
        program.communicate("\n")
    assert sum(stall_of(here.finished_trace()).values()) < 100 * MS


@pytest.fixture
def stalled(here):
    return run(here, "steps(lambda: time.sleep(1))").path


def test_the_report_has_the_stalls_beneath_the_loop(here, stalled):
    text = here.accspy("report", stalled).stdout
    lines = text[text.index("Loop:") :].splitlines()
    assert lines[1].startswith("Stalls:  ")
    assert "the worst is pass 100, which took 1." in lines[1]
    assert lines[2].startswith("  - sleep ")
    assert "in pass 100" in lines[2]
    rows = json.loads(here.accspy("report", "--format=json", stalled).stdout)["stalls"]
    assert (100, "sleep") in [(row["iteration"], row["cause"]) for row in rows]


def test_the_gate_holds_the_worst_stall_to_its_budget(here, stalled):
    failed = here.accspy("check", "--max-stall=800ms", stalled, status=1).stdout
    assert "in pass 100; most: sleep" in failed
    (result,) = json.loads(here.accspy("check", "--max-stall=2s", "--format=json", stalled).stdout)
    assert (result["check"], result["passed"]) == ("max-stall", 1)
    assert result["stall_ns"] >= 980 * MS
    assert "at least 10" in here.accspy("check", "--max-stall=1ms", stalled, status=2).stderr
    here.accspy("check", "--no-cold-after=steady", stalled)


def test_cold_work_after_the_loop_was_steady_fails_that_gate(here):
    trace = run(here, "steps(lambda: load(PTX))", STANDIN_COMPILE_MS=50)
    failed = here.accspy("check", "--no-cold-after=steady", trace.path, status=1).stdout
    assert "jit_compile" in failed
    assert "in pass 100" in failed


@pytest.mark.parametrize("gate", ["--max-stall=1s", "--no-cold-after=steady"])
def test_a_run_with_no_loop_cannot_be_judged(here, gate):
    trace = here.script("start(); launch(find(load(), 'once')); synchronise()")
    assert "no loop became steady" in here.accspy("check", gate, trace.path, status=2).stderr


@pytest.mark.parametrize("gate", ["--max-stall=1s", "--no-cold-after=steady"])
def test_a_loop_that_is_steady_only_in_its_last_pass_cannot_be_judged(here, gate):
    trace = run(here, "for n in passes(4): n < 4 and load(PTX)", STANDIN_COMPILE_MS=100)
    assert trace.value("select steady_from from loops") == 4
    assert "no loop became steady" in here.accspy("check", gate, trace.path, status=2).stderr


def test_an_older_trace_is_judged_only_once_it_has_been_analysed(here):
    traces = sorted(unpack_format(1, here.folder).glob("*.sqlite"))
    old = next(path for path in traces if Trace(path).value("select count(steady_from) from loops"))
    assert "accspy analyse" in here.accspy("check", "--max-stall=99s", old, status=2).stderr
    here.accspy("analyse", old)
    here.accspy("check", "--max-stall=99s", old)


@pytest.mark.parametrize("frees", [True, False])
def test_memory_that_every_pass_gives_back_is_a_finding(here, frees):
    source = f"""
        for number in passes(20):
            synchronise(); memory = make('cuMemAlloc_v2', 1 << 20)
            if {frees}: call('cuMemFree_v2', memory)"""
    trace = run(here, source, STANDIN_ALLOC_MS=5)
    costs = trace.column("select cost_ns from findings where rule = 'allocator_churn'")
    assert len(costs) == frees
    assert all(cost >= 19 * 5 * MS for cost in costs)
    assert trace.causes().get("memory_pool", 0) < 50 * MS or not frees


def test_a_late_compile_by_dynamo_gets_its_switch(here):
    """Dynamo is a double, with the names of PyTorch's."""
    double = "import time\ndef _compile():\n" + SPIN
    write(here, "site-packages/torch/_dynamo/convert_frame.py", double, prelude="")
    source = """
        sys.path.append(os.path.abspath('site-packages'))
        from torch._dynamo.convert_frame import _compile
        steps(_compile)"""
    trace = run(here, source)
    assert check_stall(here, trace, "runtime_compile").subject == "Dynamo"
    (advice,) = trace.column("select advice from findings where iteration = 100")
    assert "TORCH_LOGS=recompiles" in advice


def skip_without_perf(trace):
    if "refuses" in trace.fact("host_sampling"):
        pytest.skip("this system refuses perf_event_open")


def test_a_late_plan_is_named_with_its_operation(here):
    source = "steps(ctypes.CDLL('libtorch_cuda.so')._ZN2at6native19run_cudnn_SDP_fpropEv)"
    trace = run(here, source, STANDIN_PLAN_MS=300)
    skip_without_perf(trace)
    assert check_stall(here, trace, "plan_build").subject == "cuDNN attention"
    assert "enable_cudnn_sdp" in trace.value(
        "select advice from findings where rule = 'plan_build'"
    )


@pytest.mark.parametrize("keeps", [False, True])
def test_plans_that_cupy_makes_in_every_pass_are_a_finding(here, keeps):
    """CuPy is a double, with its names."""
    double = (
        "import ctypes\nplan = ctypes.CDLL('libcufft.so.13').cufftMakePlan1d\ndef fft(): plan()"
    )
    write(here, "site-packages/cupy/fft/_fft.py", double, prelude="")
    source = f"""
        sys.path.append(os.path.abspath('site-packages'))
        from cupy.fft._fft import fft
        start(); kernel = find(load(), 'loop')
        for number in range(10):
            if not ({keeps} and number): fft()
            launch(kernel); synchronise()"""
    trace = run(here, source, STANDIN_PLAN_MS=100)
    skip_without_perf(trace)
    findings = trace.rows("select * from findings where rule = 'plan_build'")
    assert len(findings) == (not keeps)
    for finding in findings:
        assert finding.cost_ns == pytest.approx(900 * MS, rel=0.3)
        assert "get_plan_cache().set_size" in finding.advice


REQUESTS = """
import threading
sys.path.append(os.path.abspath('site-packages'))
from torch._dynamo.convert_frame import _compile
start(); library = load(); kernel = find(library, 'loop')
done = threading.Event()
def linger(name): find(library, name); done.wait()
for number in range({idle}):
    threading.Thread(target=linger, args=[f'k{{number}}']).start()
def serve(number):
    if number == 100:
        began = time.monotonic(); _compile(); _compile(); _compile()
        print(int((time.monotonic() - began) * 1e9))
    launch(kernel); synchronise()
for number in range(1, 121):
    request = threading.Thread(target=serve, args=[number]); request.start()
    {wait}; request.join(); time.sleep(0.012)
done.set()
"""


@pytest.mark.parametrize("has_perf", [True, False])
@pytest.mark.parametrize("idle", [0, 100])
@pytest.mark.parametrize("wait", ["pass", "number == 100 and time.sleep(0.4)"])
def test_a_compile_before_a_threads_first_call_is_found(here, idle, wait, has_perf):
    """Each request has a new thread. Dynamo is a double."""
    double = "import time\ndef _compile():\n" + SPIN
    write(here, "site-packages/torch/_dynamo/convert_frame.py", double, prelude="")
    script = write(here, "main.py", REQUESTS.format(idle=idle, wait=wait))
    wrapper = () if has_perf else (here.programs / "noperf",)
    trace = here.trace(*wrapper, sys.executable, "-S", script)
    assert check_stall(here, trace, "runtime_compile").subject == "Dynamo"


def test_a_compile_soon_after_a_search_of_many_threads_is_whole(here):
    """The thread that works after request 97 sets the search off."""
    double = "import time\ndef _compile():\n" + SPIN
    write(here, "site-packages/torch/_dynamo/convert_frame.py", double, prelude="")
    work = "other = threading.Thread(target=_compile); other.start(); other.join()"
    wait = f"request.join(); number == 97 and exec({work!r})"
    script = write(here, "main.py", REQUESTS.format(idle=500, wait=wait))
    trace = here.trace(here.programs / "noperf", sys.executable, "-S", script)
    assert check_stall(here, trace, "runtime_compile").subject == "Dynamo"


def test_a_busy_thread_that_nobody_waits_for_is_not_blamed(here):
    source = """
        import hashlib, subprocess, threading
        def unrelated():
            while True: hashlib.sha256(bytes(1 << 24))
        threading.Thread(target=unrelated, daemon=True).start()
        other = subprocess.Popen(['sh', '-c', 'read a; sleep 0.5'], stdin=-1, stdout=-1)
        steps(lambda: (other.stdin.close(), other.stdout.read()))"""
    trace = run(here, source)
    blamed = trace.column(
        "select function from stalls join frames using (stack) where iteration = 100"
    )
    assert "unrelated" not in blamed
    assert "<lambda>" in blamed
