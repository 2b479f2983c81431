"""Testing suggestions: start from empty rows, and reveal their values one pick at a time.

Every way to pick passes over a value that the row lacks, as that could not be revealed.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pipeline.predictor.base import Predictor
from pipeline.predictor.encoding import NOT_ASKED
from pipeline.predictor.importance import Tested, sample_rows, screened
from pipeline.predictor.suggestions import Option
from pipeline.task.dataset import Dataset, Labelled

PICKS = 8
SUGGESTED, FIXED, RANDOM = "as suggested", "best fixed order", "random order"
_RANDOM_ORDERS = 5
_MOST_SCREENED = 60

Priorities = Callable[[np.ndarray], np.ndarray]  # from the cells shown so far, for every cell


class Effort(NamedTuple):
    """At most so many."""

    test_rows: int  # over all folds
    training_rows: int  # on which a fold chooses its fixed order
    candidates: int  # features that the suggested and the fixed order pick among


class Curves(NamedTuple):
    scores: pd.DataFrame  # the headline metric, by the number of picks and the way to pick
    rows: int


def pick_curves(dataset: Dataset, tested: Sequence[Tested], effort: Effort) -> Curves:
    """Folds take their turn until there are enough test rows, as each needs its own order."""
    rows, answers = np.empty(0, int), defaultdict(list)
    for model, training_rows, test_rows in tested:
        if len(rows) >= effort.test_rows:
            break
        own = sample_rows(dataset, test_rows, effort.test_rows - len(rows))
        candidates = _candidates(model, dataset, training_rows)[: effort.candidates]
        train = dataset.labelled(sample_rows(dataset, training_rows, effort.training_rows))
        values = model.encoding.encode(dataset.features.rows(own))
        for way, found in _answers_by_pick(model, values, train, candidates).items():
            answers[way].append(found)
        rows = np.append(rows, own)

    def curve(parts: list[np.ndarray]) -> np.ndarray:
        orders, targets = np.concatenate(parts, axis=2), dataset.targets[rows]
        merits = [[dataset.task.merit(targets, each) for each in order] for order in orders]
        return np.asarray(np.mean(merits, axis=0))

    scores = pd.DataFrame({way: curve(parts) for way, parts in answers.items()})
    return Curves(scores.set_axis(scores.index + 1), len(rows))


def _candidates(model: Predictor, dataset: Dataset, rows: np.ndarray) -> list[Option]:
    """Features that bear on the answers, by their worth to an empty row."""
    names = model.schema.features
    options = [Option(names[i], [i]) for i in screened(model, dataset, rows)[:_MOST_SCREENED]]
    worth = model.suggest(np.full((1, len(names)), NOT_ASKED), options).worth[0]
    return [options[i] for i in np.argsort(-worth, kind="stable")]


def _answers_by_pick(
    model: Predictor, values: np.ndarray, train: Labelled, candidates: list[Option]
) -> dict[str, np.ndarray]:
    """For each way to pick, [orders, picks, rows, width]."""
    order = _best_order(model, train, [each.features[0] for each in candidates])
    fixed, rng = np.zeros(values.shape[1]), np.random.default_rng(0)
    fixed[order] = np.arange(len(order), 0, -1)
    ways: dict[str, list[Priorities]] = {
        SUGGESTED: [lambda shown: model.suggest(shown, candidates).by_feature()],
        FIXED: [lambda shown: fixed],
        RANDOM: [lambda shown: rng.random(shown.shape)] * _RANDOM_ORDERS,
    }
    return {way: np.array([_reveal(model, values, each) for each in ways[way]]) for way in ways}


def _reveal(model: Predictor, values: np.ndarray, priorities: Priorities) -> np.ndarray:
    shown, rows, answers = np.full_like(values, NOT_ASKED), np.arange(len(values)), []
    for _ in range(min(PICKS, values.shape[1])):
        is_left = np.isfinite(values) & ~np.isfinite(shown)
        picked = np.where(is_left, priorities(shown), -np.inf).argmax(1)
        cells = rows[is_left.any(1)], picked[is_left.any(1)]
        shown[cells] = values[cells]
        answers.append(model.answer(shown))
    return np.array(answers)


def _best_order(model: Predictor, train: Labelled, candidates: list[int]) -> list[int]:
    """Forward selection: each time, the feature that most improves the headline metric."""
    task, values = model.task, model.encoding.encode(train.features)
    values[~np.isfinite(values)] = NOT_ASKED  # as in `_reveal`, a blank is never shown
    shown, left, order = np.full_like(values, NOT_ASKED), list(candidates), list[int]()

    def merit_with(feature: int) -> float:
        tried = shown.copy()
        tried[:, feature] = values[:, feature]
        merit = task.merit(train.targets, model.answer(tried))
        return merit * task.metrics[task.headline].direction

    while left and len(order) < PICKS:
        left.sort(key=merit_with, reverse=True)
        order.append(left.pop(0))
        shown[:, order[-1]] = values[:, order[-1]]
    return order + left
