"""How `accspy tune` finds fixes, measures them, and says what it kept."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
from textwrap import dedent

import pytest
from tune_support import PLANNED, kept, prepare, reasons, run, run_only_once, tune

from support import MS, eventually

QUICK = "-n3"
ONLY_CACHES = {"COMPILE_MS": 150, "skip": "bytecode,early,read-ahead"}


@pytest.fixture(autouse=True)
def nothing_is_left_behind(here):
    scratch = prepare(here)
    yield
    assert list(scratch.iterdir()) == []
    assert not list(here.folder.glob("accspy-*"))


def test_a_python_program_really_gains_from_its_bytecode(here):
    package = here.folder / "packages/heavy"
    package.mkdir(parents=True)
    lines = (f"def f{n}(a, b): return [a * {n} + x for x in range(b) if x]\n" for n in range(9000))
    (package / "__init__.py").write_text("".join(lines))
    here.env["PYTHONPATH"] += f":{package.parent}"
    del here.env["PYTHONDONTWRITEBYTECODE"]
    steps = "import heavy; work(); print(heavy.f7(2, 3))"
    done = here.accspy(
        "tune", QUICK, "--skip=read-ahead", "-o", "plan", "--", *PLANNED, STEPS=steps
    )
    plan = json.loads((here.folder / "plan/plan.json").read_text())
    assert list(kept(plan)) == ["bytecode"]
    assert plan["with_plan"]["start_ns"] < plan["without_plan"]["start_ns"] / 2
    assert [path.name for path in package.iterdir()] == ["__init__.py"]
    text = " ".join(done.stdout.split())
    for part in ("times as fast", "Medians of 3", "keeps Python's bytecode", "run plan -- COMMAND"):
        assert part in text
    assert f'ENV PYTHONPYCACHEPREFIX="{here.folder}/plan/caches/bytecode"' in text
    assert "[15, 16]" not in done.stdout + done.stderr
    progress = done.stderr.splitlines()
    assert progress[-1] == f"accspy: run {len(progress)} of at most {len(progress)}: with bytecode"
    turns = [line.endswith("with no fix") for line in progress[3:9]]
    assert turns == [True, False, False, True, True, False]
    assert run(here, steps).stdout == "[15, 16]\n"


@pytest.mark.slow
def test_each_fix_is_credited_with_its_own_gain(here):
    """The driver's start passes during the sleep, and a cache spares the compiling."""
    run_only_once(here)
    steps = "time.sleep(0.2); work(code=compiled('CUDA_CACHE_PATH'))"
    plan = tune(here, steps, QUICK, STANDIN_INIT_MS=200, COMPILE_MS=400)
    saved_ms = {name: fix["saved_ns"] / MS for name, fix in kept(plan).items()}
    assert saved_ms == {"cuda": pytest.approx(400, abs=95), "early": pytest.approx(200, abs=95)}
    gain_ms = (plan["without_plan"]["start_ns"] - plan["with_plan"]["start_ns"]) / MS
    assert gain_ms == pytest.approx(600, abs=150)
    assert (plan["device"], plan["driver"], plan["runs"]) == ("stand-in, not a GPU", "13.0", 3)
    assert sorted(os.listdir(here.folder / "plan")) == ["caches", "early.txt", "plan.json"]
    assert os.listdir(here.folder / "plan/caches") == ["cuda"]


def test_a_fix_that_does_not_help_is_dropped_and_the_plan_is_empty(here):
    steps = """
        open(os.environ["CUPY_CACHE_DIR"] + "/junk", "w").write("x")
        work(code=b".version 7.0")
    """
    here.env.update(STEPS=dedent(steps), STANDIN_COMPILE_MS="60")
    done = here.accspy("tune", QUICK, "--skip=early,bytecode", "-o", "plan", "--", *PLANNED)
    assert "Nothing helps, so the plan is empty." in done.stdout
    assert "Dropped" in done.stdout and "cupy" in done.stdout and "ENV" not in done.stdout
    assert os.listdir(here.folder / "plan") == ["plan.json"]
    assert here.accspy("run", "plan", "env").stdout == here.run("env").stdout


def test_one_very_slow_run_does_not_hide_a_gain(here):
    steps = """
        with open("../runs", "a") as runs:
            runs.write("x")
            os.environ["COMPILE_MS"] = "2000" if runs.tell() == 4 else "150"  # the first timed one
        work(code=compiled("CUPY_CACHE_DIR"))
    """
    run_only_once(here)
    plan = tune(here, steps, "-n4", skip="bytecode,early")
    assert kept(plan)["cupy"]["saved_ns"] == pytest.approx(150 * MS, abs=100 * MS)


