"""A cross build of the shim and the collector, run under qemu-user against the stand-in driver.

The processor that qemu plays signs return addresses and checks landing pads.
"""

import shlex
import shutil
import signal
import textwrap

import pytest
from e2e import test_guest, test_python_frames, test_ranges, test_routes, test_stacks
from e2e.conftest import StandIn
from install.tools import jobs, need, need_programs, run

from support import MS, ROOT

SYSROOT = ROOT / ".deps/aarch64"
PYTHON = SYSROOT / "usr/bin/python3"
QEMU = ["qemu-aarch64", "-cpu", "max,pauth-impdef=on", "-L", str(SYSROOT)]
PROGRAMS = {
    "e2e/programs": [
        *["guest", "launcher", "launcher_per_thread", "annotated", "libplugin.so"],
        *["libneighbour.so", "libunwinding.so", "libslow_plugin.so", "libmarking_plugin.so"],
    ],
    "install/programs": [
        *["opener_plain", "opener_runpath", "opener_rpath"],
        *["libemulated_clone.so", "libguarded_stubs.so"],
    ],
    "standin": ["libcupti.so.13", "libcublas.so.13", "libnvidia-ptxjitcompiler.so.1"],
}


class Emulated(StandIn):
    def __init__(self, build, folder, logs):
        super().__init__(build, folder, logs)
        self.shim = build / "emulated/libaccspy.so"
        self.own_programs = build / "tests/install/programs"

    def python(self, script):
        return PYTHON, "-S", "-c", "from cuda import *\n" + textwrap.dedent(script)

    def run(self, *command, **settings):
        """What is preloaded is for the program, and not for qemu."""
        limit, command = (command[:2], command[2:]) if command[0] == "timeout" else ((), command)
        preload = [settings.pop("LD_PRELOAD", ""), self.own_programs / "libemulated_clone.so"]
        variable = "LD_PRELOAD=" + ":".join(map(str, preload))
        return super().run(*limit, *QEMU, "-E", variable, *command, **settings)


@pytest.fixture(scope="session")
def cross_build(tmp_path_factory):
    need(PYTHON.exists(), "the cross tools: scripts/set-up-aarch64 --tools")
    need_programs("qemu-aarch64", "aarch64-linux-gnu-ar")
    folder = tmp_path_factory.mktemp("aarch64")
    # Warnings for this processor fail the test. The test programs are optimised regardless.
    run(
        ROOT / "scripts/set-up-aarch64",
        folder,
        "-Dtests=enabled",
        "-Dwerror=true",
        "-Doptimization=1",
        "-Ddebug=false",
    )
    targets = [f"tests/{place}/{name}" for place, names in PROGRAMS.items() for name in names]
    run("ninja", f"-j{jobs()}", "libaccspy.so", "packaging/accspy.1", *targets, cwd=folder)

    # The kernel can't start an aarch64 collector by itself.
    (folder / "emulated").mkdir()
    shutil.copy(folder / "libaccspy.so", folder / "emulated")
    collector = folder / "emulated/accspy"
    collector.write_text(f'#!/bin/sh\nexec {shlex.join([*QEMU, str(folder / "accspy")])} "$@"\n')
    collector.chmod(0o755)
    return folder


@pytest.fixture
def here(cross_build, tmp_path):
    (tmp_path / "work").mkdir()
    return Emulated(cross_build, tmp_path / "work", tmp_path)


# The tests of the native build, as they are.
test_direct_linking = test_routes.test_direct_linking
test_streams = test_routes.test_the_default_stream_is_shared_or_each_threads_own
test_private_driver = test_routes.test_a_plugin_with_a_private_driver_launches_from_its_constructor
test_get_proc_address = test_routes.test_get_proc_address
test_future_variant = test_routes.test_a_variant_from_the_future_is_left_alone_and_reported
test_probing = test_routes.test_probing_with_null_gets_the_drivers_answers
test_rtld_next = test_guest.test_dlsym_answers_for_its_true_caller
test_absent_functions = test_guest.test_functions_that_the_process_lacks_stay_absent
test_another_interposer = test_guest.test_another_interposer_before_or_after_us
test_runpath = test_guest.test_runpath_unwinding_and_the_programs_own_sqlite
test_errno = test_guest.test_errno_and_error_codes
test_warm_call = test_guest.test_a_warm_call_takes_no_lock_and_allocates_nothing
test_loaders_lock = test_guest.test_the_first_call_races_a_constructor_that_holds_the_loaders_lock
test_nvtx = test_ranges.test_every_kind_of_range_is_recorded_and_the_program_cannot_tell
test_nvtx_in_dlopen = test_ranges.test_a_constructor_may_wait_for_a_thread_that_uses_nvtx


def test_frames_whose_return_addresses_are_signed(here, tmp_path):
    test_stacks.test_a_cold_launch_has_functions_files_and_lines(here, tmp_path, "libgcc")


def test_frames_of_a_script(here):
    test_python_frames.test_frames_are_those_of_pythons_own_traceback(here, {"": PYTHON}, "")


@pytest.mark.parametrize(
    ("search", "name", "is_found", "is_followed"),
    [
        ("plain", "libcublas.so.13", True, True),
        ("plain", "libneighbour.so", False, True),
        ("rpath", "libneighbour.so", True, True),
        ("runpath", "libneighbour.so", True, False),
        ("runpath", "{libraries}/libcublas.so.13", True, True),
        ("plain", "$ORIGIN/../../standin/libcublas.so.13", True, False),
    ],
)
def test_a_load_is_followed_only_if_its_caller_makes_no_difference(
    here, search, name, is_found, is_followed
):
    name = name.format(libraries=here.libraries)
    command = here.own_programs / f"opener_{search}", name
    bare = here.run(*command).stdout
    assert bare.startswith("none") != is_found
    trace = here.trace(*command)
    assert here.last.stdout == bare
    assert trace.column("select name from t_host_call") == [name] * is_followed


def test_a_followed_load_is_a_cost(here):
    """By the dlsym that follows: under qemu-user the collector can't read the program's memory."""
    library = here.libraries / "libcublas.so.13"
    script = f"for n in passes(): n == 1 and ctypes.CDLL('{library}').cublasCreate_v2"
    assert here.script(script, STANDIN_CONSTRUCTOR_MS=200).causes()["library_load"] >= 199 * MS


def test_the_stubs_keep_the_rules_of_a_guarded_library(here):
    opened = f"stubs = ctypes.CDLL('{here.own_programs / 'libguarded_stubs.so'}')\n"
    answered_and_forwarded = "print(stubs.dlsym(7, 2), stubs.dlopen(7, 2))"
    assert here.run(*here.python(opened + answered_and_forwarded)).stdout == "9 5\n"
    no_core = "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
    stray = "stubs.jump_past_the_landing_pad()"
    here.run(*here.python(no_core + opened + stray), status=-signal.SIGILL)


def test_the_man_page_is_made_through_the_emulator(cross_build):
    assert ".SS accspy record" in (cross_build / "packaging/accspy.1").read_text()
