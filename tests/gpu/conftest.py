import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def gpu():
    listed = shutil.which("nvidia-smi") and subprocess.run(
        ["nvidia-smi", "-L"], capture_output=True
    ).stdout.startswith(b"GPU")
    if not listed:
        pytest.skip("the GPU suite needs an NVIDIA GPU")


@pytest.fixture(scope="session")
def programs(request, build):
    if request.config.getoption("--programs"):
        return Path(request.config.getoption("--programs")).resolve()
    if not shutil.which("nvcc"):
        pytest.skip("the GPU suite needs nvcc, or --programs")
    make = ["make", "-s", "-j8", "-C", Path(__file__).parent, f"OUT={build / 'gpu'}"]
    subprocess.run([*make, "required"], check=True)
    subprocess.run([*make, "-k", "optional"], capture_output=True)
    return build / "gpu"
