import os
import shutil
import subprocess

import pytest
from hypothesis import HealthCheck, settings
from support import Workspace

# Or each diaggen that a test starts spins a thread for every core as it imports numpy.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("DIAGGEN_EXAMPLES", 150)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--require-gpu", action="store_true", help="fail if there is no GPU")


def has_gpu():
    if not shutil.which("nvidia-smi"):
        return False
    return b"GPU" in subprocess.run(["nvidia-smi", "-L"], capture_output=True).stdout


def pytest_configure(config):
    config.has_gpu = has_gpu()
    if config.getoption("--require-gpu") and not config.has_gpu:
        raise pytest.UsageError("no GPU was found: nvidia-smi lists none")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not item.config.has_gpu:
        pytest.skip("needs a GPU")


@pytest.fixture
def work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Workspace(tmp_path)


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
