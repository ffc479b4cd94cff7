"""From a clone, and from a package built from the release archive, to a report."""

import gzip
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from install.tools import jobs, need, need_programs, run

from support import ROOT, Trace

POCL = Path("/etc/OpenCL/vendors/pocl.icd")
PREFIX = "/opt/gpu tools"
LIBDIR = "lib/some-linux-gnu"


@pytest.fixture(scope="session")
def cuda_headers():
    return run(ROOT / "scripts/find-cuda-headers").splitlines()[0]


@pytest.fixture(scope="session")
def clone(tmp_path_factory, cuda_headers):
    """Of a repository that holds this tree as it stands, committed or not."""
    need_programs("git", "meson", "ninja")
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    origin, folder = tmp_path_factory.mktemp("origin"), tmp_path_factory.mktemp("clone") / "accspy"
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in names.split("\0"):
        if (ROOT / name).is_file():
            (origin / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, origin / name)
    plain = {"GIT_CONFIG_GLOBAL": os.devnull, "cwd": origin}
    run("git", "init", **plain)
    run("git", "add", ".", **plain)
    run("git", "-c", "user.name=Test", "-c", "user.email=", "commit", "-m", "Copy", **plain)
    run("git", "clone", origin.as_uri(), folder)
    options = [f"--prefix={PREFIX}", f"--libdir={LIBDIR}", f"-Ddriver_headers={cuda_headers}"]
    run("meson", "setup", "build", "--buildtype=plain", "-Dtests=disabled", *options, cwd=folder)
    return folder


@pytest.fixture(scope="session")
def from_clone(clone, tmp_path_factory):
    stage = tmp_path_factory.mktemp("staged")
    run("meson", "compile", "-C", "build", f"-j{jobs()}", cwd=clone)
    run("meson", "install", "-C", "build", cwd=clone, DESTDIR=stage)
    for built in ("accspy", "libaccspy.so"):  # so that nothing can lean on them
        (clone / "build" / built).unlink()
    return stage / PREFIX[1:]


@pytest.fixture(scope="session")
def package(clone, cuda_headers, tmp_path_factory):
    need_programs("dh", "dpkg-buildpackage")
    run("meson", "dist", "-C", "build", "--no-tests", "--formats=gztar", cwd=clone)
    (archive,) = clone.glob("build/meson-dist/*.tar.gz")
    folder = tmp_path_factory.mktemp("package")
    run("tar", "-xf", archive, cwd=folder)
    script = folder / archive.name.removesuffix(".tar.gz") / "scripts/package"
    options = f"noopt parallel={jobs()}"
    return Path(run(script, folder, CUDA_HEADERS=cuda_headers, DEB_BUILD_OPTIONS=options).strip())


@pytest.fixture(scope="session")
def from_package(package):
    run("dpkg", "-x", package, package.parent / "unpacked")
    return package.parent / "unpacked/usr"


