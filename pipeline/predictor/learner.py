"""A learner takes labelled rows and makes a predictor. NAIM is one, and so is every rival."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from pipeline.predictor.base import Predictor
from pipeline.predictor.held_out import HeldOut
from pipeline.settings.params import Decision
from pipeline.table.schema import Schema
from pipeline.table.splits import lowest_lots
from pipeline.task.base import Task
from pipeline.task.dataset import Labelled


class Precedent(NamedTuple):
    """What the folds found. With it, a learner that would hold rows out can learn from all."""

    held_out: HeldOut
    epochs: int


@dataclass(frozen=True)
class Lesson:
    """All that a learner is given. It holds no test row."""

    schema: Schema
    task: Task
    rows: Labelled  # with lots
    decision: Decision = field(default_factory=Decision)
    validation_share: float | None = None  # for a learner that holds rows out; None: its own
    validation: Labelled | None = None  # further rows, to judge by and never to learn from
    precedent: Precedent | None = None
    wants_held_out: bool = True  # False lets a learner that needs no held-out rows save that fit
    threads: int | None = None  # None: the learner's own setting
    checkpoint: Path | None = None  # a file for these rows and this learner alone
    verbose: bool = False

    def hold_out(self, share: float) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the rows to learn from and to hold out. No stratum leaves the first."""
        assert self.rows.lots is not None
        strata, held = self.task.strata(self.rows.targets), lowest_lots(self.rows.lots, share)
        held &= np.isin(strata, strata[~held])
        return np.flatnonzero(~held), np.flatnonzero(held)


class Fitted(NamedTuple):
    predictor: Predictor
    held_out: HeldOut | None  # None if no row was held out
    epochs: int = 0  # how long the kept weights were trained, where that applies


class Learner(Protocol):
    def fit(self, lesson: Lesson) -> Fitted: ...

    def fingerprint(self) -> str:
        """A hash of its settings and of the libraries that it runs."""
        ...
