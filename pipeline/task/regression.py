"""Predicting a number. Answers are the mean, then the 5%, 50% and 95% quantiles."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import scipy

from pipeline.errors import InputError
from pipeline.settings.data import Cell, Column, Data
from pipeline.table.inference import read_alone
from pipeline.task import calibration
from pipeline.task.base import Head, Metric, Task, Thresholds
from pipeline.task.intervals import Design, Estimate, Interval, skewed_interval, symmetric_interval
from pipeline.task.outcomes import Number

if TYPE_CHECKING:
    from torch import Tensor

QUANTILES = (0.05, 0.5, 0.95)
_BINS, _SMALLEST_BIN = 40, 3
_FREEDOM = 0.07  # how readily a bin departs from the bell curve; more, and it learns single rows
_METRICS = {
    "rmse": Metric("RMSE", "the root of the mean squared error, in the target's unit", -1),
    "mae": Metric("MAE", "the mean size of an error, in the target's unit", -1),
    "r2": Metric("R²", "the share of the variance that is explained; 0 is guessing the mean"),
    "calibration_slope": calibration.METRICS["calibration_slope"],
}


@dataclass(frozen=True)
class BinHead(Head):
    """A distribution over bins of the target's ranks, so skew, outliers and units do not matter.

    The first two outputs are the middle and the width of a bell curve over the bins' normal
    scores, which few rows suffice to learn. The others let each bin depart from it.
    """

    centres: list[float]  # each bin's mean, ascending
    shares: list[float]  # of the training rows

    @classmethod
    def learn(cls, targets: np.ndarray) -> Self:
        values, counts = np.unique(targets, return_counts=True)
        ranks = (counts.cumsum() - counts / 2) / len(targets)
        # Bins are finer in the tails, where one row moves the mean most.
        spread = np.arcsin(np.sqrt(ranks)) * 2 / np.pi
        bins = _merged((spread * _BINS).astype(int), counts)
        sizes = np.bincount(bins, counts)
        centres = np.bincount(bins, values * (counts / sizes[bins]))
        if len(centres) == 1:  # too few rows to tell values apart
            return cls([float(centres[0])] * 2, [0.5, 0.5])
        return cls(centres.tolist(), (sizes / len(targets)).tolist())

    @property
    def width(self) -> int:
        return len(self.centres)

    def wanted(self, targets: np.ndarray) -> np.ndarray:
        """Shared between the two nearest bins, so that their mean is the target."""
        places = np.interp(targets, self.centres, np.arange(self.width))
        return np.asarray((1 - np.abs(places[:, None] - np.arange(self.width))).clip(0), np.float32)

    def first_logits(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.zeros(self.width)

    def log_distribution(self, logits: "Tensor") -> "Tensor":
        shares = np.array(self.shares)[:, None]
        scores = scipy.special.ndtri(shares.cumsum(0) - shares / 2)
        flat = logits.new_tensor(np.log(shares) + scores**2 / 2)  # a unit bell gives the shares
        middle, sharpness = logits[:, :1], logits[:, 1:2].clamp(-4, 6).exp()
        departures = logits * logits.new_tensor(_FREEDOM * (np.arange(self.width) > 1))[:, None]
        bell = (logits.new_tensor(scores) - middle).square() * sharpness / -2
        return (flat + bell + departures).log_softmax(1)

    def losses(self, targets: np.ndarray, distribution: np.ndarray) -> np.ndarray:
        return np.asarray(-(self.wanted(targets) * np.log(distribution.clip(1e-15))).sum(1))

    def answers(self, distribution: np.ndarray) -> np.ndarray:
        centres, rows = np.array(self.centres), np.arange(len(distribution))
        below = distribution.cumsum(1) - distribution / 2
        found = [distribution @ centres]
        for level in QUANTILES:
            upper = (below < level).sum(1).clip(1, self.width - 1)
            low, high = below[rows, upper - 1], below[rows, upper]
            beyond = ((level - low) / (high - low).clip(1e-12)).clip(0, 1)
            found.append(centres[upper - 1] * (1 - beyond) + centres[upper] * beyond)
        return np.column_stack(found)


def _merged(bins: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Bins numbered from 0, none so small that its mean would single out a row."""
    merged, number, filled, left = np.zeros(_BINS + 1, int), 0, 0, counts.sum()
    for own, size in enumerate(np.bincount(bins, counts, _BINS + 1)):
        if size and filled >= _SMALLEST_BIN and left >= _SMALLEST_BIN:
            number, filled = number + 1, 0
        merged[own], filled, left = number, filled + size, left - size
    return np.asarray(merged[bins])


def _slope(predicted: np.ndarray, observed: np.ndarray) -> Estimate:
    """Of the least-squares line."""
    if not np.ptp(predicted):
        return Estimate.undefined(len(observed))
    x, y = predicted - predicted.mean(), observed - observed.mean()
    slope = float(x @ y / (x @ x))
    return Estimate(slope, x * (y - slope * x) / (x @ x))


