"""No GPU is at hand, so PyTorch is made to report one."""

import pytest
import torch

from pipeline.errors import InputError
from pipeline.model.device import choose_device, device_for_loading


@pytest.fixture
def working_card(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", lambda size, device: torch.zeros(size))


@pytest.mark.parametrize("pick", [choose_device, device_for_loading])
def test_only_cuda_means_the_gpu(working_card, pick):
    assert [str(pick(name)) for name in ("auto", "cpu", "cuda:1")] == ["cpu", "cpu", "cuda:1"]


def test_a_card_without_kernels_is_refused_for_training_only(working_card, monkeypatch):
    def fail(size, device):
        raise RuntimeError("CUDA error: no kernel image is available\nFor debugging consider")

    monkeypatch.setattr(torch, "ones", fail)
    with pytest.raises(InputError, match=r"\(CUDA error: no kernel image is available\). Use auto"):
        choose_device("cuda")
    assert device_for_loading("cuda").type == "cpu"


def test_a_missing_card_is_refused_for_training_only(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match="finds no CUDA device"):
        choose_device("cuda")
    assert device_for_loading("cuda").type == "cpu"
