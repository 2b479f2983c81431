"""Which rows are tested, and which of the others a learner may hold out."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipeline.disk import write_arrays
from pipeline.settings.params import Split


@dataclass
class Keys:
    """What ties rows together or puts them in order."""

    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    group_names: list[str] = field(default_factory=list)

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: key for name, key in vars(self).items() if isinstance(key, np.ndarray)}


class Fold(NamedTuple):
    number: int
    name: str
    train: np.ndarray
    lots: np.ndarray  # of the training rows; `Labelled` says what they are
    test: np.ndarray


@dataclass
class Plan:
    folds: list[Fold]
    final: Fold | None = None
    description: str = "One split."

    def sizes(self) -> dict[str, int]:
        return {"test_rows": sum(len(fold.test) for fold in self.folds)}

    def save(self, path: Path) -> None:
        write_arrays(path, {k: np.array(v) for k, v in self.folds[0]._asdict().items()})

    @classmethod
    def load(cls, path: Path) -> "Plan":
        with np.load(path) as stored:
            return cls(
                [Fold(0, str(stored["name"]), stored["train"], stored["lots"], stored["test"])]
            )


def plan_split(strata: np.ndarray, keys: Keys, split: Split, folds: int = 1) -> Plan:
    key = next((key for key in (keys.times, keys.groups) if key is not None), np.zeros(len(strata)))
    shares = [1 - split.validation - split.test, split.validation, split.test]
    if folds == 1:
        each = [_deal(strata, key, split, shares)]
    else:
        each = [_fold_parts(strata, key, split, folds, fold) for fold in range(folds)]
    rests = [np.flatnonzero((parts == 0) | (parts == 1)) for parts in each]
    return Plan(
        [
            Fold(i, str(i), rest, 1.0 - parts[rest], np.flatnonzero(parts == 2))
            for i, (parts, rest) in enumerate(zip(each, rests, strict=True))
        ]
    )


def _fold_parts(
    strata: np.ndarray, key: np.ndarray, split: Split, folds: int, fold: int
) -> np.ndarray:
    if split.time:
        blocks = _deal(strata, key, split, [1 / (folds + 1)] * (folds + 1))
        parts = np.select([blocks <= fold, blocks == fold + 1], [0, 2], -1)
    else:
        parts = np.where(_deal(strata, key, split, [1 / folds] * folds) == fold, 2, 0)
    rest, share = parts == 0, split.validation_share
    parts[rest] = _deal(strata[rest], key[rest], split, [1 - share, share])
    return parts


def draw_lots(strata: np.ndarray, keys: Keys, seed: int) -> np.ndarray:
    return 1.0 - stratify(strata, [0.85, 0.15], np.random.default_rng(seed))


def lowest_lots(lots: np.ndarray, share: float) -> np.ndarray:
    return np.asarray(lots < share)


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
