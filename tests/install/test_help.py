"""The man page and the completion say what the command's help says."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
from install.tools import need, need_programs, run

from support import ROOT

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")


@pytest.fixture(scope="module")
def helps(build):
    """By command. Their names come from the source, and not from the list that is under test."""
    source = "".join(path.read_text() for path in ROOT.glob("collector/cli/*.c"))
    names = re.findall(r'^const struct command \w+ = \{\s*"(\w+)",\s*"', source, re.M)
    assert {"record", "report"} <= set(names)
    return {name: run(build / "accspy", name, "--help") for name in names}


def test_the_man_page_has_every_word_of_every_help(build, helps):
    need_programs("groff")
    page = build / "packaging/accspy.1"
    assert run("sh", "-c", 'groff -man -ww -z "$0" 2>&1', page) == ""
    shown = run("groff", "-man", "-Tutf8", "-P-cbou", "-rLL=2000n", page)
    for text in helps.values():
        assert " ".join(text.removeprefix("usage:").split()) in " ".join(shown.split())
    assert re.search(r"^ +--by shape\n +instead", shown, re.M)
    assert re.search(r"^ +--format FORMAT\n +text", shown, re.M)


def complete(build, line, preamble=""):
    """What Bash would offer at the end of the line."""
    words = [str(build / "accspy"), *line.replace("=", " = ").replace("=  ", "= ").split(" ")]
    if line.endswith("="):
        words.pop()
    script = f"""
        {preamble}
        source {shlex.quote(str(ROOT / "packaging/accspy.bash"))}
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE="$*"
        COMP_POINT=${{#COMP_LINE}}
        _accspy "$1"
        echo "${{COMPREPLY[*]}}"
    """
    return sorted(run("bash", "-c", script, "bash", *words).split())


def test_every_command_and_option_is_completed(build, helps):
    assert complete(build, "") == complete(build, "help ") == sorted(helps)
    for name, text in helps.items():
        offered = complete(build, f"{name} -")
        source = (ROOT / f"collector/cli/{name}.c").read_text()
        parsed = re.findall(r'\{"([a-z-]+)", (?:no|required)_argument', source)
        listed = re.findall(r"(?:^  (?:-\w, )?|\[)--([a-z-]+)", text, re.M)
        assert {f"--{option}" for option in [*parsed, *listed, "help"]} <= set(offered)
        for option in offered:  # one that takes a value takes the first --help
            answer = subprocess.run(
                [build / "accspy", name, option, "--help", "--help"], capture_output=True
            )
            assert b"has no option" not in answer.stderr


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("rec", "record recover"),
        ("--v", "--version"),
        ("--s", "--shim"),
        ("report --format ", "csv json text"),
        ("report --format=", "csv json text"),
        ("report --format=j", "json"),
        ("query --format c", "csv"),
        ("report --by s", "shape site"),
        ("report --table ker", "kernels"),
        ("report --table start", "starts startup startup_causes startup_fixes"),
        ("compare --table start", "starts startup"),
        ("compare --fail", "--fail-above --fail-start-above"),
        ("report --until ", "ready"),
        ("check t --until=r", "ready"),
        ("check --no-cold-after ", ""),
        ("coldwarm --table ", "causes levels runs startup"),
        ("report t.sqlite --top 3 --al", "--all"),
        ("report --top ", ""),
        ("report --all ", ""),
        ("record -o ", ""),
        ("record -o t --fo", "--force"),
        ("record ./app --fo", ""),
        ("record -- ./app --fo", ""),
        ("nonsense --", ""),
    ],
)
def test_completion(build, line, offered):
    assert complete(build, line) == offered.split()


@pytest.mark.parametrize(
    "line", ["record -- mapfil", "record -o t mapfil", "coldwarm -n 2 mapfil", "run plan mapfil"]
)
def test_the_program_to_run_is_completed(build, line):
    assert complete(build, line) == ["mapfile"]


def test_the_programs_own_completion_takes_over(build):
    need(BASH_COMPLETION.exists(), "bash-completion")
    preamble = f"source {BASH_COMPLETION}; _app() {{ COMPREPLY=(own); }}; complete -F _app app"
    assert complete(build, "record -- app -", preamble) == ["own"]
