"""What the builds decide before they compile anything."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from install.tools import need_programs, run

from support import ROOT


@pytest.mark.parametrize(
    ("version", "pages"), [((3, 8), set()), ((3, 9), {"accspy.1", "accspy-parquet.1"})]
)
def test_an_old_python_is_not_asked_to_make_the_man_pages(tmp_path, version, pages):
    need_programs("meson", "ninja")
    (tmp_path / "sitecustomize.py").write_text(f"import sys\nsys.version_info = {version}\n")
    python = tmp_path / "python3"
    python.write_text(f'#!/bin/sh\nPYTHONPATH="{tmp_path}" exec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    (tmp_path / "native.ini").write_text(f"[binaries]\npython3 = '{python}'\n")
    options = "--native-file=native.ini", "-Dtests=disabled"
    run("meson", "setup", "build", ROOT, *options, cwd=tmp_path)
    installed = json.loads((tmp_path / "build/meson-info/intro-installed.json").read_text())
    assert {Path(path).name for path in installed.values() if "/man1/" in path} == pages


def test_a_checkout_with_a_space_is_refused_before_the_wheels_compiler_is_fetched(here):
    if os.uname().machine != "x86_64":
        pytest.skip("scripts/wheel runs on x86-64")
    scripts = here.folder / "my checkout/scripts"
    scripts.mkdir(parents=True)
    for name in ("wheel", "set-up-wheel"):
        shutil.copy(ROOT / "scripts" / name, scripts)
    assert "the path has a space" in here.run(scripts / "wheel", status=1).stderr
