"""Plans against the real driver. scripts/plans.py measures what they gain."""

import json
import re

import pytest
from tune_support import kept

from gpu_support import python_with
from support import ROOT, Trace

PROGRAM = ROOT / "tests/gpu/programs/torch_planned.py"


@pytest.fixture
def command():
    return python_with("torch", PROGRAM)


def tune(here, command, **settings):
    options = "--no-measure", "--skip=read-ahead", "--format=json", "-o", "plan"
    return json.loads(here.accspy("tune", *options, "--", *command, **settings).stdout)


def test_loaded_modules_are_handed_over_and_give_the_same_result(here, command):
    assert "modules" in kept(tune(here, command))["early"]["does"]
    bare = here.run(*command).stdout
    done = here.accspy("run", "plan", "--", *command, ACCSPY_DEBUG=1)
    assert done.stdout == bare
    loaded = int(re.findall(r"has loaded (\d+) of", done.stderr)[-1])
    assert done.stderr.count("handed module") == loaded > 2

    here.accspy("run", "plan", "--", here.command, "record", "-o", "t.sqlite", "--", *command)
    assert here.last.stdout == bare
    trace = Trace(here.folder / "t.sqlite")
    assert trace.value("select count(*) - count(gpu_ns) from launches") == 0
    assert trace.column("select key from meta where key glob 'untraced*'") == []


def test_a_late_choice_of_devices_or_a_late_fork_is_stopped(here, command):
    tune(here, command)
    under = "run", "plan", "--", *command
    done = here.accspy(*under, BEFORE="choose('')", status=2)
    assert "it changed CUDA_VISIBLE_DEVICES" in done.stderr
    done = here.accspy(*under, BEFORE="in_child()")
    assert done.stdout.startswith("child 2\ntotal") and "it was forked after" in done.stderr
    here.accspy(*under, BEFORE="raise SystemExit(7)", status=7)


def test_it_starts_after_the_fork_and_the_choice_of_the_tuned_run(here, command):
    before = "in_child(); choose(os.environ.get('CUDA_VISIBLE_DEVICES', '0'))"
    tune(here, command, BEFORE=before)
    done = here.accspy("run", "plan", "--", *command, BEFORE=before, ACCSPY_DEBUG=1)
    first, status, second = done.stdout.splitlines()
    assert (first, status) == (second, "child 0")
    assert "handed module" in done.stderr
