"""The machines here are simulated."""

import pytest
import torch

from fgos import FGOSError
from mmseg_fgos.device import resolve_device


@pytest.fixture
def machine(monkeypatch):
    def build(*capabilities, mps=False):
        answers = dict(
            is_available=lambda: bool(capabilities),
            device_count=lambda: len(capabilities),
            current_device=lambda: 0,
            get_arch_list=lambda: ["sm_75", "sm_90a", "sm_120", "compute_120"],
            get_device_capability=lambda index: capabilities[index],
            get_device_name=lambda index: f"GPU {index}",
        )
        for name, answer in answers.items():
            monkeypatch.setattr(torch.cuda, name, answer)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)

    return build


def test_a_gpu_is_the_default_and_the_user_decides(machine):
    machine((8, 6), (9, 0))
    chosen = [str(resolve_device(name)) for name in (None, "auto", "CPU", "cuda:1")]
    assert chosen == ["cuda", "cuda", "cpu", "cuda:1"]


def test_a_mac_uses_its_cpu_unless_asked(machine):
    machine(mps=True)
    assert (resolve_device().type, resolve_device("mps").type) == ("cpu", "mps")


def test_a_gpu_without_kernels_is_passed_over_or_refused(machine):
    machine((7, 0), (7, 5))
    with pytest.warns(UserWarning, match="CPU.*7.0.*cu126"):
        assert resolve_device().type == "cpu"
    with pytest.raises(FGOSError, match="cu126"):
        resolve_device("cuda")
    assert resolve_device("cuda:1").index == 1


@pytest.mark.parametrize(
    ("gpus", "name", "cause"),
    [(0, "cuda", "no GPU"), (1, "cuda:1", "cuda:0"), (0, "mps", "no Apple"), (1, "gpu", "Choose")],
)
def test_a_device_that_cannot_be_had_is_named(machine, gpus, name, cause):
    machine(*[(9, 0)] * gpus)
    with pytest.raises(FGOSError, match=cause):
        resolve_device(name)