def test_a_fix_that_slows_the_steady_pass_or_breaks_the_program_is_dropped(here):
    steps = """
        assert not is_filled("NUMBA_CACHE_DIR") or "ACCSPY_NOTES" in os.environ, "it broke"
        os.environ["STANDIN_SYNC_MS"] = "20" if is_filled("CUPY_CACHE_DIR") else "1"
        open(os.environ["NUMBA_CACHE_DIR"] + "/code", "w").write("x")
        work(code=compiled("CUPY_CACHE_DIR"))
    """
    plan = tune(here, steps, QUICK, COMPILE_MS=150, skip="bytecode,early")
    assert plan["fixes"] == []
    assert reasons(plan)["cupy"].startswith("a steady pass took")
    assert reasons(plan)["numba"] == f"with it, {sys.executable} exited with 1"
    assert "AssertionError: it broke" in here.last.stderr


def tune_with_slow_passes(here, slow_runs, cache):
    """Two caches each spare 150 ms. In those runs, a pass is slow if this one is filled."""
    run_only_once(here)
    steps = f"""
        with open("../runs", "a") as runs:
            runs.write("x")
            is_slow = runs.tell() in {slow_runs} and is_filled("{cache}")
        os.environ["STANDIN_SYNC_MS"] = "20" if is_slow else "1"
        time.sleep(0 if is_filled("NUMBA_CACHE_DIR") else 0.15)
        open(os.environ["NUMBA_CACHE_DIR"] + "/code", "w").write("x")
        work(code=compiled("CUPY_CACHE_DIR"))
    """
    plan = tune(here, steps, QUICK, **ONLY_CACHES)
    assert "so those runs are made again" in here.last.stderr
    progress = [line for line in here.last.stderr.splitlines() if line.startswith("accspy: run")]
    assert progress[-1].startswith(f"accspy: run {len(progress)} of at most {len(progress)}:")
    return plan


@pytest.mark.parametrize("runs", [range(4, 13), range(13, 19)], ids=["its own", "the plan's"])
def test_passes_that_are_slow_in_a_few_runs_cost_no_fix(here, runs):
    plan = tune_with_slow_passes(here, runs, "CUPY_CACHE_DIR")
    assert list(kept(plan)) == ["cupy", "numba"]
    assert plan["with_plan"]["steady_pass_ns"] < 10 * MS


SLOW_WHILE_WATCHED = """
    is_watched = os.environ.get("ACCSPY_HOST") != "off"
    os.environ["STANDIN_SYNC_MS"] = "20" if is_filled("CUPY_CACHE_DIR") and is_watched else "1"
    code = compiled("CUPY_CACHE_DIR")
"""
# Where several slow passes are part of the start, they use up most of what a short compile gains.
LONG_COMPILE = {**ONLY_CACHES, "COMPILE_MS": 500}


def test_passes_that_only_the_watcher_slows_cost_no_fix(here):
    plan = tune(here, SLOW_WHILE_WATCHED + "    work(code=code)", QUICK, **ONLY_CACHES)
    assert "so those runs are made again" in here.last.stderr
    assert kept(plan)["cupy"]["saved_ns"] == pytest.approx(150 * MS, abs=100 * MS)
    assert plan["with_plan"]["start_ns"] < plan["without_plan"]["start_ns"]
    assert plan["with_plan"]["steady_pass_ns"] < 10 * MS


def test_a_fix_with_no_gain_is_not_blamed_for_passes_that_the_watcher_slows(here):
    steps = """
    time.sleep(0.3 if is_filled("CUPY_CACHE_DIR") else 0)
    """
    plan = tune(here, steps + SLOW_WHILE_WATCHED + "    work(code=code)", QUICK, **ONLY_CACHES)
    assert "so those runs are made again" not in here.last.stderr
    assert "steady pass" not in reasons(plan)["cupy"]


def test_new_runs_of_a_server_need_not_be_seen_ready(here):
    steps = """
    import select, socket
    work(code=code)
    select.select([socket.create_server(("127.0.0.1", 0))], [], [], 0.4)
    """
    run_only_once(here)
    plan = tune(here, SLOW_WHILE_WATCHED + steps, QUICK, "--until=ready", **LONG_COMPILE)
    assert "so those runs are made again" in here.last.stderr
    assert list(kept(plan)) == ["cupy"], reasons(plan)


def test_new_runs_time_the_same_loop_of_two(here):
    steps = """
        os.environ["STANDIN_SYNC_MS"] = "20" if is_filled("CUPY_CACHE_DIR") else "1"
        code = compiled("CUPY_CACHE_DIR")
        work(code=code)
        in_new_program("work()", STANDIN_SYNC_MS="1")
    """
    run_only_once(here)
    plan = tune(here, steps, QUICK, **ONLY_CACHES)
    assert "so those runs are made again" in here.last.stderr
    assert reasons(plan)["cupy"].startswith("a steady pass took")


