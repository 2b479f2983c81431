"""What features are worth, found by hiding them. NAIM needs no stand-in values for that.

Each fold's model ranks the features on its training rows, and is judged on its test rows. The
passes over the rows are bounded, whatever the number of features.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipeline.predictor.base import Predictor
from pipeline.predictor.encoding import NOT_ASKED
from pipeline.task.dataset import Dataset
from pipeline.task.intervals import Design, Interval, paired_difference

_CANDIDATES = 40  # of a wider table, the others are hidden only together
_ROUNDS = 3
_STEPS = 12
_JUDGING_ROWS, _JUDGING_CELLS = 5000, 200_000
_RANKING_ROWS = 30, 200
_SCREENING_ROWS, _SCREENING_BINS = 1000, 4
_CELLS_A_CALL = 500_000


class Tested(NamedTuple):
    """A model, rows to rank the features on, and other rows that it did not learn from."""

    model: Predictor
    ranking_rows: np.ndarray
    test_rows: np.ndarray


class Change(NamedTuple):
    """From the score with every feature."""

    score: float
    interval: Interval
    loss: float


class Worth(NamedTuple):
    ranking: list[str]  # the published model's, most useful first
    by_feature: dict[str, Change]  # with this one hidden; the largest loss first
    by_kept: dict[int, Change]  # with only so many kept; the most first
    rows: int  # that judged


def worth_of_features(
    dataset: Dataset, tested: Sequence[Tested], published: Predictor, design: Design
) -> Worth:
    """`design` is of all the test rows, in the order of the table."""
    names, task = dataset.schema.features, dataset.task
    every_test_row = np.sort(np.concatenate([fold.test_rows for fold in tested]))
    size = min(_JUDGING_ROWS, max(500, _JUDGING_CELLS // len(names)))
    rows = sample_rows(dataset, every_test_row, size)
    counts = _kept_counts(len(names))

    # Where a fold does not hide a feature alone, its answers stay as they are.
    whole = published.predict(dataset.features.rows(rows[:1])).repeat(len(rows), axis=0)
    without: dict[int, list[tuple[np.ndarray, np.ndarray]]] = {}
    keeping = np.array([whole] * len(counts))
    for model, ranking_rows, test_rows in tested:
        order = rank_features(model, dataset, ranking_rows)
        if not len(own := np.flatnonzero(np.isin(rows, test_rows))):
            continue
        values, alone = model.encoding.encode(dataset.features.rows(rows[own])), order[:_CANDIDATES]
        whole[own] = model.answer(values)
        keeping[:, own] = _hiding(model, values, [order[count:] for count in counts])
        for i, answers in zip(alone, _hiding(model, values, [[i] for i in alone]), strict=True):
            without.setdefault(i, []).append((own, answers))

    targets, design = dataset.targets[rows], design.rows(np.searchsorted(every_test_row, rows))
    full = task.estimates(targets, whole)[task.headline]
    full_loss = task.row_losses(targets, whole).mean()

    def change(answers: np.ndarray) -> Change:
        difference = paired_difference(
            task.estimates(targets, answers)[task.headline], full, design
        )
        return Change(*difference, float(task.row_losses(targets, answers).mean() - full_loss))

    by_feature = {}
    for i, parts in without.items():
        answers = whole.copy()
        for own, part in parts:
            answers[own] = part
        by_feature[names[i]] = change(answers)
    largest = sorted(by_feature, key=lambda name: -by_feature[name].loss)[:_CANDIDATES]
    if len(tested) > 1:
        order = rank_features(published, dataset, np.arange(len(dataset.targets)))
    return Worth(
        ranking=[names[i] for i in order],
        by_feature={name: by_feature[name] for name in largest},
        by_kept={count: change(each) for count, each in zip(counts, keeping, strict=True)},
        rows=len(rows),
    )


def rank_features(model: Predictor, dataset: Dataset, rows: np.ndarray) -> list[int]:
    """Most useful first, by how far the answers move without them.

    That needs no outcomes, whose noise would take many more rows to see through. Twins cover for
    each other, so a round drops one at a time, and the next round ranks the rest afresh.
    """
    size = int(np.clip(len(rows) // 6, *_RANKING_ROWS))
    values = model.encoding.encode(dataset.features.rows(sample_rows(dataset, rows, size)))
    whole, left = model.answer(values), screened(model, dataset, rows)
    scale = np.abs(whole).max() or 1  # so that squares stay finite
    left, dropped = left[:_CANDIDATES], left[_CANDIDATES:]

    def moves(each: list[int]) -> list[float]:
        answers = _hiding(model, values, [[i, *dropped] for i in each])
        return list(np.square((answers - whole) / scale).mean((1, 2)))

    a_round = math.ceil(len(left) / _ROUNDS)
    while len(left) > 1:
        move_of = dict(zip(left, moves(left), strict=True))
        for _ in range(min(a_round, len(left) - 1)):
            # The cheapest may have become dear since its twin went: look at a few again.
            cheapest = sorted(left, key=move_of.__getitem__)[:3]
            before = min(move_of.values())
            again = dict(zip(cheapest, moves(cheapest), strict=True))
            rise = min(again.values()) - before
            move_of = {i: again.get(i, move_of[i] + rise) for i in left}
            least = min(again, key=again.__getitem__)
            left.remove(least)
            dropped.insert(0, least)
    return left + dropped


def screened(model: Predictor, dataset: Dataset, rows: np.ndarray) -> list[int]:
    """The features by how much of the answers' variance their own bins explain, beyond chance."""
    if len(dataset.schema.features) <= _CANDIDATES:
        return list(range(len(dataset.schema.features)))
    features = dataset.features.rows(sample_rows(dataset, rows, _SCREENING_ROWS))
    answers = model.predict(features)
    answers = (answers - answers.mean(0)) / (np.abs(answers).max() or 1)
    by_chance, explained = np.square(answers).mean(0).sum(), []
    for i, column in enumerate(features.values.T):
        if i not in features.categories:
            ranks = np.searchsorted(np.sort(column), column)
            if len(np.unique(ranks)) > _SCREENING_BINS:
                column = np.where(np.isnan(column), -1, ranks * _SCREENING_BINS // len(column))
        _, bins, sizes = np.unique(column, return_inverse=True, return_counts=True)
        sums = np.array([np.bincount(bins, each) for each in answers.T])
        explained.append((np.square(sums) / sizes).sum() - by_chance * (len(sizes) - 1))
    return np.argsort(-np.array(explained), kind="stable").tolist()


def _hiding(model: Predictor, values: np.ndarray, each: Sequence[list[int]]) -> np.ndarray:
    """The answers with each list of features hidden in turn: [lists, rows, width]."""
    step, answers = max(1, _CELLS_A_CALL // values.size), []
    for start in range(0, len(each), step):
        copies = np.array([values] * len(each[start : start + step]))
        for copy, hidden in zip(copies, each[start:], strict=False):
            copy[:, hidden] = NOT_ASKED
        answers.append(model.answer(np.concatenate(copies)))
    return np.concatenate(answers).reshape(len(each), len(values), -1)


def _kept_counts(features: int) -> list[int]:
    """From most to fewest, in finer steps where few are left."""
    if features <= _STEPS + 3:
        return list(range(features - 1, 0, -1))
    even = features * np.array([0.95, 0.8, 0.6, 0.4])
    top = min(features * 0.9, _CANDIDATES)
    counts = np.round([*even, *np.geomspace(1, top, _STEPS)]).astype(int)
    return np.unique(counts)[::-1].tolist()


def sample_rows(dataset: Dataset, rows: np.ndarray, size: int) -> np.ndarray:
    """About so many of the rows, in their order, with every stratum in proportion."""
    if len(rows) <= size:
        return rows
    shuffled = np.random.default_rng(0).permutation(rows)
    strata = dataset.task.strata(dataset.targets[shuffled])
    parts = [shuffled[strata == stratum] for stratum in np.unique(strata)]
    return np.sort(np.concatenate([p[: math.ceil(len(p) * size / len(rows))] for p in parts]))
