"""Which values a missing cell might turn out to have, given the rest of its row.

This is a Gaussian copula with a few factors. Each feature is a ladder of values, and a row's rung
is set by a normal score that correlates with the other features' scores. It only proposes values
to ask a predictor about: no prediction is made from it. It holds no row.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np
import scipy

from pipeline.predictor.encoding import Encoding, mid_ranks
from pipeline.table.anonymity import FEWEST_ROWS, pooled
from pipeline.task.base import Task

_MOST_RUNGS = 24
_MOST_FACTORS, _ROWS_A_FACTOR = 32, 10
_MOST_SHARED = 0.98  # of a score's variance
_FACTOR_ROUNDS = 12
_FEW_PAIRS = 10  # correlations from about this few rows are halved
_MOST_CELLS, _FEWEST_SAMPLED = 1_000_000, 1000
# A ladder of many rungs is probed once in each of these slices of its probability.
_SLICE_ENDS = np.array([0.1, 0.35, 0.65, 0.9])
PROBES = len(_SLICE_ENDS) + 1


class Probes(NamedTuple):
    """Values for cells and the chance that each stands for, both [cells, PROBES]."""

    values: np.ndarray
    chances: np.ndarray


@dataclass(frozen=True)
class Ladder:
    values: list[float]  # encoded
    shares: list[float]  # of the observed training cells
    is_numeric: bool

    @classmethod
    def of_numbers(cls, observed: np.ndarray) -> Self:
        values, counts = pooled(*np.unique(observed, return_counts=True))
        if len(values) > _MOST_RUNGS:
            finer_in_tails = np.arcsin(np.sqrt(mid_ranks(counts))) * 2 / np.pi
            rungs = np.unique((finer_in_tails * _MOST_RUNGS).astype(int), return_inverse=True)[1]
            sums, counts = np.bincount(rungs, values * counts), np.bincount(rungs, counts)
            values = sums / counts
        return cls(_rounded(values), _rounded(counts / counts.sum()), True)

    @classmethod
    def of_categories(cls, observed: np.ndarray, targets: np.ndarray) -> Self:
        """The commonest categories, in the order of their targets, so that neighbours are alike."""
        values, places, counts = np.unique(observed, return_inverse=True, return_counts=True)
        leaning = np.bincount(places, targets - targets.mean()) / (counts + _FEW_PAIRS)
        kept = np.argsort(-counts, kind="stable")[:_MOST_RUNGS]
        kept = kept[np.argsort(leaning[kept], kind="stable")]
        return cls(_rounded(values[kept]), _rounded(counts[kept] / counts[kept].sum()), False)

    @cached_property
    def ends(self) -> np.ndarray:
        """The score at which each rung but the last gives way to the next."""
        return _normal_scores(np.cumsum(self.shares)[:-1] / np.sum(self.shares))

    @cached_property
    def _rung_scores(self) -> np.ndarray:
        shares = np.array(self.shares) / np.sum(self.shares)
        scores = _normal_scores(mid_ranks(shares))
        scores -= shares @ scores
        return scores / (math.sqrt(shares @ scores**2) or 1)

    def scores(self, column: np.ndarray) -> np.ndarray:
        """Scores of variance 1; NaN where a cell says nothing about other features."""
        if len(self.values) < 2:
            return np.full(len(column), np.nan)
        if self.is_numeric:
            scores = np.interp(column, self.values, self._rung_scores)
            return np.where(np.isfinite(column), scores, np.nan)
        is_on = column[:, None] == self.values
        return np.where(is_on.any(1), is_on @ self._rung_scores, np.nan)

    def probes(self, middles: np.ndarray, spreads: np.ndarray) -> Probes:
        """For cells whose scores are normal with these middles and spreads."""
        rungs = len(self.values)
        below = scipy.special.ndtr((self.ends - middles[:, None]) / spreads[:, None])
        chances = np.diff(below, prepend=0, append=1)  # [cells, rungs]
        slices = np.broadcast_to(np.arange(rungs), chances.shape)
        if rungs > PROBES:
            slices = np.searchsorted(_SLICE_ENDS, chances.cumsum(1) - chances / 2)
        within = chances[:, None] * (slices[:, None] == np.arange(PROBES)[:, None])
        totals = within.sum(2)  # [cells, PROBES]
        means = within @ self._rung_scores / totals.clip(1e-12)
        if self.is_numeric:
            return Probes(np.interp(means, self._rung_scores, self.values), totals)
        nearest = np.abs(means[..., None] - self._rung_scores).argmin(2)
        return Probes(np.array(self.values)[nearest], totals)


class Belief(NamedTuple):
    """What rows' observed cells say about the factors."""

    means: np.ndarray  # [rows, factors]
    roots: np.ndarray  # [rows, factors, factors]: the covariance is root @ root.T


