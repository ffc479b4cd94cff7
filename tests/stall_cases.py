"""What is true of the programs in gpu/programs/stalls, for runs on a GPU and for stored ones.

Each rebuilds a public report of slow steps, names its true cause at the top, times its own passes,
and applies its fix when given the argument `fix`.
"""

import json
import re
import statistics
from dataclasses import dataclass

import pytest

from support import MS, Trace

SLOW_MS = 40

# The module that a program needs, its cause, and words of the advice.
STALLS = {
    "checkpoint_in_loop": ("torch", "host_work", "another thread call torch.save"),
    "compile_inference_mode": ("triton", "runtime_compile", "TORCH_LOGS=recompiles"),
    "conv_on_new_thread": ("torchvision", "autotune", "threads that last"),
    "cudnn_benchmark_sizes": ("torchvision", "autotune", "cudnn.benchmark = False"),
    "cupy_zoom_sizes": ("cupy", "runtime_compile", "pad inputs"),
    "dataloader_each_epoch": ("torch", "worker_start", "persistent_workers=True"),
    "gc_full_collection": ("torch", "gc", "gc.freeze()"),
    "jax_new_shape": ("jax", "runtime_compile", "JAX_EXPLAIN_CACHE_MISSES=1"),
    "late_first_inverse": ("torch", "module_load", "code path to the warm-up"),
    "pinned_pool_fills": ("torch", "memory_pool", "Allocate it before"),
    "sdpa_new_shape": ("torch", "plan_build", "enable_cudnn_sdp(False)"),
    "triton_autotune_key": ("triton", "autotune", "autotuner's key"),
    "triton_constexpr_stride": ("triton", "runtime_compile", "tl.constexpr"),
}
REPEATS = {
    "empty_cache_each_step": ("torch", "allocator_churn", "empty_cache()"),
    "fft_many_sizes": ("cupy", "plan_build", "get_plan_cache()"),
    "numba_nested_kernel": ("numba", "runtime_compile", "once, before the loop"),
}


@dataclass
class Run:
    trace: Trace
    passes_ms: list
    first_finding: str
    leads_with_later_passes: bool  # that finding is in the report's list about those


def read_run(here, path, output):
    report = here.accspy("report", path).stdout
    print(output, report)
    found = re.search(r"^Findings.*\n  1\. ((?:.*\n)(?:     .*\n)*)", report, re.M)
    passes_ms = json.loads(re.search(r"passes_ms=(.*)", output)[1])
    first = " ".join(found[1].split()) if found else ""
    is_later = bool(found) and found[0].startswith("Findings on later passes")
    run = Run(Trace(path), passes_ms, first, is_later)
    assert run.trace.column("select passes from loops") == [len(passes_ms)]
    return run


def check_stalls(name, run):
    _, cause, advice = STALLS[name]
    usual_ms = statistics.median(run.passes_ms)
    excess = {number: ms - usual_ms for number, ms in enumerate(run.passes_ms[1:], 2)}
    slow = {number: ms for number, ms in excess.items() if ms > SLOW_MS}
    sql = "select iteration, sum(duration_ns) / 1e6 from stalls group by 1"
    found = dict(run.trace.tuples(sql))
    assert slow
    assert {number: found.get(number) for number in slow} == pytest.approx(slow, rel=0.15)
    assert all(excess[number] > ms / 2 for number, ms in found.items())
    # This one's slow passes all come before its loop is steady.
    assert run.leads_with_later_passes or name == "pinned_pool_fills"
    assert cause in run.first_finding
    assert advice in run.first_finding


def check_stalls_are_gone(name, fixed):
    _, cause, advice = STALLS[name]
    assert not fixed.trace.rows("select * from findings where instr(advice, ?)", advice)
    assert not fixed.trace.rows(
        "select * from stalls where cause = ? and duration_ns > ?", cause, SLOW_MS * MS
    )


def check_repeats(name, run, fixed):
    _, cause, advice = REPEATS[name]
    assert run.leads_with_later_passes
    assert run.first_finding.startswith(cause)
    assert advice in run.first_finding
    repeated = "select * from findings where rule = ? and effect = 'at_stake'"
    assert not fixed.trace.rows(repeated, cause)
    promised_ns = run.trace.value(
        "select cost_ns from findings where rule = ? and effect = 'at_stake'", cause
    )
    saved_ms = sum(run.passes_ms[1:]) - sum(fixed.passes_ms[1:])
    assert promised_ns / MS == pytest.approx(saved_ms, rel=0.3)
