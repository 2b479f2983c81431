"""95% intervals for scores, from each row's influence on them. tests/task checks their coverage."""

import math
from typing import NamedTuple

import numpy as np
import scipy  # its parts load when first used, which a prediction never does

FEWEST_GROUPS = 5  # with fewer, nothing tells how much groups differ
# Folds share training rows, so their rows' errors are not independent (Bates, Hastie and
# Tibshirani, arXiv 2104.00673), least so where the model is near chance. These factors on the
# variance restore coverage in simulation.
_FOLDS_INFLATION, _NEAR_CHANCE_INFLATION = 1.25, 1.5
_TRUST_IN_FORMULA = 4  # in degrees of freedom
_MOST_RESAMPLED = 20_000_000


class Interval(NamedTuple):
    """Both ends are NaN where no honest interval exists."""

    low: float = math.nan
    high: float = math.nan


class Estimate(NamedTuple):
    value: float
    influence: np.ndarray  # each row's share in the estimate's error; they sum to 0
    among: np.ndarray | None = None  # for a share: the rows that it is a share of

    def by_row(self, rows: int) -> "Estimate":
        """For an estimate over several masked copies of the rows, one after another."""
        among = None if self.among is None else self.among.reshape(-1, rows).mean(0)
        return Estimate(self.value, self.influence.reshape(-1, rows).sum(0), among)

    @classmethod
    def undefined(cls, rows: int) -> "Estimate":
        return cls(math.nan, np.zeros(rows))

    @classmethod
    def share(cls, hits: np.ndarray, among: np.ndarray) -> "Estimate":
        if not among.any():
            return cls.undefined(len(among))
        share = float(hits[among].mean())
        return cls(share, among * (hits - share) / among.sum(), among)

    @classmethod
    def mean(cls, values: np.ndarray) -> "Estimate":
        return cls(float(values.mean()), (values - values.mean()) / len(values))


class Design(NamedTuple):
    """How the tested rows came about."""

    groups: np.ndarray | None = None
    cross_validated: bool = False
    resamples: int = 500
    seed: int = 0

    def rows(self, rows: np.ndarray) -> "Design":
        return self if self.groups is None else self._replace(groups=self.groups[rows])

    def units(self, influence: np.ndarray) -> np.ndarray:
        """The influence of each independent unit: a group, or else a row."""
        if self.groups is None:
            return influence
        return np.bincount(np.unique(self.groups, return_inverse=True)[1], influence)

    @property
    def inflation(self) -> float:
        return _FOLDS_INFLATION if self.cross_validated else 1.0


def _variance(units: np.ndarray) -> tuple[float, float]:
    """The variance, and its degrees of freedom: few, where a few units carry most of it."""
    squares = (units / (np.abs(units).max() or 1)) ** 2
    carrying = squares.sum() ** 2 / (squares @ squares) if squares.any() else 0
    freedom = min(len(units) - 1, max(1.0, 3 * carrying))  # 3 is a normal variable's kurtosis
    return float(units @ units) * len(units) / (len(units) - 1), freedom


def symmetric_interval(estimate: Estimate, design: Design) -> Interval:
    """Student's interval, for an estimate as likely to err upwards as downwards."""
    units = design.units(estimate.influence)
    if len(units) < FEWEST_GROUPS or math.isnan(estimate.value) or not units.any():
        return Interval()
    scale = float(np.abs(units).max())  # so that squares stay finite
    variance, freedom = _variance(units / scale)
    error = scale * math.sqrt(variance * design.inflation)
    reach = float(scipy.special.stdtrit(freedom, 0.975)) * error
    return Interval(estimate.value - reach, estimate.value + reach)


def paired_difference(one: Estimate, other: Estimate, design: Design) -> tuple[float, Interval]:
    """One score less another on the same rows."""
    difference = Estimate(one.value - other.value, one.influence - other.influence)
    return difference.value, symmetric_interval(difference, design)


def share_interval(estimate: Estimate, design: Design) -> Interval:
    """Wilson's interval, on as many independent rows as would vary as much as these do."""
    units, share = design.units(estimate.influence), estimate.value
    if len(units) < FEWEST_GROUPS or estimate.among is None:
        return Interval()
    rows = float(np.count_nonzero(design.units(estimate.among * 1.0)))
    critical = 1.96
    if rows > 1 and units.any():
        variance = _variance(units)[0]
        rows = min(share * (1 - share) / variance, float(np.count_nonzero(estimate.among)))
        if design.groups is not None:
            critical = float(scipy.special.stdtrit(np.count_nonzero(units) - 1, 0.975))
    pull = critical**2 * design.inflation / rows
    middle, reach = share + pull / 2, math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return Interval(max(0, (middle - reach) / (1 + pull)), min(1, (middle + reach) / (1 + pull)))


def skewed_interval(estimate: Estimate, design: Design) -> Interval:
    """The bootstrap-t interval, for a mean of losses, whose few large ones pull it upwards."""
    units = design.units(estimate.influence)
    if len(units) < FEWEST_GROUPS or math.isnan(estimate.value) or not units.any():
        return Interval()
    scale = np.abs(units).max()
    units, rng = units / scale, np.random.default_rng(design.seed)
    ratios = []
    for _ in range(min(design.resamples, max(100, _MOST_RESAMPLED // len(units)))):
        drawn = units[rng.integers(len(units), size=len(units))]
        ratios.append(drawn.mean() / max(drawn.std(), 1e-12))
    error = scale * units.std() * len(units) * math.sqrt(design.inflation)
    low, high = estimate.value - error * np.quantile(ratios, [0.975, 0.025])
    return Interval(float(low), float(high))


def ranking_interval(
    estimate: Estimate, members: tuple[np.ndarray, np.ndarray], design: Design
) -> Interval:
    """For the share of pairs that are ranked rightly, such as an AUC. `members` marks each side.

    As in Wilson's interval for a proportion, a value is in it if the estimate lies within that
    value's own sampling error, here by Newcombe's formula (Statistics in Medicine 25:559). The
    formula is scaled to the variance that the rows show, as far as they are enough to show one.
    """
    units, value = design.units(estimate.influence), estimate.value
    sides = [int(np.count_nonzero(design.units(side * 1.0))) for side in members]
    if len(units) < FEWEST_GROUPS or math.isnan(value) or min(sides) < 2:
        return Interval()

    def formula(auc: np.ndarray | float) -> np.ndarray:
        shape = (1 - auc) / (2 - auc) + auc / (1 + auc)
        return np.asarray(auc * (1 - auc) * (1 + (sum(sides) / 2 - 1) * shape) / math.prod(sides))

    variance, freedom = _variance(units)
    freedom = min(freedom, min(sides) - 1) if variance else 0
    shown = variance / formula(value) if variance and 0 < value < 1 else 1
    scale = (freedom * shown + _TRUST_IN_FORMULA) / (freedom + _TRUST_IN_FORMULA)
    candidates = np.linspace(0, 1, 10_001)
    variances = formula(candidates) * scale * design.inflation
    if design.cross_validated:
        nearness = np.exp(-((candidates - 0.5) ** 2) / (formula(0.5) * 8**2))  # within 8 errors
        variances *= 1 + (_NEAR_CHANCE_INFLATION - 1) * nearness
    errors = np.sqrt(variances)
    inside = candidates[np.abs(candidates - value) <= 1.96 * errors + 5e-5]
    return Interval(min(value, float(inside[0])), max(value, float(inside[-1])))
