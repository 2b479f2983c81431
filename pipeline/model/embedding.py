"""From a batch with gaps to tokens."""

from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.model import operations
from pipeline.model.kernels import packing
from pipeline.model.operations import Cells, EveryCell, Layout
from pipeline.model.tracing import interpolate
from pipeline.predictor.encoding import NOT_ASKED, mid_ranks
from pipeline.table.anonymity import pooled

_FEWEST_QUANTILES, _MOST_QUANTILES = 64, 256
_WITHOUT_NORM = 0.6  # on the first rows, whose size then matters


class Embedding(nn.Module):
    """Each feature's bias, plus its category's row or its value times one row.

    One table holds all biases, then each feature's rows. With `bins`, a numeric feature also gets
    learned piecewise-linear curves over its rank, on grids from coarse to fine. Finer grids count
    for less, so that the sum is smooth unless the data insist. `is_normalized` says whether
    the tokens will pass through a LayerNorm.
    """

    def __init__(
        self,
        categories: Sequence[int | None],
        members: int,
        d: int,
        bins: int,
        feature_bias: bool,
        is_normalized: bool,
    ) -> None:
        super().__init__()
        self.grids = np.array([size for size in (bins // 4**i for i in range(8)) if size > 1], int)
        self.is_normalized = is_normalized
        self.gains = ((0.7 if is_normalized else 1.0) / np.sqrt(self.grids)).astype(np.float32)
        self.numeric = np.array([count is None for count in categories])
        numeric_rows = 1 + int((self.grids + 1).sum())
        sizes = [numeric_rows if count is None else count for count in categories]
        self.first_rows = len(categories) + np.cumsum([0, *sizes])
        self.bias_weight = float(feature_bias)
        self.table = nn.Parameter(torch.zeros(members, self.first_rows[-1], d))
        quantiles = min(_MOST_QUANTILES, max(_FEWEST_QUANTILES, 2 * bins))
        self.quantiles = np.zeros((len(categories) if bins else 0, quantiles), np.float32)

    def initialize(self, values: np.ndarray, generator: torch.Generator) -> None:
        """Draw the rows, leave the curves flat, and learn ranks from the training values."""
        self.table.data.normal_(0, 0.4, generator=generator)
        if not self.is_normalized:  # only a LayerNorm needs a bias, to tell large values from small
            self.table.data[:, : len(self.numeric)] = 0
            self.table.data *= _WITHOUT_NORM
        for feature in np.flatnonzero(self.numeric):
            self.table.data[:, self.first_rows[feature] + 1 : self.first_rows[feature + 1]] = 0
            column = values[:, feature]
            if len(self.quantiles) and (observed := column[~np.isnan(column)]).size:
                distinct, counts = pooled(*np.unique(observed, return_counts=True))
                ranks = (mid_ranks(counts) + mid_ranks(np.ones(len(counts)))) / 2
                steps = np.linspace(ranks[0], ranks[-1], self.quantiles.shape[1])
                self.quantiles[feature] = np.interp(steps, ranks, distinct)

    def forward(self, values: np.ndarray | Tensor) -> tuple[Tensor, Layout]:
        """[rows, features] -> tokens [members, cells, d], and where they belong."""
        if isinstance(values, Tensor):
            terms_by_place = self._terms(values)
            x = sum(self.table[:, rows] * weights[..., None] for rows, weights in terms_by_place)
            return cast(Tensor, x).flatten(1, 2), EveryCell(values.isfinite())
        values = np.where(values == NOT_ASKED, np.float32("nan"), values)
        source, slots, tiles, features, cell_values = packing.pack(values)
        terms = packing.embedding_terms(
            features, cell_values, self.first_rows, self.numeric,
            self.bias_weight, self.quantiles, self.grids, self.gains,
        )  # fmt: skip
        cells = Cells(source, slots, tiles, len(features) - values.shape[1], self.table.device)
        return operations.lookup(self.table, *terms), cells

    def _terms(self, values: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """The definition of `packing.embedding_terms`: table rows and weights for every cell."""
        present, numeric = values.isfinite(), torch.tensor(self.numeric)
        values, is_number = values.where(present, 0), present & numeric
        features = torch.arange(len(self.numeric))
        yield features[None], values.new_full((1, 1), self.bias_weight)
        first = torch.tensor(self.first_rows[:-1])
        own = first + values.where(~numeric, 0).long()
        yield own * present, values.where(numeric, present.float())
        if len(self.grids):
            steps = np.linspace(0, 1, self.quantiles.shape[1])
            ranks = interpolate(
                values, self.quantiles, np.broadcast_to(steps, self.quantiles.shape)
            )
        for size, gain in zip(self.grids.tolist(), self.gains.tolist(), strict=True):
            knots = (ranks * size).floor().clamp(max=size - 1)
            rows, beyond = (first + 1 + knots.long()) * is_number, ranks * size - knots
            yield rows, gain * (1 - beyond) * is_number
            yield rows + is_number, gain * beyond * is_number
            first = first + size + 1

    def cap_norms(self, limit: float) -> None:
        rows = self.table.data[:, len(self.numeric) :]
        rows /= (rows.norm(dim=-1, keepdim=True) / limit).clamp(min=1)
