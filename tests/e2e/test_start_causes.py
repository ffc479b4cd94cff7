"""The parts of a start have names that a user can act on."""

import compileall
import os
import shutil
import sys

import pytest
from pythons import choose, each_version
from start_support import checked, line_of, milestones, record, record_script, spent_ms, write

from support import MS

SLOW = """
import time
end = time.monotonic() + {}
while time.monotonic() < end: pass
"""
# Its compiling takes long, and its running next to nothing.
LONG = "".join(f"def f{i}(a, b): return [a * b + {i} for _ in range(a)]\n" for i in range(12000))


@pytest.fixture
def packages(here):
    folder = here.folder / "lib/site-packages"
    here.env["PYTHONPATH"] += f":{folder}"
    return lambda name, source: write(here, folder / name, source, prelude="")


@each_version
def test_an_import_has_its_own_time_and_the_line_that_asked_for_it(
    here, packages, interpreters, version
):
    packages("outer/__init__.py", "import outer.part")
    packages("outer/part.py", SLOW.format(0.2) + "import inner")
    packages("inner.py", SLOW.format(0.4))
    script = write(
        here,
        "main.py",
        """
        import threading
        def load_it():
            import outer
        thread = threading.Thread(target=load_it); thread.start(); thread.join(); work()
        """,
    )
    trace = record(here, choose(interpreters, version), "-S", script)
    at_line = f"cause = 'import' and line = {line_of(script, 'import outer')} and subject = ?"
    assert spent_ms(trace, at_line, "outer") >= 170
    assert spent_ms(trace, at_line, "inner") >= 360
    evidence = "select distinct evidence from startup where cause = 'import' and subject = 'inner'"
    assert trace.value(evidence) == "importing inner, first from part.py:5 of outer"


def compiling(here, *options, wrapper=(), **settings):
    script = write(here, "main.py", "import long; work()")
    trace = record(here, sys.executable, "-S", *options, script, wrapper=wrapper, **settings)
    fixes = trace.rows("select * from startup_fixes where cause = 'bytecode_compile'")
    return spent_ms(trace, "cause = 'bytecode_compile' and subject = 'long'"), fixes


def test_missing_bytecode_is_named_with_its_reason_and_the_fix_removes_it(here, packages):
    source = packages("long.py", LONG)
    for options, setting in [((), "1"), (("-B",), "")]:
        took_ms, (fix,) = compiling(here, *options, PYTHONDONTWRITEBYTECODE=setting)
        assert fix.saves_ns >= round(took_ms * MS) > 0
        assert "PYTHONDONTWRITEBYTECODE or -B" in fix.evidence
        assert "compileall" in fix.advice
    compileall.compile_file(source, quiet=1)
    assert compiling(here)[0] == 0


def test_bytecode_that_is_stored_now_is_not_blamed_on_a_setting(here, packages):
    packages("long.py", LONG)
    settings = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": here.folder / "cache"}
    _, (fix,) = compiling(here, **settings)
    assert "missing or out of date" in fix.evidence
    assert compiling(here, **settings)[0] == 0


def test_a_folder_that_cannot_be_written_is_named_as_the_reason(here, packages):
    packages("long.py", LONG).parent.chmod(0o555)
    shutil.copy(here.env["PYTHONPATH"].split(":")[0] + "/cuda.py", here.folder)
    powerless = ("setpriv", "--bounding-set=-dac_override") if os.geteuid() == 0 else ()
    _, fixes = compiling(here, wrapper=powerless, PYTHONDONTWRITEBYTECODE="")
    assert "can't be written" in max(fixes, key=lambda fix: fix.cost_ns).evidence


def test_a_shared_library_is_named(here):
    source = "ctypes.CDLL('libcublas.so.13'); work()"
    trace = record_script(here, source, STANDIN_CONSTRUCTOR_MS=300)
    assert spent_ms(trace, "cause = 'library_load' and subject = 'libcublas.so.13'") >= 270


@pytest.fixture
def weights(here):
    path = here.folder / "weights.bin"
    path.write_bytes(os.urandom(1 << 20) * 128)
    yield path
    path.unlink()


def read_of(trace, path):
    return trace.row(
        "select total(duration_ns) as ns, total(bytes) as bytes, total(disk_bytes) as disk_bytes"
        " from startup where cause = 'file_read' and subject = ?",
        str(path),
    )


def test_a_file_in_the_page_cache_is_named_with_its_bytes(here, weights):
    source = """
        with open('weights.bin', 'rb', buffering=0) as file:
            for _ in range(8): file.seek(0); file.read()
        work()
        """
    read = read_of(record_script(here, source), weights)
    assert 0.7 * (1 << 30) < read.bytes < 1.01 * (1 << 30)
    assert read.disk_bytes == 0


def test_computing_beside_an_open_file_is_no_reading(here, weights):
    trace = record_script(here, "file = open('weights.bin', 'rb'); file.read(9); spin(0.4); work()")
    assert read_of(trace, weights).ns < 20 * MS
    assert spent_ms(trace, "subject = 'spin'") >= 360


@pytest.mark.parametrize(("other", "size"), [("small", 200_000), ("/dev/zero", 8 << 20)])
def test_reading_something_else_is_not_put_down_to_an_open_file(here, weights, other, size):
    (here.folder / "small").write_bytes(bytes(200_000))
    source = f"""
        file, other = open('weights.bin', 'rb'), os.open({other!r}, os.O_RDONLY)
        end = time.monotonic() + 0.4
        while time.monotonic() < end: os.pread(other, {size}, 0)
        work()
        """
    assert read_of(record_script(here, source), weights).ns < 20 * MS