def test_new_runs_stay_watched_if_the_passes_are_ranges(here):
    """With no watcher there are no ranges, and one launch would be timed in place of three."""
    steps = f"""
    start()
    kernel = find(load(code), "first")
    ranges = ctypes.CDLL("{here.programs}/libranges.so")
    for _ in range(6):
        ranges.push(b"step")
        for _ in range(3):
            launch(kernel)
            synchronise()
        ranges.pop()
    """
    run_only_once(here)
    plan = tune(here, SLOW_WHILE_WATCHED + steps, QUICK, **LONG_COMPILE)
    assert "so those runs are made again" in here.last.stderr
    assert reasons(plan)["cupy"].startswith("a steady pass took")


def test_new_runs_stay_watched_if_the_first_ones_timed_different_processes(here):
    """With its cache, the program leaves its first result to a child."""
    steps = """
    if "STANDIN_COMPILE_MS" in os.environ:
        work(code=code)
        in_new_program("work()")
    else:
        start()
        in_new_program("work()")
        work(code=code)
    """
    run_only_once(here)
    plan = tune(here, SLOW_WHILE_WATCHED + steps, QUICK, **LONG_COMPILE)
    assert "so those runs are made again" in here.last.stderr
    assert reasons(plan)["cupy"].startswith("a steady pass took")


def test_new_runs_that_have_no_loop_do_not_clear_a_fix(here):
    steps = "    work(code=code) if is_watched else start()"
    plan = tune(here, SLOW_WHILE_WATCHED + steps, QUICK, **ONLY_CACHES)
    assert reasons(plan)["cupy"].startswith("a steady pass took")


def test_a_plan_that_slows_the_steady_pass_keeps_the_fixes_that_do_not(here):
    plan = tune_with_slow_passes(here, range(13, 99), "NUMBA_CACHE_DIR")
    assert list(kept(plan)) == ["cupy"]
    assert reasons(plan)["numba"].startswith("in the whole plan's runs: a steady pass took")
    assert plan["with_plan"]["steady_pass_ns"] < 10 * MS


def test_other_kernels_are_tried_only_if_allowed(here):
    steps = """
        start()
        is_plain = os.environ.get("TORCH_CUDNN_SDPA_DEPRIORITIZED") == "1"
        kernel = find(load(), "flash" if is_plain else "cudnn_generated_sdpa")
        launch(kernel, times=6)
        print(is_plain)
    """
    assert (
        "--allow-other-kernels tries it" in reasons(tune(here, steps, "--no-measure"))["attention"]
    )
    assert run(here, steps).stdout == "False\n"
    plan = tune(here, steps, "--no-measure", "--force", "--allow-other-kernels")
    assert kept(plan)["attention"]["settings"] == {"TORCH_CUDNN_SDPA_DEPRIORITIZED": "1"}
    assert run(here, steps).stdout == "True\n"
    assert run(here, steps, TORCH_CUDNN_SDPA_DEPRIORITIZED=0).stdout == "False\n"


def test_a_cache_that_the_user_has_set_is_not_tried(here):
    (here.folder / "mine").mkdir()
    steps = "work(code=compiled('CUPY_CACHE_DIR', always=True))"
    options = "--no-measure", "--format=csv", "--skip=bytecode,early", "-o", "plan"
    done = here.accspy("tune", *options, "--", *PLANNED, STEPS=steps, CUPY_CACHE_DIR="mine")
    (row,) = csv.DictReader(done.stdout.splitlines())
    assert (row["fix"], row["kept"], row["saved_ns"]) == ("cupy", "0", "")
    assert row["reason"] == "you have set CUPY_CACHE_DIR, which is left as it is"
    assert os.listdir(here.folder / "mine") == ["code"]


def test_a_server_is_stopped_and_its_start_ends_when_it_is_ready(here):
    steps = """
        import socket
        work()
        time.sleep(0.1)
        socket.create_server(("127.0.0.1", 0)).accept()
    """
    plan = tune(
        here, steps, "--no-measure", "--until=ready", "--stop-after=1.5s", STANDIN_INIT_MS=60
    )
    assert (plan["until"], list(kept(plan))) == ("ready", ["early"])


@pytest.mark.parametrize(
    ("steps", "options", "message"),
    [
        (
            "print('why\\x1b'); raise SystemExit(3)",
            (),
            "exited with 3, so there is nothing to tune",
        ),
        ("", (), "no accelerator call was seen"),
        ("work()", ("--until=warm",), "--until takes ready"),
        ("time.sleep(0.2); work()", ("--until=0.1s",), "was busy until 0.1s"),
        ("work()", ("-n1",), "-n takes at least 2"),
        ("work()", ("-n2", "--no-measure"), "no runs for -n"),
        ("work()", ("--skip=earl",), "there is no fix 'earl'; there are early,"),
        ("work()", ("--stop-after=soon",), "--stop-after takes a time"),
    ],
)
def test_what_cannot_be_tuned_leaves_nothing(here, steps, options, message):
    done = here.accspy("tune", *options, "-o", "plan", "--", *PLANNED, STEPS=steps, status=2)
    assert message in done.stderr and "\x1b" not in done.stderr
    assert ("why" in steps) == ("\nwhy" in done.stderr)
    assert here.files() == []


