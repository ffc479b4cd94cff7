"""A plan's folder: moving it, damaging it, and what `accspy run` does with it."""

import json
import os
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from pythons import choose
from tune_support import PLANNED, kept, prepare, run, tune

from support import ROOT

SECRET = "hunter2-9f8e7d"
NOBODY = 65534
DAEMON = 1  # a user with a group of their own

# Like Triton, it keeps an index with the whole paths of its files.
FILLS_CACHES = """
    import json, settings
    for variable in ("CUDA_CACHE_PATH", "JAX_COMPILATION_CACHE_DIR", "TRITON_CACHE_DIR"):
        if variable in os.environ:
            compiled(variable)
    folder = os.environ["TRITON_CACHE_DIR"]
    with open(f"{folder}/__grp__kernel.json", "w") as index:
        json.dump({"child_paths": {"code": f"{folder}/code"}}, index)
    os.environ["CUDA_VISIBLE_DEVICES"] = os.environ["API_KEY"]
    work(code=PTX)
"""


@pytest.fixture
def source(here):
    """A module that takes a while to compile."""
    prepare(here)
    lines = "".join(f"def f{n}(a): return [a + x for x in range({n})]\n" for n in range(2500))
    (here.folder / "settings.py").write_text(f"VALUE = 1\n{lines}")
    here.env["PYTHONPATH"] += f":{here.folder}"
    return here.folder / "settings.py"


@pytest.fixture
def plan(here, source):
    command = *PLANNED, "--token", SECRET
    settings = {"API_KEY": SECRET, "STANDIN_INIT_MS": 40, "skip": "read-ahead"}
    made = tune(here, FILLS_CACHES, "--no-measure", command=command, **settings)
    assert list(kept(made)) == ["bytecode", "cuda", "triton", "xla", "early"]
    return here.folder / "plan"


def variables(here, *arguments, **settings):
    """Those that the plan adds or changes."""
    before = here.run("env", "-0", **settings).stdout.split("\0")
    after = here.accspy("run", *arguments, "--", "env", "-0", **settings).stdout.split("\0")
    return dict(entry.split("=", 1) for entry in after if entry not in before)


def test_it_holds_no_secret_is_private_and_overrides_nothing(here, plan):
    for path in plan.rglob("*"):
        assert path.is_dir() or SECRET.encode() not in path.read_bytes(), path
    assert "--token ***" in (plan / "plan.json").read_text()
    assert plan.stat().st_mode & 0o777 == 0o700

    own = {"JAX_COMPILATION_CACHE_DIR": "a", "TORCHINDUCTOR_CACHE_DIR": "b", "CUDA_CACHE_PATH": ""}
    assert variables(here, "plan", "--skip=bytecode", **own) == {
        "CUDA_CACHE_PATH": f"{plan}/caches/cuda",
        "LD_PRELOAD": str(here.build / "libaccspy-early.so"),
        "ACCSPY_EARLY": f"{plan}/early.txt",
    }


def test_a_moved_plan_works_where_it_is(here, plan):
    moved = here.folder / 'a "b" $c'
    shutil.copytree(plan, moved)
    shutil.rmtree(plan)
    assert variables(here, moved)["TRITON_CACHE_DIR"] == f"{moved}/caches/triton"
    index = json.loads((moved / "caches/triton/__grp__kernel.json").read_text())
    assert index == {"child_paths": {"code": f"{moved}/caches/triton/code"}}

    lines = here.accspy("run", "--env", moved).stdout
    script = lines.replace("ENV ", "export ") + "env -0"  # both quote alike
    exported = dict(e.partition("=")[::2] for e in here.run("sh", "-c", script).stdout.split("\0"))
    applied = variables(here, "--skip=early", moved)
    assert len(lines.splitlines()) == len(applied) == 6 and applied.items() <= exported.items()
    assert applied["JAX_PERSISTENT_CACHE_ENABLE_XLA_CACHES"] == "none"

    moved.rename(here.folder / "a\nRUN b")
    done = here.accspy("run", "--env", "a\nRUN b", status=2)
    assert "not plain text" in done.stderr and done.stdout == ""


@pytest.mark.parametrize("version", ["3.10", "3.13"])  # which hash in different ways
def test_bytecode_goes_by_the_sources_content_and_not_its_time(here, source, interpreters, version):
    python = choose(interpreters, version)
    tune(
        here,
        "import settings; work()",
        "--no-measure",
        command=(python, *PLANNED[1:]),
        skip="early,read-ahead",
    )
    plan = here.folder / "plan"
    command = python, "-S", "-v", "-c", "import settings; print(settings.VALUE)"
    tuned = source.stat()
    os.utime(source, (1, 1))
    assert f"code object from '{plan}/caches/bytecode{here.folder}/settings" in (
        run(here, "", command=command).stderr
    )
    source.write_text(source.read_text().replace("VALUE = 1", "VALUE = 2"))
    os.utime(source, ns=(tuned.st_atime_ns, tuned.st_mtime_ns))
    assert run(here, "", command=command).stdout == "2\n"


