"""The wheel, the tarball and pip's own build, from installing them to a report and a page."""

import email
import os
import re
import shutil
import zipfile
from collections.abc import Callable
from pathlib import Path
from subprocess import CompletedProcess

import pytest
import tune_support
from e2e.conftest import StandIn
from install.tools import SANDBOX, make_venv, need_programs, run, unpack

from support import ROOT, Trace

TOOLS = ROOT / ".deps/wheel/x86_64/tools"
GLIBC = "ld-linux-x86-64.so.2 libc.so.6 libdl.so.2 libm.so.6 libpthread.so.0 librt.so.1"
LAUNCHER = ROOT / "tests/e2e/programs/launcher.c"
SHIM = "libexec/accspy/libaccspy.so"
BUNDLED = "libexec/accspy/bundled"
SYSTEM = Path("/usr/lib/x86_64-linux-gnu")


@pytest.fixture
def here(build, tmp_path) -> StandIn:
    (tmp_path / "work").mkdir()
    return StandIn(build, tmp_path / "work", tmp_path)


@pytest.fixture(scope="module")
def from_wheel(release, tmp_path_factory) -> Path:
    """By the README's command."""
    venv = make_venv(tmp_path_factory.mktemp("venv"))
    (venv / "build-wheel").symlink_to(release.wheel.parent)
    (command,) = re.findall(r"^pip .*", (ROOT / "README.md").read_text(), re.M)
    run("sh", "-ec", command, cwd=venv, PATH=f"{venv}/bin:{os.defpath}", PIP_NO_INDEX=1)
    return venv


@pytest.fixture(scope="module")
def from_git(tmp_path_factory) -> Path:
    """Of the last commit. It is not optimised, to save time."""
    need_programs("git")
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    venv = make_venv(tmp_path_factory.mktemp("venv"))
    commit = run("git", "rev-parse", "HEAD", cwd=ROOT).strip()
    quickly = "--config-settings=setup-args=-Doptimization=0"
    run(venv / "bin/pip", "install", quickly, f"git+{ROOT.as_uri()}@{commit}", cwd=venv)
    return venv


@pytest.fixture
def from_tarball(release, tmp_path) -> Path:
    return unpack(release.tarball, tmp_path / "unpacked")


def use(here: StandIn, prefix: Path) -> None:
    here.command, here.shim = prefix / "bin/accspy", prefix / SHIM


def do_the_main_job(
    accspy: Callable[..., CompletedProcess], folder: Path, launcher: object
) -> None:
    accspy("record", "-o", "t.sqlite", "--", launcher, 1, 5)
    trace = Trace(folder / "t.sqlite")
    trace.check()
    assert trace.value("select count(gpu_ns) from launches") == 5
    assert trace.fact("unwinder") == "libunwind"

    (line,) = set(re.findall(r"from launch \(common\.h:(\d+)\)", accspy("report").stdout))
    assert (
        "cuLaunchKernel" in LAUNCHER.with_name("common.h").read_text().splitlines()[int(line) - 1]
    )
    accspy("export", "-o", "t.html", "t.sqlite")
    assert "transpose" in (folder / "t.html").read_text()
    accspy("check", "t.sqlite", "--max-start", "1min")
    accspy("check", "t.sqlite", "--max-cold", "1ns", status=1)
    assert "\nstacks,ok," in accspy("doctor", "--format=csv").stdout


@pytest.fixture(scope="module")
def bare_root(release, tmp_path_factory) -> Path:
    """glibc 2.28 in /lib64, a program and its driver in /app, and nothing else."""
    root = tmp_path_factory.mktemp("root")
    (root / "lib64").mkdir()
    (root / "app").mkdir()
    for name in GLIBC.split():
        shutil.copy(TOOLS / "x86_64-conda-linux-gnu/sysroot/lib64" / name, root / "lib64")

    headers = [f"-isystem{path}" for path in run(ROOT / "scripts/find-cuda-headers").splitlines()]
    gcc = [TOOLS / "bin/x86_64-conda-linux-gnu-gcc", "-g", "-D_GNU_SOURCE", f"-I{ROOT}", *headers]
    driver = [
        ROOT / f"tests/standin/{name}.c" for name in ("driver", "events", "kernels", "memory")
    ]
    library = ["-shared", "-fPIC", "-Wl,-Bsymbolic"]
    for name, arguments in {
        "libcuda.so.1": [*library, *driver],
        "libcupti.so.13": [*library, ROOT / "tests/standin/cupti.c", "-l:libcuda.so.1"],
        "launcher": [LAUNCHER, "-l:libcuda.so.1"],
    }.items():
        run(*gcc, "-o", name, "-L.", *arguments, "-pthread", "-ldl", cwd=root / "app")
    return root