def test_only_a_plan_is_replaced_and_only_by_a_whole_one(here):
    def refusal(*options, steps="work()"):
        return here.accspy("tune", *options, "--", *PLANNED, STEPS=steps, status=2).stderr

    (here.folder / "mine").mkdir()
    (here.folder / "mine/plan.json").write_text("{}")
    assert "mine exists, and is no plan" in refusal("--force", "-o", "mine")
    assert "cannot create no/plan" in refusal("-o", "no/plan")
    assert "needs a folder for the plan" in refusal()
    (here.folder / "plan").mkdir()
    first = tune(here, "work()", "--no-measure")
    assert "replace it with --force" in refusal("-o", "plan/")
    assert "exited with 1" in refusal("--force", "-o", "plan", steps="1 / 0")
    assert json.loads((here.folder / "plan/plan.json").read_text()) == first
    assert tune(here, "work()", "--no-measure", "--force") != first
    assert here.files() == ["mine", "plan"]


def test_an_interrupted_tune_leaves_nothing(here):
    steps = "work(); open('../began', 'w'); time.sleep(60)"
    command = here.command, "tune", "-o", "plan", "--", *PLANNED
    env = here.environment({"STEPS": steps})
    with subprocess.Popen(command, cwd=here.folder, env=env, stderr=subprocess.DEVNULL) as tuning:
        eventually((here.folder.parent / "began").exists)
        tuning.terminate()
    assert tuning.returncode == -signal.SIGTERM
    assert here.files() == []


@pytest.mark.parametrize("own", ["train.py", "caches/weights/a"])
def test_a_folder_with_more_than_a_plan_is_not_replaced(here, own):
    """As a project is, in which `--format json` was sent to plan.json."""
    path = here.folder / "project" / own
    path.parent.mkdir(parents=True)
    (here.folder / "project/plan.json").write_text('{"accspy_plan": 1}')
    command = "tune", "--no-measure", "--skip=bytecode", "--force", "-o", "project", "--", *PLANNED
    path.write_text("mine")
    done = here.accspy(*command, STEPS="work()", status=2)
    assert "which is no part of a plan" in done.stderr and "run 1" not in done.stderr
    if own == "train.py":
        path.unlink()
        done = here.accspy(*command, STEPS=f"work(); open('{path}', 'w').write('mine')", status=2)
        (draft,) = here.folder.glob("accspy-*")
        assert f"the plan is in {draft}" in done.stderr
        shutil.rmtree(draft)
    assert path.read_text() == "mine"


def test_the_working_folder_is_not_replaced(here):
    done = here.accspy("tune", "-o", ".", "--", *PLANNED, STEPS="work()", status=2)
    assert "is the working folder" in done.stderr and "run 1" not in done.stderr


def test_a_mount_point_is_refused_before_any_run(here, own_namespaces):
    """As a container's volume is."""
    (here.folder / "plan").mkdir()
    mounted = *own_namespaces, "sh", "-c", 'mount --bind plan plan && exec "$@"', "sh"
    done = here.run(*mounted, here.command, "tune", "-o", "plan", "true", status=2)
    assert "is a mount point" in done.stderr and "run 1" not in done.stderr


def test_a_whole_command_line_is_for_traces_and_not_for_plans(here):
    command = *PLANNED, "--token", "hunter2"
    plan = tune(here, "work()", "--no-measure", command=command, ACCSPY_COMMAND="full")
    assert plan["command"].endswith("--token ***")


def test_it_goes_on_when_nobody_reads_its_progress(here):
    command = here.command, "tune", "--no-measure", "--skip=bytecode", "-o", "plan", "--", *PLANNED
    env = here.environment({"STEPS": "work()"})
    reading, writing = os.pipe()
    os.close(reading)
    subprocess.run(command, cwd=here.folder, env=env, stderr=writing, check=True)
    os.close(writing)
    assert here.files() == ["plan"]


def test_it_outlives_its_terminal_under_nohup(here):
    steps = "work(); os.kill(os.getppid(), 1)"
    options = "--no-measure", "--skip=bytecode", "-o", "plan"
    here.run("nohup", here.command, "tune", *options, "--", *PLANNED, STEPS=steps)
    assert here.files() == ["plan"]
