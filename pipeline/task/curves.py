"""One class against the rest: its ROC curve, the area under it, and where to cut it."""

from typing import NamedTuple

import numpy as np

from pipeline.task.intervals import Estimate


class Curve(NamedTuple):
    """For each distinct score, highest first: the rows that score at least that."""

    scores: np.ndarray
    true_positives: np.ndarray
    false_positives: np.ndarray

    @classmethod
    def of(cls, positive: np.ndarray, scores: np.ndarray) -> "Curve":
        distinct, ranks = np.unique(-scores, return_inverse=True)
        return cls(
            -distinct, *(np.bincount(ranks, side).cumsum() for side in (positive, ~positive))
        )

    def roc_auc(self) -> float:
        hits, alarms = np.append(0, self.true_positives), np.append(0, self.false_positives)
        pairs = hits[-1] * alarms[-1]
        return float(np.trapezoid(hits, alarms) / pairs) if pairs else np.nan

    def average_precision(self) -> float:
        hits = self.true_positives
        return float(np.sum(np.diff(hits, prepend=0) * self.precision()) / (hits[-1] or np.nan))

    def precision(self) -> np.ndarray:
        return np.asarray(self.true_positives / (self.true_positives + self.false_positives))


def roc_auc_estimate(positive: np.ndarray, scores: np.ndarray) -> Estimate:
    """A row's influence is DeLong's: the share of the other side that it is ranked rightly with."""
    if positive.all() or not positive.any():
        return Estimate.undefined(len(scores))
    ranks = np.unique(scores, return_inverse=True)[1]
    hits, alarms = (np.bincount(ranks, side) for side in (positive, ~positive))
    hits_below, alarms_below = ((n.cumsum() - n / 2)[ranks] / n.sum() for n in (hits, alarms))
    right = np.where(positive, alarms_below, 1 - hits_below)
    area = float(right[positive].mean())
    return Estimate(area, (right - area) / np.where(positive, hits.sum(), alarms.sum()))


def best_cut(curve: Curve, metric: str, about_positives: bool) -> float | None:
    """The score from which saying "positive" is best for `metric`. F1 may be the other side's."""
    scores, tp, fp = curve
    if len(scores) < 2 or not tp[-1] or not fp[-1]:
        return None
    tp, fp, fn, tn = tp[:-1], fp[:-1], tp[-1] - tp[:-1], fp[-1] - fp[:-1]
    if metric == "f1":
        merit = (tp if about_positives else tn) / (2 * (tp if about_positives else tn) + fp + fn)
    elif metric == "mcc":
        merit = (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
    elif metric == "accuracy":
        merit = tp + tn
    else:
        merit = tp / (tp + fn) + tn / (tn + fp)
    best = merit.argmax()
    return (float(scores[best]) + float(scores[best + 1])) / 2


def cut_for_sensitivity(positive: np.ndarray, scores: np.ndarray, wanted: float) -> float | None:
    """The highest cut that is expected to find this share of new positive rows.

    A new positive row is as likely to fall in any of the n + 1 gaps between n known ones.
    """
    known = np.sort(scores[positive])
    if not len(known):
        return None
    lowest_found = known[max(0, int((1 - wanted) * (len(known) + 1) + 1e-9) - 1)]
    return float(lowest_found + scores[scores < lowest_found].max(initial=0)) / 2
