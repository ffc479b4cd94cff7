"""Reading files ahead. What that saves depends on the disk, so it is not asserted here."""

import os
import shutil
import subprocess
import time

import pytest
from tune_support import kept, prepare, run, tune

from support import eventually

MIB = 1 << 20

pytestmark = pytest.mark.needs("util-linux-extra")

# A disk may be too fast to matter, so the program makes a cold read slow. Some kernels evict a page
# here and there even with memory to spare, so a read is cold only if most of its pages were.
READS_WEIGHTS = f"""
    import mmap
    with open("weights", "rb") as file:
        weights = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    weights.madvise(mmap.MADV_RANDOM)
    before = int(open("/proc/self/stat").read().split()[11])
    weights[40 * {MIB} : 42 * {MIB}]
    faults = int(open("/proc/self/stat").read().split()[11]) - before
    faulted = faults * mmap.PAGESIZE > {MIB}
    print(faulted, file=open("faults", "a"), flush=True)
    time.sleep(0.5 * faulted)
    work()
"""


def drop(path):
    with open(path, "rb") as file:
        os.fdatasync(file)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def cached_bytes(path):
    command = "fincore", "--bytes", "--noheadings", "--output=RES", path
    return int(subprocess.run(command, check=True, capture_output=True).stdout)


@pytest.fixture
def weights(here):
    if not shutil.which("fincore"):
        pytest.skip("fincore is not installed")
    prepare(here)
    path = here.folder / "weights"
    path.write_bytes(b"w" * 48 * MIB)
    drop(path)
    if cached_bytes(path):
        pytest.skip("this file system keeps its files in memory")
    with path.open("rb") as file:  # more than the program reads, which the plan must leave out
        os.pread(file.fileno(), 4 * MIB, 39 * MIB)
    return path


def test_the_parts_that_the_start_reads_are_read_ahead(here, weights):
    plan = tune(here, READS_WEIGHTS, "--no-measure", skip="bytecode")
    assert list(kept(plan)) == ["read-ahead"]
    parts = (here.folder / "plan/read-ahead.txt").read_text()
    assert f"file {48 * MIB} {weights}\npart {40 * MIB} {2 * MIB}\n" in parts

    has_no_child = "import glob; assert not open(*glob.glob('/proc/self/task/*/children')).read()"

    def cached_by_one_run():
        drop(weights)
        run(here, has_no_child)
        time.sleep(0.1)  # the reader outlives the program
        return cached_bytes(weights)

    # The kernel may evict a page before it is counted, so that a try has to be made anew.
    eventually(lambda: cached_by_one_run() == 2 * MIB)


@pytest.mark.usefixtures("own_namespaces")
def test_it_leaves_a_new_pid_namespace_to_the_program(here, weights):
    assert "read-ahead" in kept(tune(here, READS_WEIGHTS, "--no-measure", skip="bytecode"))
    command = here.command, "run", "plan", "--", "sh", "-c", "sh -c 'echo $$'; exit"
    apart = "unshare", "--map-root-user", "--pid"
    assert here.run(*apart, *command).stdout == "1\n"


def test_it_leaves_no_signal_pending(here, weights):
    assert "read-ahead" in kept(tune(here, READS_WEIGHTS, "--no-measure", skip="bytecode"))
    command = here.command, "run", "plan", "--", "grep", "ShdPnd", "/proc/self/status"
    assert int(here.run("env", "--block-signal=CHLD", *command).stdout.split()[1], 16) == 0


def test_it_is_measured_with_a_cold_page_cache(here, weights):
    plan = tune(here, READS_WEIGHTS, "-n2", skip="bytecode")
    (fix,) = plan["fixes"] + plan["dropped"]
    assert fix["measured_on"] == "the start with a cold page cache"
    runs = list(zip(here.last.stderr.splitlines(), (here.folder / "faults").read_text().split()))
    assert [faulted for title, faulted in runs if "no fix, from a cold" in title] == ["True"] * 2
    assert sum("with read-ahead, from a cold" in title for title, _ in runs) == 2
