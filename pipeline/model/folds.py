"""Training rows, and which of them each member leaves out."""

from typing import NamedTuple

import numpy as np

NO_FOLD = -1


class Examples(NamedTuple):
    values: np.ndarray  # encoded, [rows, features]
    targets: np.ndarray
    weights: np.ndarray  # with a mean of 1
    folds: np.ndarray  # the fold that each row is in, or NO_FOLD if no member leaves it out

    def rows(self, rows: np.ndarray) -> "Examples":
        return Examples(*(part[rows] for part in self))


class Folds(NamedTuple):
    """Member i leaves out fold i % parts. With 0 parts, all members learn from all rows."""

    parts: int
    members: int

    def of_rows(self, lots: np.ndarray) -> np.ndarray:
        folds = (lots * self.parts).astype(int)
        return np.where(folds < min(self.parts, self.members), folds, NO_FOLD)

    def learners(self, folds: np.ndarray) -> np.ndarray:
        """Whether each member may learn from rows of these folds: [members, rows]."""
        if not self.parts:
            return np.ones((self.members, len(folds)), bool)
        return np.asarray(np.arange(self.members)[:, None] % self.parts != folds)

    def judges(self, fold: int) -> slice:
        """The members that answer for rows of this fold: those that never saw them."""
        return slice(None) if fold == NO_FOLD else slice(fold, None, self.parts)