@dataclass(frozen=True, eq=False)
class Regression(Task):
    unit: float = 1.0  # a power of ten near the targets' size, so that squares stay finite

    name = "regression"
    metrics = _METRICS
    headline = loss = "rmse"
    baselines = ("boosting", "masked_boosting", "splines")
    head_type = BinHead

    @classmethod
    def read(
        cls, cells: pd.DataFrame, columns: list[Column], data: Data
    ) -> tuple[Self, np.ndarray, np.ndarray]:
        _, labelled, targets = cls().read_more(cells, columns, None)
        task = cls.of(targets)
        task.check_learnable(targets)
        return task, labelled, targets

    @classmethod
    def of(cls, targets: np.ndarray) -> Self:
        return cls(10.0 ** math.floor(math.log10(np.abs(targets).max(initial=0) or 1)))

    def read_more(
        self, cells: pd.DataFrame, columns: list[Column], positive: Cell | None
    ) -> tuple[Self, np.ndarray, np.ndarray]:
        numbers = read_alone(cells.iloc[:, 0], columns[0], "numeric")
        return self, ~np.isnan(numbers), numbers[~np.isnan(numbers)]

    def describe(self, targets: np.ndarray) -> str:
        low, middle, high = (float(f"{q:.3g}") for q in np.quantile(targets, [0.25, 0.5, 0.75]))
        return (
            f"a number to predict (regression), with a median near {middle:,.6g} and half the "
            f"rows between {low:,.6g} and {high:,.6g}"
        )

    def labels(self, targets: np.ndarray) -> dict[str, np.ndarray]:
        return {"label": targets}

    def strata(self, targets: np.ndarray) -> np.ndarray:
        return np.zeros(len(targets), int)  # bins of the target would move as rows are appended

    def coarse(self, targets: np.ndarray) -> np.ndarray:
        cuts = np.quantile(targets, [0.25, 0.5, 0.75])
        return np.unique(np.searchsorted(cuts, targets), return_inverse=True)[1]

    def evidence(self, targets: np.ndarray) -> float:
        return len(targets) / 3

    def check_learnable(self, targets: np.ndarray) -> None:
        if len(np.unique(targets)) < 2:
            raise InputError("the target has fewer than two different values to learn from.")

    def head(self, targets: np.ndarray) -> BinHead:
        return BinHead.learn(targets)

    def row_losses(self, targets: np.ndarray, answers: np.ndarray) -> np.ndarray:
        return np.asarray(np.square(targets / self.unit - answers[:, 0] / self.unit))

    def score(
        self, targets: np.ndarray, answers: np.ndarray, thresholds: Thresholds = None
    ) -> dict[str, float]:
        return {name: each.value for name, each in self.estimates(targets, answers).items()}

    def merit(self, targets: np.ndarray, answers: np.ndarray) -> float:
        return self.unit * math.sqrt(self.row_losses(targets, answers).mean())

    def estimates(
        self, targets: np.ndarray, answers: np.ndarray, thresholds: Thresholds = None
    ) -> dict[str, Estimate]:
        losses, scaled = self.row_losses(targets, answers), targets / self.unit
        squared, spread = Estimate.mean(losses), Estimate.mean(np.square(scaled - scaled.mean()))
        root, variance = math.sqrt(squared.value), spread.value or math.nan
        left = squared.value / variance
        size = Estimate.mean(np.sqrt(losses))
        return {
            "rmse": Estimate(self.unit * root, self.unit * squared.influence / (2 * root or 1)),
            "mae": Estimate(self.unit * size.value, self.unit * size.influence),
            "r2": Estimate(1 - left, (left * spread.influence - squared.influence) / variance),
            "calibration_slope": _slope(answers[:, 0] / self.unit, scaled),
        }

    def interval(
        self, metric: str, estimate: Estimate, targets: np.ndarray, design: Design
    ) -> Interval:
        if metric == "calibration_slope":
            return symmetric_interval(estimate, design)
        if metric != "r2":
            return skewed_interval(estimate, design)
        if not (left := 1 - estimate.value) > 0:
            return Interval()
        logs = symmetric_interval(Estimate(math.log(left), estimate.influence / left), design)
        return Interval(1 - math.exp(logs.high), 1 - math.exp(logs.low))

    def columns(self, answers: np.ndarray, thresholds: Thresholds) -> dict[str, np.ndarray]:
        return {"prediction": answers[:, 0]}

    def outcomes(self) -> Number:
        return Number(self)

    def rival_targets(self, targets: np.ndarray, trained_on: np.ndarray) -> np.ndarray:
        middle, spread = self._standard(trained_on)
        return (targets / self.unit - middle) / spread

    def rival_answers(self, estimator: Any, inputs: Any, trained_on: np.ndarray) -> np.ndarray:
        """A rival has no distribution, so its quantiles are its mean."""
        middle, spread = self._standard(trained_on)
        means = (np.asarray(estimator.predict(inputs), float) * spread + middle) * self.unit
        return np.repeat(means[:, None], 1 + len(QUANTILES), axis=1)

    def _standard(self, targets: np.ndarray) -> tuple[float, float]:
        return float(np.mean(targets / self.unit)), float(np.std(targets / self.unit)) or 1