NO_READING = {
    "closed": "file.close()",
    "replaced": "os.dup2(other, file.fileno())",
    "moved": "file.seek(1 << 20)",
    "joined": "more = open('more.bin', 'rb'); more.seek(1 << 20)",
    "sipped": "threading.Thread(target=sip, daemon=True).start()",
}


@pytest.mark.parametrize("how", NO_READING)
def test_a_change_to_an_open_file_gives_it_none_of_the_reading_around_it(here, weights, how):
    (here.folder / "small").write_bytes(bytes(200_000))
    (here.folder / "more.bin").write_bytes(bytes(2 << 20))
    source = f"""
        import threading
        other = os.open('small', os.O_RDONLY); os.lseek(other, 9, os.SEEK_SET)
        def sip():
            while os.read(file.fileno(), 9): time.sleep(0.0003)
        def read_other():
            end = time.monotonic() + 0.2
            while time.monotonic() < end: os.pread(other, 200_000, 0)
        file = open('weights.bin', 'rb'); read_other(); {NO_READING[how]}; read_other()
        work()
        """
    trace = record_script(here, source)
    assert read_of(trace, weights).bytes < 200_000  # less than one read of the other file
    assert read_of(trace, here.folder / "more.bin").bytes == 0


@pytest.mark.parametrize("beside", ["/dev/null", "/dev/urandom"])
def test_a_file_that_is_closed_as_soon_as_it_is_read_is_named(here, weights, beside):
    source = f"""
        other = open({beside!r}, 'rb')
        for _ in range(8):
            with open('weights.bin', 'rb', buffering=0) as file: file.read()
        work()
        """
    assert 0.5 * (1 << 30) < read_of(record_script(here, source), weights).bytes < 1.01 * (1 << 30)


def test_a_file_that_is_read_in_small_pieces_is_named(here, weights):
    source = """
        with open('weights.bin', 'rb', buffering=0) as file:
            for _ in range(8):
                file.seek(0)
                while file.read(1 << 16): pass
        work()
        """
    assert read_of(record_script(here, source), weights).bytes > 0.5 * (1 << 30)


@pytest.mark.parametrize(
    "how", ["file.read()", "sum(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)[::4096])"]
)
def test_a_file_on_the_disk_is_named(here, weights, how):
    source = f"""
        import mmap, resource
        file = open('weights.bin', 'rb'); os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        {how}; work()
        print(resource.getrusage(resource.RUSAGE_SELF).ru_inblock * 512)
        """
    trace = record_script(here, source)
    from_disk = min(int(here.last.stdout), weights.stat().st_size)  # none on a tmpfs
    assert read_of(trace, weights).disk_bytes >= from_disk / 2


def test_copies_before_the_first_pass_are_an_upload(here):
    source = """
        start()
        device, host = make('cuMemAlloc_v2', 1 << 20), ctypes.create_string_buffer(1 << 20)
        for _ in range(3): call('cuMemcpyHtoD_v2', device, host, 1 << 20)
        work()
        """
    trace = record_script(here, source, STANDIN_COPY_MS=100)
    assert spent_ms(trace, "cause = 'upload' and basis = 'measured'") >= 299
    uploaded = trace.value("select sum(bytes) from startup where cause = 'upload'")
    assert uploaded == pytest.approx(3 << 20, rel=0.01)


def test_the_drivers_costs_and_the_devices_work_are_in_it(here):
    planted = {"STANDIN_INIT_MS": 100, "STANDIN_MODULE_MS": 150, "STANDIN_SYNC_MS": 50}
    trace = record_script(here, "work()", **planted)
    assert spent_ms(trace, "cause = 'driver_init'") >= 100
    assert spent_ms(trace, "cause = 'module_load'") >= 150
    assert spent_ms(trace, "cause = 'device_work' and subject = 'loop'") >= 50
    assert spent_ms(trace, "cause = 'profiler'") > 0
    assert spent_ms(trace, "cause = 'sleep'") < 10
    first = trace.row("select * from iterations where iteration = 1")
    assert milestones(trace)["first_result"] == first.start_ns + first.duration_ns


def test_a_compile_that_a_fix_removes_is_among_the_fixes_and_a_load_is_not(here):
    source = "start(); load(PTX); work()"
    trace = record_script(here, source, STANDIN_COMPILE_MS=300, STANDIN_MODULE_MS=300)
    fixes = dict(trace.tuples("select cause, saves_ns from startup_fixes"))
    assert 299 * MS <= fixes["jit_compile"] <= trace.causes()["jit_compile"]
    assert "module_load" not in fixes


@pytest.mark.parametrize("is_recorded", [True, False])
@pytest.mark.parametrize("has_perf", [True, False])
def test_a_native_programs_own_code_is_named(here, is_recorded, has_perf):
    wrapper = () if has_perf else (here.programs / "noperf",)
    program = here.programs / "slow_start"
    trace = (
        record(here, program, wrapper=wrapper)
        if is_recorded
        else checked(here, here.trace(*wrapper, program))
    )
    is_refused = "perf_event_paranoid" in here.run(*wrapper, here.command, "doctor").stdout
    subject = "slow_start" if is_refused else "prepare_input"
    assert spent_ms(trace, "cause = 'host_work' and subject = ?", subject) >= 300
    assert spent_ms(trace, "cause = 'sleep'") >= 180
    assert trace.value("select found_from from milestones where name = 'first_result'") == (
        "the last device work"
    )
