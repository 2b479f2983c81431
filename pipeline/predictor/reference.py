"""What new rows are compared with: the spread of the training rows, and the scores on them.

It is stored with a model, so it holds counts in a few wide bins and no row's own value.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from pipeline.predictor.base import Predictor
from pipeline.predictor.held_out import HeldOut
from pipeline.table.anonymity import FEWEST_ROWS, pooled
from pipeline.table.schema import Features

_FEWEST_CELLS = 20
_SAMPLED_ROWS, _PREDICTED_ROWS = 20_000, 1000
_LEVELS = (0.1, 0.3, 0.5, 0.7, 0.9)
_MOST_CATEGORIES = 12


@dataclass(frozen=True)
class Spread:
    """Of so many observed cells: the share above each cut, or else in each of some categories."""

    cells: int
    marks: list[float]  # the cuts, or the categories as they are encoded
    shares: list[float]
    is_numeric: bool

    @classmethod
    def of(cls, column: np.ndarray, is_numeric: bool) -> Self | None:
        observed = column[np.isfinite(column)]
        if len(observed) < _FEWEST_CELLS:
            return None
        values, counts = np.unique(observed, return_counts=True)
        if is_numeric:
            values, counts = pooled(values, counts)
            places = np.searchsorted(counts.cumsum() / counts.sum(), _LEVELS)
            cuts = values[places.clip(max=max(0, len(values) - 2))]  # nothing lies above the last
            marks = sorted({float(f"{cut:.4g}") for cut in cuts})
        else:
            commonest = np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]
            marks = values[commonest[counts[commonest] >= FEWEST_ROWS]].tolist()
        found = cls(len(observed), marks, [], is_numeric).counts(observed)[:-1]
        return cls(len(observed), marks, (found / len(observed)).round(3).tolist(), is_numeric)

    def counts(self, column: np.ndarray) -> np.ndarray:
        """For each mark, the cells that it counts. Last, all that are observed."""
        observed = column[np.isfinite(column)][:, None]
        counted = observed > self.marks if self.is_numeric else observed == self.marks
        return np.append(counted.sum(0), len(observed))


@dataclass(frozen=True)
class Scores:
    rows: str  # what they were measured on, in words
    values: dict[str, float]  # as in metrics.json

    @classmethod
    def of(cls, rows: str, values: Mapping[str, float]) -> Self:
        known = {key: value for key, value in values.items() if math.isfinite(value)}
        return cls(rows, {key: float(f"{value:.6g}") for key, value in known.items()})


@dataclass(frozen=True)
class Reference:
    features: list[Spread | None]  # None where there is too little to go by, and for dates
    predictions: dict[str, Spread]
    mean_predictions: dict[str, float]
    scores: Scores | None

    @classmethod
    def learn(cls, model: Predictor, features: Features, held_out: HeldOut | None) -> Self:
        order = np.random.default_rng(0).permutation(len(features.values))
        columns = comparable(model, features.rows(order[:_SAMPLED_ROWS])).T
        kinds = [model.schema.columns[name].type for name in model.schema.features]
        table = model.predictions(features.rows(order[:_PREDICTED_ROWS]))
        predicted = {name: table[name].to_numpy(float) for name in model.task.watched_columns()}
        spreads = {name: Spread.of(values, True) for name, values in predicted.items()}
        known = {name: spread for name, spread in spreads.items() if spread}
        return cls(
            features=[
                None if kind == "date" else Spread.of(column, kind == "numeric")  # time moves on
                for column, kind in zip(columns, kinds, strict=True)
            ],
            predictions=known,
            mean_predictions={name: float(f"{predicted[name].mean():.4g}") for name in known},
            scores=held_out and _held_out_scores(model, held_out),
        )


def comparable(model: Predictor, features: Features) -> np.ndarray:
    """Numbers as they are, and categories as the model numbers them."""
    if not features.categories:
        return features.values
    is_category = [i in features.categories for i in range(features.values.shape[1])]
    return np.where(is_category, model.encoding.encode(features), features.values)


def _held_out_scores(model: Predictor, held_out: HeldOut) -> Scores:
    whole = held_out.where(held_out.is_whole)
    return Scores.of(
        f"{len(whole.rows):,} rows that were held out in training. They also guided it, so these "
        "scores may flatter.",
        model.task.score(whole.targets, whole.answers, model.choices.threshold),
    )
