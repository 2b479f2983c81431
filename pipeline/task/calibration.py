"""Whether predicted risks can be taken at their word, and what acting on them is worth."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy  # its parts load when first used, which a prediction never does

from pipeline.task.base import Metric
from pipeline.task.intervals import Design, Estimate, Interval, symmetric_interval

METRICS = {
    "calibration_slope": Metric(
        "Calibration slope", "1 is ideal; below 1, predictions are too extreme; above, too timid", 0
    ),
    "observed_to_expected": Metric(
        "Observed to expected", "events seen for each one predicted; above 1, risks are too low", 0
    ),
}
_SUREST = 1e-6  # a risk of 0 or 1 has no log odds
_FEWEST_EVENTS = 3
_EVENTS_A_KNOT = 25
_STEPS = 40


class Risks(NamedTuple):
    """Predicted risks of an event, and whether it came. Weights make up for censored rows."""

    happened: np.ndarray
    risks: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, happened: np.ndarray, risks: np.ndarray) -> "Risks":
        return cls(happened, risks.astype(float), np.ones(len(risks)))

    def estimates(self) -> dict[str, Estimate]:
        return {"calibration_slope": self.slope(), "observed_to_expected": self.ratio()}

    def slope(self) -> Estimate:
        """Of a logistic regression of the outcome on the log odds of the risk."""
        fit = self._fit(np.column_stack([np.ones(len(self.risks)), _log_odds(self.risks)]))
        if fit is None:
            return Estimate.undefined(len(self.risks))
        coefficients, influence = fit
        return Estimate(float(coefficients[1]), influence[:, 1])

    def ratio(self) -> Estimate:
        """Observed events over expected ones."""
        if not (expected := self.risks.sum()) > 0:
            return Estimate.undefined(len(self.risks))
        observed = self.weights * self.happened
        ratio = float(observed.sum() / expected)
        return Estimate(ratio, (observed - ratio * self.risks) / expected)

    def curve(self, design: Design) -> np.ndarray | None:
        """Risks, the observed share at each and its interval's ends: [4, points].

        It is a logistic regression on a natural spline of the log odds, with more knots for more
        events, drawn where the middle 98% of the risks lie.
        """
        odds = _log_odds(self.risks)
        count = int(np.clip(self._rarer_side() // _EVENTS_A_KNOT, 3, 5))
        knots = np.unique(np.quantile(odds, np.linspace(0.05, 0.95, count)))
        fit = self._fit(_natural_spline(odds, knots))
        if fit is None:
            return None
        coefficients, influence = fit
        low, high = np.quantile(self.risks, [0.01, 0.99])
        shown = np.linspace(low, high, 60)
        points = [
            Estimate(float(terms @ coefficients), influence @ terms)
            for terms in _natural_spline(_log_odds(shown), knots)
        ]
        lines = [(point.value, *symmetric_interval(point, design)) for point in points]
        return np.vstack([shown, scipy.special.expit(lines).T])

    def _rarer_side(self) -> int:
        return int(np.bincount(self.happened[self.weights > 0], minlength=2).min())

    def _fit(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """Coefficients by Newton's method, and each row's influence on them.

        None if the events are too few, or the terms separate them perfectly.
        """
        if self._rarer_side() < _FEWEST_EVENTS:
            return None
        coefficients = np.zeros(terms.shape[1])
        for _ in range(_STEPS):
            fitted = scipy.special.expit(terms @ coefficients)
            curvatures = self.weights * fitted * (1 - fitted)
            information = terms.T @ (terms * curvatures[:, None])
            if np.linalg.cond(information) > 1e12:
                return None
            moves = terms @ np.linalg.inv(information)
            influence = moves * (self.weights * (self.happened - fitted))[:, None]
            step = influence.sum(0)
            coefficients += step
            if np.abs(step).max() < 1e-7:
                # A row pulls the fit towards itself, so its error understates its influence.
                leverage = curvatures * (moves * terms).sum(1)
                return coefficients, influence / (1 - leverage.clip(max=0.9))[:, None]
        return None


def calibration_interval(metric: str, estimate: Estimate, design: Design) -> Interval:
    if metric == "calibration_slope":
        return symmetric_interval(estimate, design)
    if not (ratio := estimate.value) > 0:
        return Interval()
    low, high = symmetric_interval(Estimate(math.log(ratio), estimate.influence / ratio), design)
    return Interval(math.exp(low), math.exp(min(high, 700)))


def net_benefit(
    risks: np.ndarray, cuts: np.ndarray, event_share: Callable[[np.ndarray], float]
) -> np.ndarray:
    """Of treating the rows whose risk reaches each cut: events caught for each row, less false
    alarms at the cut's odds. `event_share` gives the share of events among the rows it is shown."""
    benefits = []
    for cut in cuts:
        treated = risks >= cut
        share = event_share(treated) if treated.any() else 0
        benefits.append(treated.mean() * (share - (1 - share) * cut / (1 - cut)))
    return np.array(benefits)


def _log_odds(risks: np.ndarray) -> np.ndarray:
    return np.asarray(scipy.special.logit(risks.clip(_SUREST, 1 - _SUREST)))


def _natural_spline(x: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Terms of a curve that is cubic between the knots and straight beyond them."""
    cubes = (x[:, None] - knots).clip(0) ** 3
    ramps = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([np.ones(len(x)), x, ramps[:, :-1] - ramps[:, -1:]])