@dataclass(frozen=True)
class Population:
    ladders: list[Ladder]
    loadings: list[list[float]]  # [features, factors]
    uncertainty: float  # of the outcomes; worth is measured against it

    @classmethod
    def learn(cls, task: Task, encoding: Encoding, values: np.ndarray, targets: np.ndarray) -> Self:
        """From encoded training rows, or an even sample of them."""
        step = math.ceil(len(values) / max(_FEWEST_SAMPLED, _MOST_CELLS // values.shape[1]))
        sample, classes = values[::step], task.coarse(targets)[::step]
        ladders = []
        for column, categories in zip(sample.T, encoding.categories, strict=True):
            seen = np.isfinite(column)
            if seen.sum() < FEWEST_ROWS:
                ladders.append(Ladder([], [], False))
            elif categories is None:
                ladders.append(Ladder.of_numbers(column[seen]))
            else:
                ladders.append(Ladder.of_categories(column[seen], classes[seen]))
        loadings = _factors(_scores(ladders, sample))
        return cls(ladders, loadings.round(3).tolist(), task.outcomes().uncertainty(targets) or 1.0)

    def belief(self, values: np.ndarray) -> Belief:
        known = np.flatnonzero(np.isfinite(values).any(0))
        scores = _scores([self.ladders[i] for i in known], values[:, known])
        loadings, weights = self._loadings[known], ~np.isnan(scores) / self._own_variances[known]
        precision = np.eye(loadings.shape[1]) + (loadings.T * weights[:, None]) @ loadings
        roots = np.linalg.inv(np.linalg.cholesky(precision)).swapaxes(1, 2)
        evidence = (np.nan_to_num(scores) * weights) @ loadings
        return Belief((roots @ (evidence[:, None] @ roots).swapaxes(1, 2))[..., 0], roots)

    def probes(self, belief: Belief, feature: int) -> Probes:
        loading = self._loadings[feature]
        variances = np.square(loading @ belief.roots).sum(1) + self._own_variances[feature]
        return self.ladders[feature].probes(belief.means @ loading, np.sqrt(variances))

    def draws(self, belief: Belief, features: list[int], count: int) -> np.ndarray:
        """Values of several features together, [rows, count, features]. Rows share their luck."""
        loadings, factors = self._loadings[features], self._loadings.shape[1]
        luck = np.random.default_rng(0).normal(size=(count // 2, factors + len(features)))
        shared, own = np.hsplit(np.concatenate([luck, -luck]), [factors])
        scores = (belief.means[:, None] + shared @ belief.roots.swapaxes(1, 2)) @ loadings.T
        scores += own * np.sqrt(self._own_variances[features])
        for i, ladder in enumerate(self.ladders[feature] for feature in features):
            scores[..., i] = np.array(ladder.values)[np.searchsorted(ladder.ends, scores[..., i])]
        return np.asarray(scores)

    @cached_property
    def _loadings(self) -> np.ndarray:
        return np.array(self.loadings)

    @cached_property
    def _own_variances(self) -> np.ndarray:
        return np.asarray(1 - np.square(self._loadings).sum(1))


def _scores(ladders: list[Ladder], values: np.ndarray) -> np.ndarray:
    scores = np.empty(values.shape)
    for i, ladder in enumerate(ladders):
        scores[:, i] = ladder.scores(values[:, i])
    return scores


def _factors(scores: np.ndarray) -> np.ndarray:
    """Loadings [features, factors] by principal-axis factoring, one power step a round."""
    seen, filled = (~np.isnan(scores)).astype(np.float32), np.nan_to_num(scores).astype(np.float32)
    reduced = (filled.T @ filled / (seen.T @ seen + _FEW_PAIRS)).clip(-1, 1)
    count = max(1, min(_MOST_FACTORS, len(reduced), len(scores) // _ROWS_A_FACTOR))
    axes = np.random.default_rng(0).normal(size=(len(reduced), count)).astype(np.float32)
    shared = np.full(len(reduced), _MOST_SHARED)
    for _ in range(_FACTOR_ROUNDS):
        np.fill_diagonal(reduced, shared)
        axes = np.linalg.qr(reduced @ axes + axes)[0]
        sizes, turn = np.linalg.eigh(axes.T @ (reduced @ axes))
        loadings = (axes @ turn * np.sqrt(sizes.clip(0))).astype(float)
        found = np.square(loadings).sum(1)
        shared = found.clip(max=_MOST_SHARED)
    return np.asarray(loadings * np.sqrt(shared / found.clip(1e-12))[:, None])


def _normal_scores(ranks: np.ndarray) -> np.ndarray:
    return np.array([NormalDist().inv_cdf(rank) for rank in ranks.tolist()])


def _rounded(numbers: np.ndarray) -> list[float]:
    return [float(f"{number:.6g}") for number in numbers.tolist()]
