"""From parsed features to the task's outputs, traced from the network's own definition."""

import logging
import warnings

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from pipeline.model.operations import without_kernels
from pipeline.model.predictor import NAIMPredictor
from pipeline.model.tracing import interpolate
from pipeline.predictor.encoding import Scale

OPSET = 20  # the first with regular expressions


class _Whole(nn.Module):
    """Numbers and category numbers [rows, features], NaN where missing -> the outputs."""

    def __init__(self, model: NAIMPredictor) -> None:
        super().__init__()
        self.network, self.head = model.network, model.head
        scales = [each if isinstance(each, Scale) else None for each in model.encoding.features]
        knots = max([1, *(len(scale.inputs) for scale in scales if scale)])
        self.is_numeric = [scale is not None for scale in scales]
        self.knots = np.stack([_padded(scale, knots) for scale in scales], axis=1)
        # Each output is a mean over the distribution, so what it is at each place defines it.
        certainties = model.head.answers(np.eye(model.head.width))
        self.outputs = model.task.outcomes().exported(certainties)

    def forward(self, features: Tensor) -> list[Tensor]:
        is_scaled = torch.tensor(self.is_numeric) & ~features.isnan()
        values = torch.where(is_scaled, interpolate(features, *self.knots), features)
        distribution = self.network.mixture(values.float(), self.head)
        return [_mean(distribution, torch.tensor(each)) for each in self.outputs.values()]


def _mean(distribution: Tensor, by_place: Tensor) -> Tensor:
    return distribution @ by_place if by_place.ndim == 2 else (distribution * by_place).sum(1)


def _padded(scale: Scale | None, knots: int) -> np.ndarray:
    """Inputs and outputs, [2, knots]. A feature that was never observed stays missing."""
    if scale is None or len(scale.inputs) == 0:
        return np.full((2, knots), np.nan)
    return np.pad([scale.inputs, scale.outputs], ((0, 0), (0, knots - len(scale.inputs))), "edge")


def trace_network(model: NAIMPredictor) -> onnx.ModelProto:
    whole = _Whole(model).cpu().eval()
    example = torch.zeros(3, len(model.encoding.features), dtype=torch.float64)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists optional packages
    with without_kernels(), torch.no_grad(), warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            whole,
            (example,),
            dynamic_shapes=[{0: "rows"}],
            output_names=list(whole.outputs),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    return program.model_proto