def test_run_becomes_the_command_and_records_nothing(here, plan):
    script = "echo $$; kill -TERM $$"
    with subprocess.Popen(
        [here.command, "run", plan, "sh", "-c", script], env=here.env, stdout=subprocess.PIPE
    ) as process:
        assert int(process.stdout.read()) == process.pid
    assert process.returncode == -signal.SIGTERM
    assert run(here, "work(); raise SystemExit(7)", status=7).stderr == ""
    assert here.files() == ["plan", "settings.py"] and not here.find_collectors()
    assert "cannot run absent" in here.accspy("run", plan, "--", "absent", status=127).stderr
    assert "needs a command" in here.accspy("run", plan, status=2).stderr
    assert "needs the folder of a plan" in here.accspy("run", "--", "true", status=2).stderr


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_a_damaged_plan_gets_a_clear_error_and_nothing_is_run(here, plan):
    copy = here.folder / "copy"
    file = copy / "plan.json"
    for damage, message in [
        (file.unlink, "cannot read the plan copy/plan.json: No such file"),
        (lambda: os.truncate(file, 200), "is damaged: plan.json is not JSON"),
        (lambda: file.write_text("[]"), "has no format number"),
        (lambda: file.write_text("null"), "has no format number"),
        (lambda: edit(file, '"accspy_plan": 1', '"accspy_plan": 2'), "has format 2"),
        (lambda: edit(file, '"fixes"', '"mixes"'), "has no list of fixes"),
        (lambda: edit(file, '"kind": "cache"', '"kind": 7'), "'bytecode', is none that accspy"),
        (lambda: edit(file, '"CUDA_CACHE_PATH"', '"PATH"'), "by that name, kind and variable"),
        (lambda: edit(file, '"caches/cuda"', '"../cuda"'), "must have the path caches/cuda"),
        (lambda: edit(file, '_SECS": "0"', '_SECS=": "0"'), "a setting that is no variable"),
        (lambda: edit(copy / "early.txt", "await", "#wait"), "early.txt is not as it was written"),
        ((copy / "early.txt").unlink, "early.txt can't be read"),
        (lambda: shutil.rmtree(copy / "caches/xla"), "caches/xla can't be read"),
    ]:
        shutil.copytree(plan, copy, ignore=shutil.ignore_patterns("*.pyc"))
        damage()
        done = here.accspy("run", "copy", "--", "echo", "ran", status=2)
        assert message in done.stderr and done.stdout == ""
        shutil.rmtree(copy)


def test_a_plan_that_another_user_could_change_is_refused(here, plan):
    def refusal():
        done = here.accspy("run", "plan", "--", "echo", "ran", status=2)
        assert "another user could change this one" in done.stderr and done.stdout == ""
        return done.stderr

    plan.chmod(0o755)
    for path in (plan, plan / "plan.json", next(plan.rglob("*.pyc")), here.folder):
        mode = path.stat().st_mode
        path.chmod(mode | 0o002)
        assert f"others may write to {path}." in refusal()
        path.chmod(mode)
    (plan / "caches/cuda/link").symlink_to(here.folder)
    assert "a link that leads out" in refusal()
    (plan / "caches/cuda/link").unlink()
    here.folder.chmod(0o1777)
    here.accspy("run", "plan", "true")
    here.folder.chmod(0o777)
    done = here.accspy("tune", "-o", "new", "--", "true", status=2)
    assert "others may write to" in done.stderr and "run 1" not in done.stderr
    here.folder.chmod(0o755)
    if os.geteuid() == 0:
        os.chown(plan / "caches/cuda/code", NOBODY, -1)
        assert f"code belongs to user {NOBODY}" in refusal()


