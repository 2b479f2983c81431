"""Where a network runs. `auto` is the CPU, as CUDA has not been measured to be faster."""

import torch

from pipeline.errors import InputError

_CPU = torch.device("cpu")


def choose_device(name: str) -> torch.device:
    """The device to train on. A CUDA device that cannot be used is refused."""
    if not name.startswith("cuda"):
        return _CPU
    if not torch.cuda.is_available():
        raise InputError(f"device is {name!r}, but PyTorch finds no CUDA device. Use auto or cpu.")
    try:  # an old card counts as available, and fails only when something runs on it
        torch.ones(1, device=name).sum().item()
    except RuntimeError as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"device is {name!r}, but PyTorch {torch.__version__} cannot run on it ({reason}). "
            "Use auto or cpu, or install a PyTorch that is built for this card."
        ) from error
    return torch.device(name)


def device_for_loading(name: str) -> torch.device:
    """As `choose_device`, but a model trained on a GPU must open where there is none."""
    try:
        return choose_device(name)
    except InputError:
        return _CPU
