import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from foldwise import devices

if not devices.has_driver():
    os.environ["TRITON_INTERPRET"] = "1"  # Triton reads this when it is first imported, which PyTorch may do

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real tables, which is not part of the repository."""
    folder = Path(os.environ.get("FOLDWISE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the real tables are absent; set FOLDWISE_DATA to their folder")
    return folder


@pytest.fixture
def cuda(monkeypatch):
    """PyTorch's name for what "cuda" runs on: a GPU if there is one, else CPU tensors and Triton's interpreter."""
    torch = pytest.importorskip("torch", reason="needs the `gpu` extra")
    if devices.has_driver():
        return "cuda" if torch.cuda.is_available() else pytest.skip("this PyTorch cannot use the GPU")
    monkeypatch.setattr(devices, "_require", lambda device: "cpu")
    monkeypatch.setattr("foldwise.solvers.gpu.free_bytes", lambda device: 2**30)
    return "cpu"