@pytest.mark.parametrize("way", ["tarball", "--user", "--target"])
def test_the_main_job_with_only_glibc_2_28_and_not_as_root(here, release, bare_root, tmp_path, way):
    prefix = tmp_path / "prefix"
    install = ["/usr/bin/python3", "-m", "pip", "install", "--no-index", "--ignore-installed"]
    if way == "tarball":
        prefix = unpack(release.tarball, prefix)
    elif way == "--target":
        run(*install, release.wheel, way, prefix)
    else:
        run(*install, release.wheel, way, PYTHONUSERBASE=prefix, PIP_BREAK_SYSTEM_PACKAGES=1)
    sandbox = [
        *SANDBOX,
        *["--ro-bind", bare_root / "lib64", "/lib64", "--ro-bind", bare_root / "app", "/app"],
        *["--ro-bind", prefix, "/any/where", "--bind", here.folder, "/work", "--chdir", "/work"],
        *["--tmpfs", "/tmp", "--setenv", "LD_LIBRARY_PATH", "/app"],
    ]
    assert "version 2.28." in here.run(*sandbox, "/lib64/libc.so.6").stdout

    def accspy(*arguments: object, status: int = 0) -> CompletedProcess:
        return here.run(*sandbox, "/any/where/bin/accspy", *arguments, status=status)

    do_the_main_job(accspy, here.folder, "/app/launcher")
    preload = ["--setenv", "LD_PRELOAD", accspy("--shim").stdout.strip()]
    here.run(*sandbox, *preload, "--setenv", "ACCSPY_OUTPUT", "alone", "/app/launcher", 1, 7)
    assert Trace(here.folder / "alone").value("select count(gpu_ns) from launches") == 7


@pytest.fixture(params=["from_wheel", "from_git"])
def venv(request) -> Path:
    return request.getfixturevalue(request.param)


def test_the_main_job_after_pip_install(here, venv):
    use(here, venv)
    assert here.command.read_bytes().startswith(b"\x7fELF")
    assert here.accspy("--shim").stdout == f"{here.shim}\n"
    do_the_main_job(here.accspy, here.folder, here.programs / "launcher")
    assert "pyarrow" in here.run(venv / "bin/accspy-parquet", "--help").stdout


def test_tune_and_run_after_pip_install(here, venv):
    use(here, venv)
    tune_support.prepare(here)
    plan = tune_support.tune(here, "work()", "--no-measure", STANDIN_INIT_MS=60)
    assert "early" in tune_support.kept(plan)
    assert tune_support.run(here, "wait_until(has_context); work()").stderr == ""


def test_the_extra_brings_what_the_parquet_exporter_needs(here, release, from_wheel):
    use(here, from_wheel)
    export = [from_wheel / "bin/accspy-parquet", "-o", "fleet", "t"]
    here.accspy("record", "-o", "t", "--", here.programs / "launcher", 1, 5)
    assert "pip install pyarrow" in here.run(*export, status=2).stderr
    run(from_wheel / "bin/pip", "install", "--no-compile", f"{release.wheel}[parquet]")
    here.run(*export)
    count = "import pyarrow.parquet as p; print(p.read_table('fleet/launches').num_rows)"
    assert here.run(from_wheel / "bin/python", "-c", count).stdout == "5\n"


def test_the_tarball_has_the_wheels_files(release, from_tarball):
    """A library that Meson installs in libdir would be in the wheel alone, and not be found."""
    assert release.wheel.name.endswith("-py3-none-manylinux_2_28_x86_64.whl")
    places = {"data/": "", "scripts/": "bin/", "purelib/accspy_parquet.py": "bin/accspy-parquet"}
    with zipfile.ZipFile(release.wheel) as wheel:
        in_wheel = {}
        for name in (name for name in wheel.namelist() if ".dist-info/" not in name):
            top, _, rest = name.partition("/")
            assert top.endswith(".data"), f"{name} needs install_dir: shim_dir"
            (place,) = (place for place in places if rest.startswith(place))
            in_wheel[places[place] + rest.removeprefix(place)] = wheel.read(name)
    files = [path for path in from_tarball.rglob("*") if path.is_file()]
    assert {str(path.relative_to(from_tarball)): path.read_bytes() for path in files} == in_wheel


def test_nothing_searches_a_folder_of_the_builders(from_tarball):
    binaries = [from_tarball / "bin/accspy", *from_tarball.glob("libexec/**/lib*")]
    paths = re.findall(r"Library r\w*path: \[(.*)\]", run("readelf", "-d", *binaries))
    assert set(paths) <= {f"$ORIGIN/../{BUNDLED}", "$ORIGIN/", "$ORIGIN/."}
    assert "PATH)" not in run("readelf", "-d", from_tarball / SHIM)


def test_each_bundled_library_has_its_notice_and_licence(from_tarball):
    docs = from_tarball / "share/doc/accspy"
    rows = re.findall(r"^(lib\S+\.so.*?)  +(\S+(?: \S+)?)  ", (docs / "NOTICE").read_text(), re.M)
    listed = {name for names, _ in rows for name in re.findall(r"lib[^\s,]+", names)}
    assert listed == {path.name for path in (from_tarball / BUNDLED).iterdir()}
    licensed = {path.parent.name for path in docs.glob("licences/*/*") if path.stat().st_size > 500}
    assert len(licensed) == len(rows) - 1  # SQLite has none
    assert all(name in (docs / "licences/VERSIONS").read_text() for name in licensed)


