import json
import os
import signal

import pytest

from support import MS

CACHES = ["CUDA_CACHE_PATH", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "CUPY_CACHE_DIR"]

# Compiles unless its cache is filled, and has a second pass that is cold too.
PROGRAM = f"""
    import os, pathlib, signal
    assert not signal.pthread_sigmask(signal.SIG_BLOCK, [])
    marks = [pathlib.Path(os.environ[name], "mark") for name in {CACHES}]
    assert len({{mark.exists() for mark in marks}}) == 1
    os.environ["STANDIN_CACHE_MS" if marks[0].exists() else "STANDIN_COMPILE_MS"] = (
        "5" if marks[0].exists() else "150")
    [mark.touch() for mark in marks]
    print("its own output", os.environ.get("CUDA_MODULE_LOADING"))
    for number in passes(12):
        if number <= 2:
            launch(find(load(PTX), f"k{{number}}"))
"""


@pytest.fixture
def scratch(here, tmp_path):
    (tmp_path / "scratch").mkdir()
    here.env.update(TMPDIR=str(tmp_path / "scratch"), STANDIN_SYNC_MS="10")
    yield
    assert list((tmp_path / "scratch").iterdir()) == []


pytestmark = pytest.mark.usefixtures("scratch")


def test_three_levels_with_private_caches(here):
    (here.folder / "mine").mkdir()
    mine = dict.fromkeys(CACHES, here.folder / "mine")
    done = here.accspy("coldwarm", "-n", 2, "--format=json", "--", *here.python(PROGRAM), **mine)
    result = json.loads(done.stdout)
    levels = {row["level"]: row for row in result["levels"]}
    assert list(levels) == ["new_machine", "new_process", "steady"]
    assert levels["new_machine"]["pass_ns"] >= 160 * MS
    assert levels["new_machine"]["pass_ns"] > levels["new_process"]["pass_ns"] >= 15 * MS
    assert levels["steady"]["pass_ns"] >= 10 * MS
    assert levels["new_machine"]["discard"] >= 2
    causes = {(row["level"], row["cause"]): row["duration_ns"] for row in result["causes"]}
    assert causes["new_machine", "jit_compile"] >= 298 * MS
    assert causes["new_process", "jit_compile"] == 0
    assert done.stderr.count("its own output None") == len(result["runs"]) == 4
    assert here.files() == ["mine"]
    assert list((here.folder / "mine").iterdir()) == []


def test_the_text_eager_loading_and_kept_traces(here):
    command = ("coldwarm", "-n1", "--eager", "--keep", "kept", *here.python(PROGRAM))
    done = here.accspy(*command, CUDA_CACHE_DISABLE=1)
    for part in ("discard the first", "Keep them between", "with eager", "a new process"):
        assert part in " ".join(done.stdout.split())
    assert (done.stderr.count("output LAZY"), done.stderr.count("output EAGER")) == (2, 2)
    assert "CUDA_CACHE_DISABLE=1 is set" in done.stderr
    assert "jit_compile" in here.accspy("compare", "kept/new_machine", "kept/eager").stdout
    assert (here.folder / "kept/eager/1.sqlite").stat().st_mode & 0o777 == 0o600
    assert "kept/new_machine exists" in here.accspy(*command, status=2).stderr


def test_every_run_reads_the_input_and_other_uses_of_a_cache_show(here):
    script = """
        import os, pathlib, sys, time
        assert sys.stdin.read() == "input"
        mark = pathlib.Path(os.environ["TRITON_CACHE_DIR"], "mark")
        for number in passes():
            time.sleep(0 if mark.exists() else 0.5); mark.touch()
    """
    (here.folder / "in").write_text("input")
    command = (here.command, "coldwarm", "-n1", *here.python(script))
    assert "yet the first pass is slower" in here.run("sh", "-c", '"$@" <in', "-", *command).stdout
    here.run("sh", "-c", 'cat in | { sleep 0.2; "$@"; }', "-", *command, status=2)
    assert "only the first run can read" in here.last.stderr


def test_a_program_with_no_loop(here):
    text = here.accspy("coldwarm", "-n1", *here.python("start()")).stdout
    assert "no steady state" in text
    assert "No compiling was seen" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "needs a command"),
        (["-n", "0", "true"], "whole number above 0"),
        (["false"], "false exited with 1"),
        (["true"], "no accelerator call was seen"),
        (["sh", "-c", "kill -9 $$"], "ended by a signal (Killed)"),
        (["./missing"], "cannot run ./missing"),
    ],
)
def test_what_gives_nothing_to_compare(here, arguments, message):
    done = here.accspy("coldwarm", *arguments, status=2)
    assert message in done.stderr
    assert done.stdout == ""


def test_an_interruption_cleans_up(here):
    process = here.start(here.command, "coldwarm", "sh", "-c", "echo go; exec cat", LD_PRELOAD="")
    assert process.stderr.readline() == "go\n"
    os.killpg(process.pid, signal.SIGINT)
    process.communicate()
    assert process.returncode == -signal.SIGINT
