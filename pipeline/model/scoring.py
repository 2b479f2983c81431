"""What training needs to judge probabilities: ROC AUC, log loss and a decision threshold."""

from typing import NamedTuple

import numpy as np

from pipeline.settings.params import ThresholdMetric

_IMBALANCED = 0.2


class Curve(NamedTuple):
    """For each distinct score, highest first: the rows that score at least that."""

    scores: np.ndarray
    true_positives: np.ndarray
    false_positives: np.ndarray

    @classmethod
    def of(cls, positive: np.ndarray, scores: np.ndarray) -> "Curve":
        distinct, ranks = np.unique(-scores, return_inverse=True)
        return cls.of_ranks(positive, -distinct, ranks, 1.0)

    @classmethod
    def of_ranks(
        cls,
        positive: np.ndarray,
        distinct: np.ndarray,
        ranks: np.ndarray,
        weights: np.ndarray | float,
    ) -> "Curve":
        counts = (np.bincount(ranks, side * weights).cumsum() for side in (positive, ~positive))
        return cls(distinct, *counts)

    def roc_auc(self) -> float:
        hits, alarms = np.append(0, self.true_positives), np.append(0, self.false_positives)
        pairs = hits[-1] * alarms[-1]
        return float(np.trapezoid(hits, alarms) / pairs) if pairs else np.nan

    def average_precision(self) -> float:
        hits = self.true_positives
        return float(np.sum(np.diff(hits, prepend=0) * self.precision()) / hits[-1])

    def precision(self) -> np.ndarray:
        return np.asarray(self.true_positives / (self.true_positives + self.false_positives))


def scored_classes(labels: np.ndarray, classes: int) -> list[int]:
    """The classes that one-against-the-rest metrics average over: of two, one is enough."""
    return [1] if classes == 2 else np.unique(labels).tolist()


def roc_auc(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """For more than two classes, the mean over those present of each against the rest."""
    classes = scored_classes(labels, probabilities.shape[1])
    return float(np.mean([Curve.of(labels == c, probabilities[:, c]).roc_auc() for c in classes]))


def log_loss(
    labels: np.ndarray, probabilities: np.ndarray, weights: np.ndarray | None = None
) -> float:
    return float(np.average(row_losses(labels, probabilities), weights=weights))


def row_losses(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    return -np.log(probabilities[np.arange(len(labels)), labels].clip(1e-15))


def choose_threshold(
    labels: np.ndarray, probabilities: np.ndarray, metric: ThresholdMetric, positive: int = 1
) -> float | None:
    """The cut on the second class's probability that is best for `metric`. None: likeliest wins."""
    if probabilities.shape[1] != 2 or metric == "none":
        return None
    if metric == "auto" and _IMBALANCED <= labels.mean() <= 1 - _IMBALANCED:
        return None
    scores, tp, fp = Curve.of(labels == 1, probabilities[:, 1])
    if len(scores) < 2:
        return None
    tp, fp, fn, tn = tp[:-1], fp[:-1], tp[-1] - tp[:-1], fp[-1] - fp[:-1]
    if metric == "f1":
        merit = (tp if positive else tn) / (2 * (tp if positive else tn) + fp + fn)
    elif metric == "mcc":
        merit = (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
    elif metric == "accuracy":
        merit = tp + tn
    else:
        merit = tp / (tp + fn) + tn / (tn + fp)
    best = merit.argmax()
    return (float(scores[best]) + float(scores[best + 1])) / 2


def decide(probabilities: np.ndarray, threshold: float | None) -> np.ndarray:
    """Each row's class, as a position."""
    if threshold is None:
        return np.asarray(probabilities.argmax(1))
    return np.asarray(probabilities[:, 1].astype(float) >= threshold, np.intp)
