"""A torchrun job with a slow rank, on a real driver."""

import re

from gpu_support import SCRIPTS, python_with, results
from support import MS, Trace


def test_a_torchrun_job_names_its_slow_rank_and_the_cause(here):
    python, script = python_with("torch", SCRIPTS / "slow_rank.py")
    (here.folder / "job").mkdir()
    job = here.preloaded(
        *(python, "-m", "torch.distributed.run"),
        *("--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2", script),
        ACCSPY_OUTPUT="job/%r-%p.sqlite",
        CUDA_CACHE_DISABLE=1,
        GLOO_SOCKET_IFNAME="lo",
    )
    assert results(job) == [f"result: {2 * 11 * 1024.0}"]

    # torchrun may itself ask the driver for its devices, and then has a trace with no rank.
    assert "aligned exactly" in here.accspy("merge", "-o", "all.sqlite", "job").stderr
    trace = Trace(here.folder / "all.sqlite")
    trace.check()
    report = here.accspy("report", "job").stdout
    slowest, other = trace.rows("select * from ranks order by excess_ns desc")
    assert (slowest.rank, slowest.cause, other.rank) == (1, "jit_compile", 0), report
    assert slowest.cause_excess_ns > 1500 * MS, report
    assert re.search(r"^Slowest: rank 1 (.*\n){1,2}Why: +jit_compile took", report, re.M), report
    assert trace.value("select count(*) from repeated_work where cause = 'jit_compile'") > 0, report