def test_a_cache_that_must_be_written_is_copied_out_of_a_read_only_plan(here, plan):
    """As for an image's user, who runs root's files."""
    with tempfile.TemporaryDirectory() as name:
        image = Path(name).resolve()
        shutil.copytree(plan, image / "plan")
        shutil.copy(here.command, image)
        (image / "tmp").mkdir()
        here.run("chmod", "-R", "a+rX,a-w", image)
        (image / "tmp").chmod(0o1777)
        user = {"user": NOBODY, "group": NOBODY} if os.geteuid() == 0 else {}
        script = 'echo "$CUDA_CACHE_PATH"; cd "$TRITON_CACHE_DIR"; pwd; cat __grp__*; echo >>new'

        def run_in_image(script):
            return subprocess.run(
                [image / "accspy", "run", "--skip=early", image / "plan", "sh", "-ec", script],
                env={"TMPDIR": str(image / "tmp"), "PATH": os.defpath},
                cwd=image,
                capture_output=True,
                text=True,
                **user,
            )

        for _ in range(2):
            done = run_in_image(script)
            assert (done.returncode, done.stderr) == (0, "")
        cuda, triton, index = done.stdout.splitlines()
        assert cuda == f"{image}/plan/caches/cuda" and triton.startswith(f"{image}/tmp/")
        assert json.loads(index) == {"child_paths": {"code": f"{triton}/code"}}
        assert Path(triton, "new").read_text() == "\n\n"

        (image / "tmp").chmod(0o777)  # where anyone could put another copy in its place
        done = run_in_image('echo "$TRITON_CACHE_DIR"')
        assert done.stdout == "\n" and "the fix triton is skipped" in done.stderr


def test_a_plan_of_format_1_is_still_applied(here):
    prepare(here)
    plan = here.folder / "plan"
    shutil.copytree(ROOT / "tests/plans/1", plan)
    here.run("chmod", "-R", "go-w", plan)
    assert variables(here, "plan", "--skip=early") == {
        "CUDA_CACHE_PATH": f"{plan}/caches/cuda",
        "TORCH_CUDNN_SDPA_DEPRIORITIZED": "1",
    }
    steps = """
        assert not has_worker()
        os.environ["CUDA_VISIBLE_DEVICES"] = "1"
        wait_until(has_context)
    """
    (here.folder / "python").symlink_to(sys.executable)
    run(here, steps, command=("./python", *PLANNED[1:]))


def test_the_machines_folders_are_trusted_in_a_rootless_container(here, own_namespaces):
    if os.geteuid() != 0:
        pytest.skip("only root can give a folder away")
    plan = here.folder / "machine/plan"
    shutil.copytree(ROOT / "tests/plans/1", plan)
    here.run("chmod", "-R", "go-w", plan.parent)
    os.chown(plan.parent, NOBODY - 1, -1)
    assert "machine belongs to user" in here.accspy("run", plan, "true", status=2).stderr
    here.run(*own_namespaces, here.command, "run", plan, "true")
    os.chown(plan / "early.txt", NOBODY - 1, -1)
    here.run(*own_namespaces, here.command, "run", plan, "true", status=2)


@pytest.fixture
def bare_plan(here):
    """Has only Triton's cache, with an index."""
    prepare(here)
    plan = here.folder / "plan"
    (plan / "caches/triton").mkdir(parents=True)
    fix = {"name": "triton", "kind": "cache", "variable": "TRITON_CACHE_DIR", "settings": {}}
    fixes = [{**fix, "path": "caches/triton"}]
    (plan / "plan.json").write_text(json.dumps({"accspy_plan": 1, "fixes": fixes}))
    (plan / "caches/triton/__grp__k.json").write_text('{"child_paths": {"code": "/old/code"}}')
    here.run("chmod", "-R", "go-w", plan)
    return plan


@pytest.mark.parametrize("name", [b"caf\xe9", "é \\ \n 😀".encode()])
def test_python_reads_a_mended_index_whatever_the_plan_is_called(here, bare_plan, name):
    moved = bare_plan.rename(here.folder / os.fsdecode(name))
    here.accspy("run", moved, "true")
    index = json.loads((moved / "caches/triton/__grp__k.json").read_text("utf-8"))
    assert index == {"child_paths": {"code": f"{moved}/caches/triton/code"}}


def test_a_user_who_may_write_by_an_access_list_is_another_user(here, bare_plan):
    """The group's bits are then the list's mask, which a user's own group would excuse."""
    entries = (1, 7, -1), (2, 7, NOBODY - 1), (4, 5, -1), (16, 7, -1), (32, 5, -1)
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *each) for each in entries)
    user = {"user": DAEMON, "group": DAEMON} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as name:
        image = Path(name).resolve()
        image.chmod(0o755)
        shutil.copytree(bare_plan, image / "plan")
        shutil.copy(here.command, image)
        if user:
            here.run("chown", "-R", f"{DAEMON}:{DAEMON}", image)
        try:
            os.setxattr(image / "plan", "system.posix_acl_access", access)
        except OSError:
            pytest.skip("this file system has no access lists")
        command = image / "accspy", "run", image / "plan", "true"
        done = subprocess.run(command, env={"PATH": os.defpath}, capture_output=True, **user)
    assert done.returncode == 2 and b"others may write to" in done.stderr