@pytest.fixture(params=["from_clone", "from_package"])
def prefix(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def moved(prefix, tmp_path):
    yield prefix.rename(tmp_path / "elsewhere")
    (tmp_path / "elsewhere").rename(prefix)


def use(here, prefix):
    here.command = prefix / "bin/accspy"
    (here.shim,) = prefix.glob("lib/*/libaccspy.so")
    here.env["LD_LIBRARY_PATH"] = str(here.build / "tests/standin")
    return here.build / "tests/e2e/programs/launcher"


def check_report(here, kernel):
    report = here.accspy("report").stdout
    assert "Paid once" in report
    assert re.search(rf"^  {kernel}", report, re.M)


def test_it_records_and_reports_where_it_was_installed(here, prefix):
    launcher = use(here, prefix)
    here.accspy("record", "-o", "t.sqlite", "--", launcher, 1, 5)
    assert Trace(here.folder / "t.sqlite").value("select count(gpu_ns) from launches") == 5
    check_report(here, "transpose")


def test_a_bare_preload_finds_its_collector_after_a_move(here, moved):
    trace = here.trace(use(here, moved), 1, 5)
    assert trace.value("select count(gpu_ns) from launches") == 5
    check_report(here, "transpose")
    assert f"shim,ok,{here.shim}," in here.accspy("doctor", "--format", "csv").stdout


def test_opencl_through_a_link_to_the_moved_command(here, moved, tmp_path_factory):
    program = here.build / "tests/opencl/transpose_cl"
    need(program.exists() and POCL.exists(), "ocl-icd-opencl-dev and pocl-opencl-icd")
    use(here, moved)
    (moved.parent / "accspy").symlink_to(here.command)
    here.command = moved.parent / "accspy"
    cache = tmp_path_factory.getbasetemp() / "installed-pocl"
    here.accspy(
        "record", "-o", "t.sqlite", "--", program, OCL_ICD_VENDORS=POCL, POCL_CACHE_DIR=cache
    )
    assert Trace(here.folder / "t.sqlite").value("select count(gpu_ns) from launches") > 1
    check_report(here, "transpose")


@pytest.fixture(scope="session")
def contain():
    command = ["unshare", "--map-root-user", "--mount", "--pid", "--fork", "--mount-proc"]
    if not shutil.which("unshare") or subprocess.run([*command, "true"]).returncode != 0:
        pytest.skip("this system allows no user namespaces")
    return command


@pytest.mark.parametrize("way", ["preload", "record"])
def test_as_pid_1_from_a_read_only_mount(here, from_clone, contain, tmp_path, way):
    """When that process ends, the kernel kills all the others, the collector among them."""
    launcher, mount = use(here, from_clone), tmp_path / "mount"
    mount.mkdir()
    start = {
        "preload": ["env", f"LD_PRELOAD={mount}/{LIBDIR}/libaccspy.so"],
        "record": [mount / "bin/accspy", "record", "--"],
    }[way]
    script = 'mount --bind -o ro "$1" "$2" && [ $$ = 1 ] && shift 2 && exec "$@"'
    command = [*contain, "sh", "-c", script, "sh", from_clone, mount, *start, launcher, 1, 5]
    here.run(*command, ACCSPY_OUTPUT="t.sqlite")
    assert here.files() == ["t.sqlite"]
    counts = "select complete, count(gpu_ns) from processes join launches using (process)"
    assert Trace(here.folder / "t.sqlite").tuples(counts) == [(1, 5)]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_container_that_is_stopped_or_killed(here, from_clone, contain, tmp_path, ending):
    need_programs("pgrep")
    steady = use(here, from_clone).with_name("steady")
    command = [*contain, here.command, "record", "-o", "t.sqlite", "--", steady]
    with subprocess.Popen(
        [*command, tmp_path / "counts", "1", "5", "0", "wait"],
        cwd=here.folder,
        env=here.env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as container:
        assert container.stdout.readline() == b"ready\n"
        os.kill(int(run("pgrep", "--parent", str(container.pid))), ending)
        container.wait(timeout=120)
    (left,) = here.folder.iterdir()
    if ending == signal.SIGKILL:
        here.accspy("recover", left)
    counted = here.accspy("query", "--format=csv", left, "select count(*) as n from launches")
    assert counted.stdout.split() == ["n", "5"]


def test_what_meson_installs(from_clone):
    found = {str(path.relative_to(from_clone)) for path in from_clone.rglob("*") if path.is_file()}
    scripts = {f"bin/{path.stem}" for path in ROOT.glob("scripts/accspy-*.py")}
    pages = {f"share/man/man1/{Path(script).name}.1" for script in scripts}
    assert found == scripts | pages | {
        "bin/accspy",
        f"{LIBDIR}/libaccspy-early.so",
        f"{LIBDIR}/libaccspy.so",
        "share/bash-completion/completions/accspy",
        "share/doc/accspy/LICENSE",
        "share/man/man1/accspy.1",
    }
    assert all(os.access(from_clone / script, os.X_OK) for script in scripts)


def test_the_package_has_the_commands_version_and_says_what_is_in_it(package, from_package):
    version = run("dpkg-deb", "--field", package, "Version")
    assert run(from_package / "bin/accspy", "--version") == f"accspy {version}"
    assert "libiberty" in run("dpkg-deb", "--field", package, "Built-Using")
    page = gzip.decompress((from_package / "share/man/man1/accspy.1.gz").read_bytes())
    assert f'"accspy {version.strip()}"' in page.decode()
    terms = (ROOT / "LICENSE").read_text().split("authors", 1)[1].split()
    stated = (from_package / "share/doc/accspy/copyright").read_text().split()
    assert [word for word in stated if word != "."][-len(terms) :] == terms


def test_lintian_has_no_complaint(package):
    need_programs("lintian")
    assert run("lintian", "--fail-on=error,warning", "--allow-root", package) == ""
