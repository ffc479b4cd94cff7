"""A plan's real gain, from PoCL's compiler."""

import json
import re
import shutil

import pytest
from tune_support import forget_caches, kept, run_only_once


@pytest.mark.slow
def test_a_copied_plan_spares_pocl_its_compiling(here, tmp_path):
    run_only_once(here)
    forget_caches(here)
    here.env["HOME"] = str(tmp_path / "home")
    program = here.programs / "transpose_cl"
    options = "-n3", "--skip=read-ahead", "--format=json", "-o", "made"
    plan = json.loads(here.accspy("tune", *options, "--", program).stdout)
    assert list(kept(plan)) == ["pocl"]
    assert plan["with_plan"]["start_ns"] < plan["without_plan"]["start_ns"] / 2

    shutil.copytree(here.folder / "made", here.folder / "copy")
    shutil.rmtree(here.folder / "made")
    output = here.accspy("run", "copy", "--", program).stdout
    assert "result: 0 wrong" in output
    build_ms, first_ms = map(float, re.findall(r": ([\d.]+) ms", output)[:2])
    assert build_ms + first_ms < kept(plan)["pocl"]["saved_ns"] / 1e6 / 2
    assert not (tmp_path / "home").exists()


# A library that keeps what it compiles where a variable says, or else among the user's caches.
KEEPER = 'd="${%s:-$HOME/.cache/keeper}"; mkdir -p "$d"; echo code >>"$d/kernel"; exec "$0"'


@pytest.mark.parametrize("variable", ["OPENCV_OPENCL_CACHE_DIR", "UNKNOWN_CACHE_DIR"])
def test_a_librarys_own_cache_is_kept_or_else_named(here, tmp_path, variable):
    forget_caches(here)
    here.env["HOME"] = str(tmp_path / "home")
    (tmp_path / "home/.cache/unused").mkdir(parents=True)
    command = "sh", "-c", KEEPER % variable, here.programs / "binaries_cl"
    options = "--no-measure", "--skip=read-ahead", "--format=json", "-o", "made"
    done = here.accspy("tune", *options, "--", *command)
    is_known = variable.startswith("OPENCV")
    assert ("opencv" in kept(json.loads(done.stdout))) == is_known
    named = re.findall(r"(\w+) was in use in every run", done.stderr)
    assert named == ([] if is_known else ["keeper"])
