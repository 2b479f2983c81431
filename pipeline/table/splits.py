"""Which rows are tested, and which of the others a learner may hold out.

A row's place depends only on the rows above it, so appending rows moves no old one. By time, the
boundaries move with the newest rows, as they must.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipeline.disk import write_arrays
from pipeline.errors import InputError
from pipeline.settings.params import Split

_INNER_PARTS = 5
_ENOUGH_TO_STRATIFY = 50  # groups
_TESTING, _HOLDING_OUT = range(2)

Part = tuple[str, np.ndarray, np.ndarray]  # a name, which rows train, which rows are tested


@dataclass
class Keys:
    """What ties rows together, puts them in order or names them as test rows."""

    groups: np.ndarray | None = None  # codes; a row without a group has one of its own
    times: np.ndarray | None = None
    named_test: np.ndarray | None = None
    group_column: str | None = None
    group_names: list[str] = field(default_factory=list)  # by code, if the groups are few

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: key for name, key in vars(self).items() if isinstance(key, np.ndarray)}

    def rows(self, rows: np.ndarray) -> "Keys":
        return replace(self, **{name: key[rows] for name, key in self.arrays().items()})


class Fold(NamedTuple):
    number: int
    name: str
    train: np.ndarray
    lots: np.ndarray  # of the training rows; `Labelled` says what they are
    test: np.ndarray


@dataclass
class Plan:
    folds: list[Fold]
    final: Fold | None  # all rows, for the published model; None if that is the one fold's model
    description: str
    folds_are_groups: bool = False

    def sizes(self) -> dict[str, int]:
        return {
            "folds": len(self.folds),
            "train_rows": len((self.final or self.folds[0]).train),
            "test_rows": sum(len(fold.test) for fold in self.folds),
        }

    def save(self, path: Path) -> None:
        folds = [*self.folds, self.final] if self.final else self.folds
        facts = [[fold.name for fold in folds], self.description, self.folds_are_groups]
        arrays = {f"{key}.{f.number}": getattr(f, key) for f in folds for key in Fold._fields[2:]}
        write_arrays(path, arrays | {"facts": np.array(json.dumps(facts))})

    @classmethod
    def load(cls, path: Path) -> "Plan":
        with np.load(path) as stored:
            names, description, folds_are_groups = json.loads(str(stored["facts"]))
            folds = [
                Fold(number, name, *(stored[f"{key}.{number}"] for key in Fold._fields[2:]))
                for number, name in enumerate(names)
            ]
        final = folds.pop() if len(folds) > 1 else None
        return cls(folds, final, description, folds_are_groups)


def plan_split(strata: np.ndarray, keys: Keys, split: Split, folds: int) -> Plan:
    """One split if `folds` is 1 or the test rows are named; otherwise at most that many folds."""

    def fold(number: int, name: str, train: np.ndarray, test: np.ndarray) -> Fold:
        lots = draw_lots(strata[train], keys.rows(train), split.seed)
        return Fold(number, name, np.flatnonzero(train), lots, np.flatnonzero(test))

    by_group = False
    if keys.named_test is not None:
        parts = [_named(keys, keys.named_test)]
    elif keys.times is not None:
        parts = list(_by_time(keys, keys.times, split.test, folds))
    elif by_group := 1 < len(keys.group_names) <= folds:
        tests = [
            (name, np.asarray(keys.groups == code)) for code, name in enumerate(keys.group_names)
        ]
        parts = [(name, ~test, test) for name, test in tests]
    else:
        parts = list(_by_lot(strata, keys, split, folds))
    parts = [(name, train, test) for name, train, test in parts if train.any() and test.any()]
    if not parts:
        raise InputError(
            "The split leaves no rows to train on or none to test. Check split.group, split.time "
            "and split.test_where. With a group and a time, only groups that begin late are tested."
        )
    planned, every_row = (
        [fold(i, *part) for i, part in enumerate(parts)],
        np.ones(len(strata), bool),
    )
    final = fold(len(parts), "all", every_row, ~every_row) if len(parts) > 1 else None
    return Plan(planned, final, _describe(planned, len(strata), keys, split, by_group), by_group)


def draw_lots(strata: np.ndarray, keys: Keys, seed: int) -> np.ndarray:
    """Numbers from 0 to 1, of which any range is a fair part to hold out.

    Times or groups that are too few to fill the parts are ignored here. That touches no test row.
    """
    if keys.times is not None:
        starts = _starts(keys, keys.times)
        if len(np.unique(starts)) >= _INNER_PARTS:
            return np.asarray(1 - np.searchsorted(np.sort(starts), starts, "right") / len(starts))
    has_groups = keys.groups is not None and len(np.unique(keys.groups)) >= _INNER_PARTS
    return _deal(strata, keys.groups if has_groups else None, _INNER_PARTS, [seed, _HOLDING_OUT])


def lowest_lots(lots: np.ndarray, share: float) -> np.ndarray:
    """Which rows make up that share. Equal lots go together."""
    count = round(share * len(lots))
    return np.asarray(lots <= np.sort(lots)[count - 1]) if count else np.zeros(len(lots), bool)


def _deal(strata: np.ndarray, groups: np.ndarray | None, parts: int, seed: list[int]) -> np.ndarray:
    """Lots such that each run of `parts` rows, or groups, of a stratum has one in every part."""
    if groups is not None:
        first_rows = _first_rows(groups)
        in_order, places = np.unique(first_rows, return_inverse=True)
        own_strata = strata[in_order] * (len(in_order) >= _ENOUGH_TO_STRATIFY)
        return np.asarray(_deal(own_strata, None, parts, seed)[places])
    lots = np.empty(len(strata))
    for stratum in np.unique(strata).tolist():
        rows = np.flatnonzero(strata == stratum)
        draws = np.random.default_rng([*seed, stratum]).random((-(-len(rows) // parts), 2, parts))
        lots[rows] = (draws[:, 0].argsort() + draws[:, 1]).ravel()[: len(rows)] / parts
    return lots


def _first_rows(groups: np.ndarray) -> np.ndarray:
    _, first, places = np.unique(groups, return_index=True, return_inverse=True)
    return first[places]


def _starts(keys: Keys, times: np.ndarray) -> np.ndarray:
    """When each row's group begins."""
    if keys.groups is None:
        return times
    order = np.argsort(times, kind="stable")
    starts = np.empty_like(times)
    starts[order] = times[order][_first_rows(keys.groups[order])]
    return starts


