"""NAIM (Caruso, Soda and Guarrasi, arXiv 2407.11540), run on observed cells only.

Every weight has a leading `members` dimension: an ensemble trains as one network.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Generator, Tensor, nn

from pipeline.model import operations
from pipeline.model.embedding import Embedding
from pipeline.model.gaps import Gaps
from pipeline.model.operations import Layout
from pipeline.model.tracing import Values, library_of
from pipeline.predictor.encoding import NOT_ASKED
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
    head_layers: int = 1
    numeric_bins: int = 0
    members: int = 1
    feature_bias: bool = True
    dropout: float = 0.0
    head_dropout: float = 0.0
    gaps: Gaps | None = None  # None: a blank is like a cell that was not asked, as published
    # Each member's weight in rows with the usual gaps, and in rows with many. Empty: all alike.
    shares: list[list[float]] = field(default_factory=list)
    usual_gaps: float = 0.0  # the share of training cells that are missing
    # By feature, what is added to the log of the distribution where that one alone was not asked.
    tilts: dict[int, list[float]] = field(default_factory=dict)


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

    def forward(self, x: Tensor, cells: Layout, noise: Generator | None) -> Tensor:
        keep = _keep(x.shape, self.dropout, noise)
        x = operations.attention_sublayer(x, self.norms, self.projections, cells, self.heads, keep)
        update = operations.feed_forward(x, self.w_in, self.b_in, self.w_out, self.b_out)
        return x + _dropout(update, self.dropout, noise)


class Linear(nn.Module):
    """[members, rows, inputs] -> [members, rows, outputs]."""

    def __init__(self, members: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(members, outputs, inputs))
        self.bias = nn.Parameter(torch.zeros(members, outputs, 1))

    def forward(self, x: Tensor, relu: bool = False, keep: Tensor | None = None) -> Tensor:
        return operations.dense(x, self.weight, self.bias, relu, keep)


class NAIM(nn.Module):
    """Encoded values [rows, features] -> logits [members, outputs, rows]."""

    def __init__(self, size: Architecture) -> None:
        super().__init__()
        self.size = size
        members, d = size.members, size.d_embedding
        self.embedding = Embedding(
            size.categories, members, d, size.numeric_bins, size.feature_bias, bool(size.layers)
        )
        self.layers = nn.ModuleList(Layer(size) for _ in range(size.layers))
        self.final_norm = nn.Parameter(_identity_norm(members, d)) if size.layers else None
        widths = [len(size.categories) * d] + [size.d_head] * size.head_layers * bool(size.d_head)
        self.hidden = nn.ModuleList(Linear(members, *pair) for pair in pairwise(widths))
        self.head = Linear(members, widths[-1], size.outputs)

    @classmethod
    def of(cls, size: Architecture, weights: dict[str, Tensor], quantiles: np.ndarray) -> "NAIM":
        """A network for prediction, which shares the memory of `weights`."""
        network = cls(size).requires_grad_(False)
        network.load_state_dict(weights, assign=True)
        network.embedding.quantiles = quantiles
        return network

    @classmethod
    def joined(cls, parts: Sequence["NAIM"], shares: np.ndarray) -> "NAIM":
        """The members of networks that differ in their weights alone."""
        states = [part.state_dict() for part in parts]
        weights = {name: torch.cat([state[name] for state in states]) for name in states[0]}
        size = replace(parts[0].size, members=len(shares), shares=shares.tolist())
        return cls.of(size, weights, parts[0].embedding.quantiles)

    def with_facts(self, **changes: Any) -> "NAIM":
        """The same weights, with other shares or tilts."""
        return self.of(replace(self.size, **changes), self.state_dict(), self.embedding.quantiles)

    def part(self, members: slice | list[int]) -> "NAIM":
        """Some of the members. A slice of them follows later changes to the weights."""
        chosen = np.arange(self.size.members)[members]
        shares = [self.size.shares[i] for i in chosen] if self.size.shares else []
        weights = {name: weight[members] for name, weight in self.state_dict().items()}
        size = replace(self.size, members=len(chosen), shares=shares)
        return self.of(size, weights, self.embedding.quantiles)

    def forward(self, values: Values) -> Tensor:
        return self.head(self.summarize(values)).mT

    def summarize(self, values: Values, noise: Generator | None = None) -> Tensor:
        """What the last layer sees, [members, rows, width]. Dropout applies if `noise` is given."""
        x, cells = self.embedding(values)  # [members, cells, d]
        for layer in self.layers:
            x = layer(x, cells, noise)
        if self.final_norm is None:
            x = _dropout(x, self.size.dropout, noise)
        else:
            x = operations.norm(x, self.final_norm)
        x = cells.side_by_side(x, self._loudness(values))  # [members, rows, features * d]
        for layer in self.hidden:
            shape = x.shape[1], self.size.d_head  # members can share a mask: their units differ
            x = layer(x, relu=True, keep=_keep(shape, self.size.head_dropout, noise))
        return x

    def informative(self, values: np.ndarray) -> np.ndarray:
        """The cells that tell the network something: values, and blanks if it reads any.

        A blank that has no token still counts, as it changes the trust in the row's others.
        """
        reads_any = self._trust(values).any(1, keepdims=True)
        return np.asarray(np.isfinite(values) | np.isnan(values) & reads_any)

    def _trust(self, values: Values) -> Values:
        gaps = self.size.gaps
        return gaps.trust(values) if gaps else library_of(values).zeros_like(values)

    def _loudness(self, values: Values) -> Values:
        """The factor on each cell's token as the head gets it, [rows, features]."""
        arrays = library_of(values)
        if not (self.hidden or self.size.gaps):  # as published: missing tokens too
            return arrays.ones_like(values)
        # As each weight moves at one pace, a hidden unit with thousands of inputs would overshoot
        # and die unless they were scaled down.
        inputs = values.shape[1] * self.size.d_embedding
        scale = min(1, _CALM_WIDTH / inputs) ** 0.5 if self.hidden else 1
        return (arrays.isfinite(values) + self._trust(values)) * scale

    def initialize(
        self, values: np.ndarray, first_logits: np.ndarray, init: str, generator: Generator
    ) -> None:
        """Draw the first weights, given the training rows and logits [members, outputs]."""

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
        for layer in [*self.hidden][1:]:  # they start by passing on what they get, which calms them
            layer.get_parameter("weight").data.mul_(0.1).diagonal(0, 1, 2).add_(1)
        self.head.bias.data[:] = torch.from_numpy(first_logits)[..., None]

    def _sparseness(self, values: Values) -> Values:
        """For each row, from 0 with the usual gaps or fewer to 1 with half of the rest missing."""
        usual = self.size.usual_gaps
        beyond = 1 - library_of(values).isfinite(values).sum(1) / values.shape[1] - usual
        return (2 * beyond / max(1 - usual, 1e-6)).clip(0, 1)

    @torch.inference_mode()
    def distribution(self, values: np.ndarray, head: Head) -> np.ndarray:
        """The members' weighted mean, [rows, outputs]."""
        result = np.empty((len(values), self.size.outputs))
        for rows in self.batches(len(values)):
            batch = np.ascontiguousarray(values[rows])
            result[rows] = self._tilted(self.mixture(batch, head).cpu().numpy(), batch)
        return result

    def mixture(self, values: Values, head: Head) -> Tensor:
        """`distribution` for one batch in which every feature was asked."""
        each = head.log_distribution(self(values).double()).exp()
        shares = torch.as_tensor(self._shares(values), device=each.device)
        return (each * shares[:, None]).sum(0).T

    def batches(self, rows: int) -> Iterator[slice]:
        """Runs of rows that are short enough to stay in the cache."""
        numbers_a_row = self.size.members * len(self.size.categories) * self.size.d_embedding
        step = min(4096, max(64, 2**17 * (1 if self.layers else 4) // numbers_a_row // 32 * 32))
        return (slice(start, start + step) for start in range(0, rows, step))

    def _tilted(self, distribution: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Tilts add up, and fade as more goes unasked, which is what most of training is like."""
        unasked = values == NOT_ASKED
        if not (self.size.tilts and unasked.any()):
            return distribution
        features = values.shape[1]
        strength = (features - unasked.sum(1, keepdims=True)) / max(1, features - 1)
        tilts = unasked[:, [*self.size.tilts]] @ np.array([*self.size.tilts.values()])
        tilted = distribution * np.exp(strength * tilts)
        return np.asarray(tilted / tilted.sum(1, keepdims=True))

    def _shares(self, values: Values) -> Values:
        """Each member's weight in each row, [members, rows]."""
        like_values = library_of(values).asarray
        if not self.size.shares:
            return like_values(np.full((self.size.members, 1), 1 / self.size.members))
        shares = like_values(self.size.shares / np.sum(self.size.shares, axis=0))
        usual, sparse = shares[:, :1], shares[:, 1:]
        return usual + (sparse - usual) * self._sparseness(values)


def _identity_norm(members: int, d: int) -> Tensor:
    return torch.stack([torch.ones(members, d), torch.zeros(members, d)], dim=1)


def _keep(shape: Sequence[int], rate: float, noise: Generator | None) -> Tensor | None:
    """Dropout's mask, cut from 64-bit draws: several times as fast as `bernoulli_`."""
    if noise is None or rate == 0:
        return None
    size = math.prod(shape)
    bits = torch.empty(size // 4 + 1, dtype=torch.int64, device=noise.device)
    lots = bits.random_(-(2**63), None, generator=noise).view(torch.int16)[:size]
    kept = lots.view(*shape).float().ge_(2**16 * rate - 2**15)
    return kept.mul_(1 / (1 - rate))


def _dropout(x: Tensor, rate: float, noise: Generator | None) -> Tensor:
    keep = _keep(x.shape, rate, noise)
    return x if keep is None else x * keep
