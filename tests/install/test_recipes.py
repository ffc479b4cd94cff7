"""The recipes of docs/recipes.md, read from the page and run in a sandbox."""

import json
import re
import shutil
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from install.tools import SANDBOX, make_venv, run, unpack

from support import ROOT, Trace, Workspace

TRAIN = "from cuda import *\nfor _ in passes(8): pass\n"
CALL_SITE = r"from \w+ \(cuda\.py:\d+\)"
SRUN = """\
    #!/bin/sh
    for rank in 0 1; do
        SLURM_PROCID=$rank SLURM_NTASKS=2 SLURM_STEP_ID=0 "$@" || exit
    done
"""


def read_blocks(heading: str) -> list[str]:
    """A test unpacks them all, so that a new one can't go unrun."""
    sections = (ROOT / "docs/recipes.md").read_text().split("\n## ")[1:]
    assert len(sections) == 4, "each recipe has a test here"
    (section,) = (text for text in sections if text.startswith(heading + "\n"))
    return re.findall(r"^```\w+\n(.*?)^```", section, re.M | re.S)


def read_yaml(text: str) -> dict:
    """With the system's Python, which has Debian's packages."""
    convert = "import json, sys, yaml; print(json.dumps(yaml.safe_load(sys.argv[1])))"
    return json.loads(run("/usr/bin/python3", "-c", convert, text))


def find_commands(block: str) -> list[str]:
    return [line for line in block.splitlines() if not line.endswith("# not run")]


@dataclass
class Image:
    """This machine's programs, a Python environment of its own, and train.py in /work."""

    here: Workspace
    mounts: list[object]
    env: dict[str, str] = field(default_factory=dict)

    def run(self, *command: object, status: int = 0) -> str:
        settings = [word for pair in self.env.items() for word in ("--setenv", *pair)]
        sandbox = [*SANDBOX, *self.mounts, *settings, "--chdir", "/work"]
        return self.here.run(*sandbox, *command, status=status).stdout

    def shell(self, script: str, status: int = 0) -> str:
        return self.run("sh", "-ec", script, status=status)


@pytest.fixture
def image(here, release, tmp_path) -> Image:
    venv = make_venv(tmp_path / "venv")
    (tmp_path / "tmp").mkdir()
    (here.folder / "train.py").write_text(TRAIN)
    shutil.copy(ROOT / "tests/e2e/programs/cuda.py", here.folder)
    mounts = ["--bind", tmp_path / "tmp", "/tmp", "--bind", here.folder, "/work"]
    mounts += ["--bind", venv, venv, "--ro-bind", here.build / "tests/standin", "/driver"]
    for folder in ("/usr", "/bin", "/lib", "/lib64"):
        mounts += ["--ro-bind", folder, folder]
    return Image(here, mounts, {"PATH": f"{venv}/bin:/usr/bin:/bin", "LD_LIBRARY_PATH": "/driver"})


def count_launches(folder: Path) -> list[int]:
    return [Trace(path).value("select count(*) from launches") for path in folder.iterdir()]


def test_the_dockerfile(image, release):
    dockerfile, commands = read_blocks("A Dockerfile")
    shutil.copy(release.wheel, image.here.folder)
    command = []
    for line in dockerfile.splitlines()[1:]:
        instruction, rest = line.split(" ", 1)
        if instruction in ("ENTRYPOINT", "CMD"):
            command += json.loads(rest)
        elif instruction == "ENV":
            image.env.update([rest.split("=")])
        else:
            image.shell({"COPY": "cp ", "RUN": ""}[instruction] + rest)
    traces = image.here.folder / "traces"
    traces.mkdir()
    image.mounts += ["--bind", traces, "/traces"]
    image.run(*command)
    (report,) = find_commands(commands)
    assert re.search(CALL_SITE, image.shell(report))
    image.run(*command)  # a restart has the same host name and pid
    assert count_launches(traces) == [8, 8]


def test_the_pod(image, release, tmp_path):
    dockerfile, manifest, report = read_blocks("A Kubernetes pod")
    assert dockerfile.splitlines()[1:] == [f"ADD {release.tarball.name} /"]
    added = unpack(release.tarball, tmp_path / "added")
    pod = read_yaml(manifest)["spec"]
    for volume in pod["volumes"]:
        (tmp_path / volume["name"]).mkdir()

    def contain(container: dict, *mounts: object) -> Image:
        for mount in container["volumeMounts"]:
            how = "--ro-bind" if mount.get("readOnly") else "--bind"
            mounts += (how, tmp_path / mount["name"], mount["mountPath"])
        env = {variable["name"]: variable["value"] for variable in container.get("env", [])}
        return Image(image.here, [*image.mounts, *mounts], image.env | env)

    (first,), (main,) = pod["initContainers"], pod["containers"]
    contain(first, "--ro-bind", added, f"/{added.name}").run(*first["command"])
    contain(main).run(*main["command"])
    assert re.search(CALL_SITE, contain(main).shell(report))
    contain(main).run(*main["command"])
    assert count_launches(tmp_path / "traces") == [8, 8]


def test_the_slurm_job(image, release):
    script, commands = read_blocks("A Slurm job")
    assert find_commands(commands) == []
    shutil.copy(release.wheel, image.here.folder)
    image.run("pip", "install", release.wheel.name)
    srun = image.here.folder / "srun"
    srun.write_text(textwrap.dedent(SRUN))
    srun.chmod(0o755)
    image.env |= {"PATH": image.env["PATH"] + ":/work", "SLURM_JOB_ID": "7", "SLURM_PROCID": "0"}
    assert "Ranks:   2 on 1 host" in image.shell(script)
    ranks = "select rank, count(*) from processes join launches using (process) group by 1"
    assert Trace(image.here.folder / "traces-7.sqlite").tuples(ranks) == [(0, 8), (1, 8)]


def test_the_ci_job(image, release):
    (workflow,) = read_blocks("A CI job")
    (image.here.folder / "tools").mkdir()
    shutil.copy(release.wheel, image.here.folder / "tools")
    *steps, upload = read_yaml(workflow)["jobs"]["start"]["steps"]
    for step in steps[1:]:
        image.shell(step["run"])
    kept = image.here.folder.glob(upload["with"]["path"])
    assert sorted(path.name for path in kept) == ["run.html", "run.sqlite"]
    image.shell(steps[-1]["run"].replace("30s", "1ms"), status=1)