def _by_lot(strata: np.ndarray, keys: Keys, split: Split, folds: int) -> Iterator[Part]:
    parts = folds if folds > 1 else max(2, Fraction(split.test).limit_denominator(20).denominator)
    lots = _deal(strata, keys.groups, parts, [split.seed, _TESTING])
    if folds == 1:
        test = (lots < split.test) | (lots == lots.min())
        yield "0", ~test, test
        return
    for number in range(folds):
        test = (lots * folds).astype(int) == number
        yield str(number), ~test, test


def _by_time(keys: Keys, times: np.ndarray, test_share: float, folds: int) -> Iterator[Part]:
    """Each period but the first is tested after training on those before it. A group is tested
    with the period in which it begins, and rows of one moment stay together."""
    starts = _starts(keys, times)
    ends = [1 - test_share] if folds == 1 else np.arange(1, folds + 1) / (folds + 1)
    cuts = np.quantile(starts, ends, method="lower")
    periods, first_periods = np.searchsorted(cuts, times), np.searchsorted(cuts, starts)
    for number in range(folds):
        yield str(number), periods <= number, first_periods == number + 1


def _named(keys: Keys, test: np.ndarray) -> Part:
    train = ~test if keys.groups is None else ~np.isin(keys.groups, keys.groups[test])
    if keys.times is not None:
        train &= keys.times < keys.times[test].min()
    return "0", train, test


def _describe(folds: list[Fold], rows: int, keys: Keys, split: Split, by_group: bool) -> str:
    tested = sum(len(fold.test) for fold in folds)
    if len(folds) == 1:
        which = "rows" if keys.times is None else f"later rows, by {split.time},"
        if split.test_where:
            conditions = (
                f"{name} is {' or '.join(map(str, v))}" for name, v in split.test_where.items()
            )
            which = f"rows where {' and '.join(conditions)}"
        trained = len(folds[0].train)
        text = f"One split: {trained:,} rows to train on, and {tested:,} {which} to test on."
        if unused := rows - trained - tested:
            text += f" {unused:,} rows are used for neither, as they would link the two."
    else:
        how = f"in {len(folds)} folds"
        if by_group:
            how = f"leaving out each of the {len(folds)} values of {keys.group_column} in turn"
        elif keys.times is not None:
            how = f"on {len(folds)} periods of {split.time}, each after training on those before it"
        text = (
            f"Cross-validation {how}: {tested:,} of {rows:,} rows are tested, each by a model that "
            "did not see it. The published model is then fitted on all rows."
        )
    if keys.group_column and not by_group:
        text += f" Rows with the same {keys.group_column} stay on one side."
    return text
