"""Features that give the label away, alone or together."""

from typing import Any, NamedTuple, Self

import numpy as np

from pipeline.table.splits import draw_lots
from pipeline.task.dataset import Dataset

_LEAK_ACCURACY = 0.95
_SAMPLE, _FOREST_SAMPLE = 20_000, 6_000
_FEWEST_JUDGED = 10  # rows of each class, for a forest's score to mean anything
_MOST_TOGETHER = 4
_PROMISING = 0.9  # a forest's accuracy with that many, some of which only distract it
_NEGLIGIBLE = 0.01


class _Halves(NamedTuple):
    """A sample in two halves that share no group, so that knowing a person counts for nothing."""

    values: np.ndarray
    labels: np.ndarray
    half: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset, size: int) -> Self:
        rows = np.sort(np.random.default_rng(0).permutation(len(dataset.lines))[:size])
        labels = np.unique(dataset.task.coarse(dataset.targets)[rows], return_inverse=True)[1]
        lots = draw_lots(labels, dataset.keys.rows(rows), seed=0)
        return cls(dataset.features.values[rows], labels, (lots < 0.5).astype(int))


def likely_leaks(dataset: Dataset) -> dict[str, float]:
    """Features whose bins, gap included, learned on half the rows, name the other half's class."""
    sample, labels, half = _Halves.of(dataset, _SAMPLE)
    classes, weights = labels.max() + 1, 1 / np.bincount(labels)[labels]
    most_bins = min(128, max(classes + 1, len(labels) // 10))
    leaks = {}
    for i, name in enumerate(dataset.schema.features):
        values = sample[:, i]
        distinct, bins = np.unique(values, return_inverse=True)
        if i not in dataset.features.categories and len(distinct) > most_bins:
            ranks = np.searchsorted(np.sort(values), values)
            bins = np.where(np.isnan(values), most_bins, ranks * most_bins // len(labels))
        votes = np.zeros((2, bins.max() + 1, classes))
        np.add.at(votes, (half, bins, labels), weights)
        accuracy = np.average(votes.argmax(2)[1 - half, bins] == labels, weights=weights)
        if accuracy >= _LEAK_ACCURACY and classes > 1:
            leaks[name] = round(float(accuracy), 4)
    return leaks


def joint_leak(dataset: Dataset, alone: dict[str, float]) -> dict[str, Any] | None:
    """A few features, other than those that leak `alone`, from which a forest reads the class.

    They are its two favourites, and those of the next that it cannot do without.
    """
    names, sample = dataset.schema.features, _Halves.of(dataset, _FOREST_SAMPLE)
    columns = [i for i, name in enumerate(names) if name not in alone]
    judged = np.bincount(sample.labels[sample.half == 1], minlength=sample.labels.max() + 1)
    if len(columns) < 2 or len(judged) < 2 or judged.min() < _FEWEST_JUDGED or sample.half.all():
        return None
    _, ranked = _forest(sample, columns)
    kept = ranked[-_MOST_TOGETHER:]
    accuracy, _ = _forest(sample, kept)
    if accuracy < _PROMISING:
        return None
    for minor in kept[:-2]:
        rest = [i for i in kept if i != minor]
        if (without := _forest(sample, rest)[0]) >= accuracy - _NEGLIGIBLE:
            accuracy, kept = without, rest
    if accuracy < _LEAK_ACCURACY:
        return None
    return {"features": [names[i] for i in sorted(kept)], "accuracy": round(accuracy, 4)}


def _forest(sample: _Halves, columns: list[int]) -> tuple[float, list[int]]:
    """Balanced accuracy on the second half, and the columns from the least used to the most."""
    from sklearn.ensemble import RandomForestClassifier  # not at the top: loading a model is quick
    from sklearn.metrics import balanced_accuracy_score

    values, learns = sample.values[:, columns].clip(-1e30, 1e30), sample.half == 0
    forest = RandomForestClassifier(
        20, max_depth=10, min_samples_leaf=3, class_weight="balanced", random_state=0
    )
    if len(columns) <= _MOST_TOGETHER:
        forest.set_params(max_features=None)
    forest.fit(values[learns], sample.labels[learns])
    accuracy = balanced_accuracy_score(sample.labels[~learns], forest.predict(values[~learns]))
    return float(accuracy), [columns[i] for i in np.argsort(forest.feature_importances_)]
