"""Assigning rows to training, validation and test: stratified, by group or by time."""

from typing import NamedTuple

import numpy as np

from pipeline.errors import InputError
from pipeline.settings.params import Split

PARTS = ("training", "validation", "test")


class Rows(NamedTuple):
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    @classmethod
    def of(cls, parts: np.ndarray) -> "Rows":
        return cls(*(np.flatnonzero(parts == part) for part in range(3)))

    def sizes(self) -> dict[str, int]:
        return {part: len(rows) for part, rows in self._asdict().items()}


def split_rows(labels: np.ndarray, key: np.ndarray, split: Split) -> np.ndarray:
    """Each row's part: 0 for training, 1 for validation, 2 for test."""
    shares = [1 - split.validation - split.test, split.validation, split.test]
    return _checked(_deal(labels, key, split, shares), labels)


def fold_rows(
    labels: np.ndarray, key: np.ndarray, split: Split, folds: int, fold: int
) -> np.ndarray:
    """As `split_rows`, with one fold as the test. By time, only its past is trained on."""
    if split.time:
        blocks = _deal(labels, key, split, [1 / (folds + 1)] * (folds + 1))
        parts = np.select([blocks <= fold, blocks == fold + 1], [0, 2], -1)
    else:
        parts = np.where(_deal(labels, key, split, [1 / folds] * folds) == fold, 2, 0)
    rest, share = parts == 0, split.validation / (1 - split.test)
    parts[rest] = _deal(labels[rest], key[rest], split, [1 - share, share])
    return _checked(parts, labels)


def stratify(labels: np.ndarray, shares: list[float], rng: np.random.Generator) -> np.ndarray:
    """Deal each class out by these shares. Where a class can, it reaches every part."""
    parts = np.empty(len(labels), np.int8)
    ends = np.cumsum(shares)
    for label in np.unique(labels):
        rows = rng.permutation(np.flatnonzero(labels == label))
        sizes = np.diff(np.round(ends * len(rows)), prepend=0).astype(int)
        for part in range(len(shares)):
            if sizes[part] == 0 and sizes.max() > 1:
                sizes[sizes.argmax()] -= 1
                sizes[part] = 1
        parts[rows] = np.repeat(np.arange(len(shares)), sizes)
    return parts


def _deal(labels: np.ndarray, key: np.ndarray, split: Split, shares: list[float]) -> np.ndarray:
    rng = np.random.default_rng(split.seed)
    if split.time:  # rows of one moment stay together
        cuts = np.quantile(key, np.cumsum(shares)[:-1], method="lower")
        return np.searchsorted(cuts, key).astype(np.int8)
    if split.group:
        return _deal_groups(labels, key, np.array(shares), rng)
    return stratify(labels, shares, rng)


def _deal_groups(
    labels: np.ndarray, key: np.ndarray, shares: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Largest group first, each goes to the part furthest short of its share of those classes."""
    _, groups, sizes = np.unique(key, return_inverse=True, return_counts=True)
    members = np.split(labels[np.argsort(groups, kind="stable")], sizes.cumsum()[:-1])
    wanted = np.outer(np.bincount(labels).clip(1), shares)
    filled, parts = np.zeros_like(wanted), np.empty(len(sizes), np.int8)
    for group in np.lexsort((rng.random(len(sizes)), -sizes)):
        own = members[group]
        parts[group] = part = filled[own].sum(0).argmin()
        np.add.at(filled[:, part], own, 1 / wanted[own, part])
    return parts[groups]


def _checked(parts: np.ndarray, labels: np.ndarray) -> np.ndarray:
    for part, name in enumerate(PARTS):
        if (classes := len(np.unique(labels[parts == part]))) < 2:
            raise InputError(
                f"The split leaves {'one class' if classes else 'no rows'} for {name}. Give it a "
                "larger share, or check that split.group or split.time has enough different values."
            )
    return parts.astype(np.int8)
