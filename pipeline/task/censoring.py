"""Scores for right-censored times. Targets are [rows, 2]: the duration, then 1 for an event."""

import numpy as np

from pipeline.task.intervals import Estimate

_LEAST_FOLLOWED = 0.05  # beyond the time when fewer are still followed, weights would be wild


class KaplanMeier:
    """The share without an event over time or, `of_censoring`, the share still followed."""

    def __init__(self, targets: np.ndarray, of_censoring: bool = False) -> None:
        self.times, places, counts = np.unique(
            targets[:, 0], return_inverse=True, return_counts=True
        )
        events = np.bincount(places, targets[:, 1])
        at_risk = counts[::-1].cumsum()[::-1]
        # At one moment, events come before censoring.
        hazard = (
            (counts - events) / (at_risk - events).clip(1) if of_censoring else events / at_risk
        )
        self._left = np.append(1, np.cumprod(1 - hazard))

    def at(self, times: np.ndarray | float) -> np.ndarray:
        return np.asarray(self._left[np.searchsorted(self.times, times, "right")])

    def before(self, times: np.ndarray) -> np.ndarray:
        return np.asarray(self._left[np.searchsorted(self.times, times, "left")])


def followed_times(targets: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Which of the times have an event before them and enough rows followed beyond."""
    first_event = targets[targets[:, 1] > 0, 0].min(initial=np.inf)
    is_followed = KaplanMeier(targets, of_censoring=True).at(times) >= _LEAST_FOLLOWED
    return np.asarray((times >= first_event) & (times < targets[:, 0].max()) & is_followed)


def outcomes_by(targets: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each row had its event by each time, and its weight there: both [rows, times].

    A row that was censored earlier weighs nothing, and the others make up for it.
    """
    followed, (durations, events) = KaplanMeier(targets, of_censoring=True), targets.T
    is_over = durations[:, None] <= times
    weights = np.where(
        is_over, (events / followed.before(durations))[:, None], 1 / followed.at(times)
    )
    return is_over & (events[:, None] > 0), weights


def brier_by_row(targets: np.ndarray, times: np.ndarray, risks: np.ndarray) -> np.ndarray:
    """Each row's weighted squared error, averaged over the span of the times."""
    happened, weights = outcomes_by(targets, times)
    errors = weights * np.square(happened - risks)
    if len(times) == 1:
        return np.asarray(errors[:, 0])
    return np.asarray(np.trapezoid(errors, times) / np.ptp(times))


def auc_by(targets: np.ndarray, time: float, risks: np.ndarray) -> float:
    """How often a row with an event by `time` has a higher risk than one that lasts beyond it."""
    happened, weights = (part[:, 0] for part in outcomes_by(targets, np.array([time])))
    ranks = np.unique(risks, return_inverse=True)[1]
    cases, controls = (np.bincount(ranks, weights * side) for side in (happened, ~happened))
    return float(cases @ (controls.cumsum() - controls / 2) / (cases.sum() * controls.sum()))


def concordance(targets: np.ndarray, scores: np.ndarray) -> Estimate:
    """Harrell's: of the pairs whose order is known, the share whose earlier row scores higher."""
    events, order, ranks = targets[:, 1], _order(targets), _ranks(scores)
    everyone = np.ones(len(events))
    right_as_earlier, as_earlier = (events * part for part in _later(order, ranks, everyone))
    right_as_later, as_later = _later(order.max() - order, ranks.max() - ranks, events)
    if not (pairs := as_earlier.sum()):
        return Estimate(np.nan, np.zeros(len(events)))
    share = float(right_as_earlier.sum() / pairs)
    right = right_as_earlier + right_as_later
    return Estimate(share, (right - share * (as_earlier + as_later)) / pairs)


def weighted_concordance(targets: np.ndarray, scores: np.ndarray) -> float:
    """Uno's, which does not depend on how long the rows happened to be followed."""
    followed = KaplanMeier(targets, of_censoring=True).before(targets[:, 0])
    weights = targets[:, 1] * (followed >= _LEAST_FOLLOWED) / followed**2
    right, pairs = _later(_order(targets), _ranks(scores), np.ones(len(scores)))
    return float(weights @ right / (weights @ pairs or np.nan))


def _ranks(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]


def _order(targets: np.ndarray) -> np.ndarray:
    """A row that is censored at the moment of an event outlasted it."""
    return _ranks(2 * _ranks(targets[:, 0]) + (targets[:, 1] == 0))


def _later(
    order: np.ndarray, ranks: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the weight of the later rows that rank lower (ties count half), and of all.

    Any two places in the order first differ in one bit, so a sort for each bit finds all pairs.
    """
    lower, span = np.zeros(len(order)), ranks.max() + 1
    for bit in range(int(order.max()).bit_length()):
        starts, is_late = (order >> (bit + 1)) * span, (order >> bit) % 2 == 1
        keys = starts + ranks
        by_key = np.argsort(keys)
        late, early = by_key[is_late[by_key]], by_key[~is_late[by_key]]
        sums = np.append(0, weights[late].cumsum())
        below, up_to = (
            sums[keys[late].searchsorted(keys[early], side)] for side in ("left", "right")
        )
        lower[early] += (below + up_to) / 2 - sums[keys[late].searchsorted(starts[early])]
    return lower, weights.sum() - np.bincount(order, weights).cumsum()[order]
