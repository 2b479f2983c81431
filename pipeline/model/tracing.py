"""What lets the one network run on tensors too, so that an exporter can trace it.

Values usually come as a NumPy array, and only their observed cells get tokens. If they come as a
tensor, every cell gets a token, so that no shape and no branch depends on what is missing.
"""

from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

Values = TypeVar("Values", np.ndarray, Tensor)


def library_of(values: np.ndarray | Tensor) -> Any:
    """NumPy or PyTorch, for the functions that both spell alike."""
    return torch if isinstance(values, Tensor) else np


def interpolate(x: Tensor, xs: np.ndarray, ys: np.ndarray) -> Tensor:
    """`numpy.interp` for each column of `x` [rows, features]; the knots are [features, knots]."""
    features, knots = xs.shape
    first = torch.arange(features) * knots
    last = first + knots - 1
    inputs, outputs = x.new_tensor(xs.ravel()), x.new_tensor(ys.ravel())
    low = first.expand_as(x)
    for power in reversed(range((knots - 1).bit_length())):  # ONNX has no search of its own
        further = torch.minimum(low + 2**power, last)
        low = torch.where(inputs[further] <= x, further, low)
    high = torch.minimum(low + 1, last)
    beyond = (x - inputs[low]) / (inputs[high] - inputs[low])
    is_between = (x > inputs[low]) & (x < inputs[high])
    return torch.where(is_between, outputs[low].lerp(outputs[high], beyond), outputs[low])
