"""NAIM (Caruso, Soda and Guarrasi, arXiv 2407.11540), run on observed cells only.

Every weight has a leading `members` dimension: an ensemble trains as one network.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Generator, Tensor, nn

from pipeline.model import operations
from pipeline.model.embedding import Embedding
from pipeline.model.operations import Cells
from pipeline.task.base import Head

_CALM_WIDTH = 112


@dataclass(frozen=True)
class Architecture:
    categories: list[int | None]  # for each feature; None for a numeric one
    outputs: int
    layers: int = 6
    d_embedding: int = 6
    heads: int = 3
    d_feedforward: int = 1000
    d_head: int = 0
    numeric_bins: int = 0
    members: int = 1
    feature_bias: bool = True
    dropout: float = 0.0
    head_dropout: float = 0.0


class Layer(nn.Module):
    def __init__(self, size: Architecture) -> None:
        super().__init__()
        members, d, hidden = size.members, size.d_embedding, size.d_feedforward
        self.heads, self.dropout = size.heads, size.dropout
        self.norms = nn.Parameter(torch.stack([_identity_norm(members, d)] * 2, dim=1))
        self.projections = nn.Parameter(torch.zeros(members, 4, d, d))
        self.w_in = nn.Parameter(torch.zeros(members, hidden, d))
        self.b_in = nn.Parameter(torch.zeros(members, hidden, 1))
        self.w_out = nn.Parameter(torch.zeros(members, hidden, d))
        self.b_out = nn.Parameter(torch.zeros(members, 1, d))

    def forward(self, x: Tensor, cells: Cells, noise: Generator | None) -> Tensor:
        keep = _keep(x, self.dropout, noise)
        x = operations.attention_sublayer(x, self.norms, self.projections, cells, self.heads, keep)
        update = operations.feed_forward(x, self.w_in, self.b_in, self.w_out, self.b_out)
        return x + _dropout(update, self.dropout, noise)


class Linear(nn.Module):
    """[members, inputs, rows] -> [members, outputs, rows]: rows last, as outputs may be few."""

    def __init__(self, members: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(members, outputs, inputs))
        self.bias = nn.Parameter(torch.zeros(members, outputs, 1))

    def forward(self, x: Tensor) -> Tensor:
        return torch.bmm(self.weight, x).add_(self.bias)


class NAIM(nn.Module):
    """Encoded values [rows, features], NaN where missing -> logits [members, outputs, rows]."""

    def __init__(self, size: Architecture) -> None:
        super().__init__()
        self.size = size
        members, d, flat = size.members, size.d_embedding, len(size.categories) * size.d_embedding
        self.embedding = Embedding(
            size.categories, members, d, size.numeric_bins, size.feature_bias
        )
        self.layers = nn.ModuleList(Layer(size) for _ in range(size.layers))
        self.final_norm = nn.Parameter(_identity_norm(members, d))
        self.hidden = Linear(members, flat, size.d_head) if size.d_head else None
        self.head = Linear(members, size.d_head or flat, size.outputs)

    def forward(self, values: np.ndarray) -> Tensor:
        return self.head(self.summarize(values))

    def summarize(self, values: np.ndarray, noise: Generator | None = None) -> Tensor:
        """What the last layer sees, [members, width, rows]. Dropout applies if `noise` is given."""
        x, cells = self.embedding(values)  # [members, cells, d]
        for layer in self.layers:
            x = layer(x, cells, noise)
        places = cells.source.reshape(-1, 1)
        weights = np.ones(places.shape, np.float32)
        if self.hidden is not None:
            # A hidden layer skips missing cells too. And as each weight moves at one pace, a unit
            # with thousands of inputs would overshoot and die unless they were scaled down.
            weights *= (places < cells.observed) * min(
                1, _CALM_WIDTH / self.hidden.weight.shape[2]
            ) ** 0.5
        x = operations.lookup(operations.norm(x, self.final_norm), places, weights)
        x = x.view(len(x), len(values), -1).mT  # [members, features * d, rows]
        if self.hidden is None:
            return x
        return _dropout(self.hidden(x).relu_(), self.size.head_dropout, noise)

    def initialize(
        self, values: np.ndarray, first_logits: np.ndarray, init: str, generator: Generator
    ) -> None:
        """Draw the first weights, given the training rows."""

        def draw(weight: Tensor, outputs: int, inputs: int) -> None:
            if init == "xavier":
                weight.data.normal_(0, math.sqrt(2 / (inputs + outputs)), generator=generator)
            else:
                weight.data.uniform_(-(inputs**-0.5), inputs**-0.5, generator=generator)

        d, hidden = self.size.d_embedding, self.size.d_feedforward
        self.embedding.initialize(values, generator)
        for module in self.modules():
            if isinstance(module, Layer):
                draw(module.projections, d, d)
                draw(module.w_in, hidden, d)
                draw(module.b_in, hidden, d)
                draw(module.w_out, d, hidden)
            elif isinstance(module, Linear):
                draw(module.weight, *module.weight.shape[1:])
        self.head.bias.data[:] = torch.from_numpy(first_logits)[:, None]

    @torch.inference_mode()
    def distribution(self, values: np.ndarray, head: Head) -> np.ndarray:
        """The members' mean, [rows, outputs], computed in batches that stay in the cache."""
        numbers_a_row = self.size.members * values.shape[1] * self.size.d_embedding
        step = min(4096, max(64, 2**17 // numbers_a_row // 32 * 32))
        result = np.empty((len(values), self.size.outputs))
        for start in range(0, len(values), step):
            logits = self(np.ascontiguousarray(values[start : start + step]))
            each = head.log_distribution(logits.double()).exp()
            result[start : start + step] = each.mean(0).T.cpu().numpy()
        return result


def _identity_norm(members: int, d: int) -> Tensor:
    return torch.stack([torch.ones(members, d), torch.zeros(members, d)], dim=1)


def _keep(x: Tensor, rate: float, noise: Generator | None) -> Tensor | None:
    """Dropout's mask, cut from 64-bit draws: several times as fast as `bernoulli_`."""
    if noise is None or rate == 0:
        return None
    bits = torch.empty(x.numel() // 4 + 1, dtype=torch.int64, device=x.device)
    lots = bits.random_(-(2**63), None, generator=noise).view(torch.int16)[: x.numel()]
    kept = lots.view(x.shape).to(x.dtype).ge_(2**16 * rate - 2**15)
    return kept.mul_(1 / (1 - rate))


def _dropout(x: Tensor, rate: float, noise: Generator | None) -> Tensor:
    keep = _keep(x, rate, noise)
    return x if keep is None else x * keep
