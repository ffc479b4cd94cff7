"""The README's commands, read from the page and run on stand-ins for its programs."""

import json
import re
import sys

import pytest
import tune_support
from e2e.conftest import StandIn

from support import ROOT, Trace

NOT_RUN = "(not run by a test)"
PROGRAM = "from cuda import *\nfor _ in passes(8): pass\nprint('answered')\n"
PROGRAMS = ("uvicorn", "app", "llm.py")


def read_commands() -> list[str]:
    """The lines of shell blocks, and the commands in the text that have an argument."""
    text = (ROOT / "README.md").read_text()
    found = re.findall(r"^```sh\n(.*?)^```|`(accspy (?:doctor|\w+ [^`]+))`", text, re.M | re.S)
    lines = [line for block, inline in found for line in (block or inline).splitlines()]
    return [line for line in lines if not line.endswith(NOT_RUN)]


def test_each_other_command_has_its_own_test():
    """scripts/wheel is the fixture `release`, and pip is `from_wheel`."""
    others = [line.split("#")[0].strip() for line in read_commands() if line.split()[0] != "accspy"]
    assert others == ["scripts/wheel", "pip install build-wheel/*x86_64.whl", "scripts/demo"]


@pytest.mark.slow
def test_the_commands_of_accspy_work_in_their_order(build, tmp_path):
    (tmp_path / "work").mkdir()
    here = StandIn(build, tmp_path / "work", tmp_path)
    tune_support.forget_caches(here)
    for name in PROGRAMS:
        (here.folder / name).write_text(f"#!{sys.executable}\n{PROGRAM}")
        (here.folder / name).chmod(0o755)
    (here.folder / "python").symlink_to(sys.executable)
    (here.folder / "accspy").symlink_to(here.command)
    here.env["PATH"] = f"{here.folder}:{here.env['PATH']}"

    said = {}
    for line in read_commands():
        if line.startswith("accspy "):
            for command in line.split("# or: "):
                said[command.split()[1]] = here.run("sh", "-ec", command).stdout

    traces = here.folder.glob("*.sqlite")
    assert [Trace(path).value("select count(*) from launches") for path in traces] == [8, 8, 8]
    assert "Start:" in said["report"]
    assert json.loads((here.folder / "plan/plan.json").read_text())["accspy_plan"] == 1
    assert said["run"] == "answered\n"
    assert "max-start" in said["check"] and "max-stall" in said["check"]
    assert "Start:" in (here.folder / "run.html").read_text()


@pytest.mark.slow
def test_the_demo_prints_a_report(here):
    if here.build != ROOT / "build":
        pytest.skip("the demo builds in build/")
    report = here.run(ROOT / "scripts/demo").stdout
    assert "Paid once:" in report and "Kernels:" in report


def test_the_manuals_budget_and_stall_are_those_of_stored_runs(here):
    traces = "service.sqlite", "dataloader_each_epoch-perf.sqlite"
    here.run("tar", "xf", ROOT / "tests/stalled.tar.xz", *traces)
    for trace in traces:
        here.accspy("analyse", trace)
    page = (ROOT / "docs/ci.md").read_text()
    command, shown = re.search(r"```\n\$ accspy ([^\n]*)\n(.*?)```", page, re.S).groups()
    assert here.accspy(*command.split(), status=1).stdout == shown
    report = here.accspy("report", traces[1]).stdout
    shown = re.search(r"```\n(.*?)```", (ROOT / "docs/stalls.md").read_text(), re.S)[1]
    assert [part for part in shown.split("\n\n") if part not in report] == []