def test_the_wheels_metadata_has_the_bundled_libraries_licences(release):
    with zipfile.ZipFile(release.wheel) as wheel:
        (info,) = (path for path in zipfile.Path(wheel).iterdir() if "dist-info" in path.name)
        metadata = email.message_from_bytes((info / "METADATA").read_bytes())
        files = {name: info / "licenses" / name for name in metadata.get_all("License-File")}
        assert files["LICENSE"].read_bytes() == (ROOT / "LICENSE").read_bytes()
        assert files["NOTICE"].read_bytes() == (ROOT / "packaging/NOTICE").read_bytes()
    terms = set(metadata["License-Expression"].split(" AND "))
    assert terms >= {"MIT", "LGPL-2.0-or-later", "LGPL-3.0-or-later", "BSD-3-Clause"}


def test_the_lgpl_libraries_can_be_replaced(here, from_tarball):
    use(here, from_tarball)
    bundled = from_tarball / BUNDLED
    for name in ("libdw.so.1", "libelf.so.1"):
        shutil.copy(SYSTEM / name, bundled)
    whole = ["-Wl,--whole-archive", SYSTEM / "libiberty.a", "-Wl,--no-whole-archive"]
    run("gcc", "-shared", "-o", bundled / "libiberty.so", "-Wl,-Bsymbolic", *whole)
    loaded = here.run("ldd", here.command).stdout
    assert all(f"{BUNDLED}/{name}" in loaded for name in ("libdw", "libelf", "libiberty"))
    do_the_main_job(here.accspy, here.folder, here.programs / "launcher")


@pytest.mark.parametrize("folder", ["plain", "with a space"])
def test_the_program_gets_its_own_libraries(here, release, tmp_path, folder):
    """With a space, `record` puts the shim's folder on the program's library path."""
    prefix = unpack(release.tarball, tmp_path / folder)
    use(here, prefix)
    names = {path.name for path in (prefix / BUNDLED).glob("*.so.*")} | {"libunwind.so.8"}
    script = f"""
        for _ in passes(): pass
        for name in {names}: ctypes.CDLL(name)
        assert not hasattr(ctypes.CDLL(None), "unw_backtrace")
        print(open("/proc/self/maps").read())
    """
    maps = here.accspy("record", "-o", "t", "--", *here.python(script)).stdout
    ours = set(re.findall(rf"{re.escape(str(prefix))}/(.*)", maps))
    assert ours == {SHIM, f"{BUNDLED}/libaccspy-unwind.so"}
    assert f"{SYSTEM}/libunwind.so.8" in maps
    assert Trace(here.folder / "t").fact("unwinder") == "libunwind"


def test_the_programs_libraries_take_the_place_of_none_of_ours(here, from_tarball, tmp_path):
    """Its libunwind is in the global scope, as tcmalloc's is, and is of no use to ours."""
    use(here, from_tarball)
    for library in (from_tarball / BUNDLED).iterdir():
        (tmp_path / library.name).write_text("not a library")
    functions = re.findall(r" T (\w+)", run("nm", "-D", SYSTEM / "libunwind.so.8"))
    assert "_ULx86_64_init_local" in functions
    traps = [f"void {name}(void) {{ __builtin_trap(); }}\n" for name in functions]
    (tmp_path / "traps.c").write_text("".join(traps))
    run("gcc", "-shared", "-fPIC", "-o", "libunwind.so.8", "traps.c", cwd=tmp_path)
    trace = here.trace(
        *[here.programs / "launcher", 1, 5],
        ACCSPY_STACKS="all",
        LD_PRELOAD=f"libunwind.so.8:{here.shim}",
        LD_LIBRARY_PATH=f"{tmp_path}:{here.libraries}",
    )
    assert trace.fact("unwinder") == "libunwind"
    assert trace.column("select function from sites join kernels using (stack)") == ["launch"]


def test_a_link_to_the_shim_finds_the_rest(here, from_tarball, tmp_path):
    here.shim = tmp_path / "libaccspy.so"
    here.shim.symlink_to(from_tarball / SHIM)
    assert here.trace(here.programs / "launcher", 1, 5).fact("unwinder") == "libunwind"


def test_the_bundled_sqlite_gives_the_same_answers_as_the_systems(here, from_tarball):
    run("tar", "-xf", ROOT / "tests/recorded.tar.xz", "-C", here.folder)
    names = sorted(path.name for path in here.folder.glob("*.sqlite"))
    answers = []
    for command in (here.build / "accspy", from_tarball / "bin/accspy"):
        here.command = command
        for name in names:
            here.accspy("analyse", name)
        asked = [("report", "--all", name) for name in names]
        asked += [("report", "--all", *names), ("compare", "--all", *names[:2])]
        answers.append([here.accspy(*question).stdout for question in asked])
    assert answers[0] == answers[1]
    assert len(names) > 2
