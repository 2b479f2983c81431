"""Scores for predicted probabilities. Labels are positions among the classes."""

import numpy as np

from pipeline.model.scoring import Curve, decide, log_loss, roc_auc, scored_classes

METRICS = (
    *("roc_auc", "average_precision", "log_loss", "brier", "accuracy"),
    *("balanced_accuracy", "precision", "recall", "f1", "mcc"),
)
_MOST_BOOTSTRAP_DRAWS = 20_000_000


def score(
    labels: np.ndarray, probabilities: np.ndarray, threshold: float | None, positive: int = 1
) -> dict[str, float]:
    """With two classes, ranking and precision are about `positive`; with more, they are means.

    Means leave out the classes that `labels` lacks.
    """
    classes = probabilities.shape[1]
    probabilities = probabilities.astype(float)
    scored = [positive] if classes == 2 else scored_classes(labels, classes)
    curves = [Curve.of(labels == c, probabilities[:, c]) for c in scored]
    table = confusion(labels, decide(probabilities, threshold), classes).astype(float)
    right, actual, predicted, rows = table.diagonal(), table.sum(1), table.sum(0), len(labels)
    spread = np.sqrt((rows**2 - predicted @ predicted) * (rows**2 - actual @ actual))
    truth = probabilities[np.arange(rows), labels]
    squared_error = (np.square(probabilities).sum(1) - 2 * truth + 1).mean()
    scores = {
        "roc_auc": np.mean([curve.roc_auc() for curve in curves]),
        "average_precision": np.mean([curve.average_precision() for curve in curves]),
        "log_loss": log_loss(labels, probabilities),
        "brier": squared_error / (2 if classes == 2 else 1),
        "accuracy": right.sum() / rows,
        "balanced_accuracy": (right / actual.clip(1))[actual > 0].mean(),
        "precision": (right / predicted.clip(1))[scored].mean(),
        "recall": (right / actual.clip(1))[scored].mean(),
        "f1": (2 * right / (actual + predicted).clip(1))[scored].mean(),
        "mcc": (right.sum() * rows - predicted @ actual) / spread if spread else 0,
    }
    return {name: float(value) for name, value in scores.items()}


def confusion(labels: np.ndarray, predictions: np.ndarray, classes: int) -> np.ndarray:
    """Counts, [actual, predicted]."""
    return np.bincount(labels * classes + predictions, minlength=classes**2).reshape(
        classes, classes
    )


def auc_interval(
    labels: np.ndarray, probabilities: np.ndarray, groups: np.ndarray | None, draws: int, seed: int
) -> tuple[float, float]:
    """A 95% percentile bootstrap interval. With `groups`, whole groups are drawn."""
    rng = np.random.default_rng(seed)
    classes = scored_classes(labels, probabilities.shape[1])
    ranked = [(labels == c, *np.unique(-probabilities[:, c], return_inverse=True)) for c in classes]
    units = np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
    count, areas = units.max() + 1, []
    for _ in range(min(draws, max(100, _MOST_BOOTSTRAP_DRAWS // (len(labels) * len(classes))))):
        weights = np.bincount(rng.integers(count, size=count), minlength=count)[units]
        each = np.array([Curve.of_ranks(*ranking, weights).roc_auc() for ranking in ranked])
        if not np.isnan(each).all():
            areas.append(np.nanmean(each))
    low, high = np.quantile(areas or [roc_auc(labels, probabilities)], [0.025, 0.975])
    return float(low), float(high)
