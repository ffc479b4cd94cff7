"""The account of real starts, against the programs' own clocks."""

import socket
import subprocess
import time
import urllib.request

import pytest
from start_support import checked, milestones, spent_ms

from gpu_support import python_with
from support import MS, ROOT, Trace

EXAMPLES = ROOT / "examples/starts"


@pytest.mark.parametrize(
    ("part", "program", "module"),
    [
        ("account", "llm", "transformers"),
        ("account", "server", "torchvision"),
        ("account", "compiled", "triton"),
        ("account", "jax_training", "jax"),
        ("account", "native", "sys"),
        ("imports", "llm", "transformers"),
    ],
)
def test_the_account_is_true(here, build, programs, part, program, module):
    command = python_with(module, ROOT / "scripts/starts.py")
    options = f"--build={build}", f"--programs={programs}", f"--only={program}", "--rounds=1"
    print(here.run(*command, *options, "--traces=.", part).stdout)


def test_a_model_behind_uvicorn(here):
    here.run(*python_with("transformers", EXAMPLES / "llama.py"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = *python_with("uvicorn", "-m"), "uvicorn", f"--port={port}", "service:app"
    began = time.monotonic()
    record = subprocess.Popen(
        [here.command, "record", "-o", "t.sqlite", "--", *server, f"--app-dir={EXAMPLES}"],
        cwd=here.folder,
        env=here.env,
        stderr=subprocess.PIPE,
    )
    with record:
        try:
            assert any(b"Uvicorn running" in line for line in record.stderr)
            ready_s = time.monotonic() - began
            time.sleep(2)
            answered_s = []
            for _ in range(6):
                opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                opener.open(f"http://127.0.0.1:{port}/generate?length=32").close()
                answered_s.append(time.monotonic() - began)
                time.sleep(0.2)
        finally:
            record.terminate()
            record.communicate()
    trace = checked(here, Trace(here.folder / "t.sqlite"))
    print(here.accspy("report", trace.path).stdout)
    moments = milestones(trace)
    assert (moments["ready"] - moments["exec"]) / MS == pytest.approx(ready_s * 1e3, rel=0.03)
    waited_ms = trace.value("select waited_ns from starts") / MS
    assert waited_ms == pytest.approx((answered_s[0] - 2) * 1e3, rel=0.03)
    assert spent_ms(trace, "cause = 'unexplained'") <= waited_ms * 0.05
