"""Two kinds of missing cell. A blank may tell something; a cell that was not asked cannot."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.model.tracing import Values, library_of
from pipeline.predictor.encoding import NOT_ASKED

_HIGHEST_RATE = 0.9
# The shares of its cells that a row may have lost at random, and how likely each is beforehand.
_LOSSES = np.array([0, 0.05, 0.15, 0.3, 0.5, 0.8], np.float32)[:, None]
_LOG_CHANCES = np.log([0.95, 0.01, 0.01, 0.01, 0.01, 0.01], dtype=np.float32)
_LOWEST_RATE = 1e-4


@dataclass(frozen=True)
class Gaps:
    """The blanks that training had. They say how far to trust the blanks of a new row."""

    rates: list[float]  # for each feature
    had_empty_rows: bool

    @classmethod
    def learn(cls, values: np.ndarray) -> "Gaps":
        blank = np.isnan(values)
        return cls(blank.mean(0).tolist(), bool(blank.all(1).any()))

    def trust(self, values: Values) -> Values:
        """For each blank, from 1 if it is of training's kind to 0 if it is as good as not asked.

        Blanks where training had few show that the row has lost cells at random. Its other blanks
        may then be such losses too. Cells that are not blank get 0.
        """
        arrays = library_of(values)
        if not any(self.rates):
            return arrays.zeros_like(values)
        if_blank, trust_by_loss = map(arrays.asarray, self._tables)
        if_kept, log_chances = arrays.asarray(np.log1p(-_LOSSES.T)), arrays.asarray(_LOG_CHANCES)
        blank, kept = (
            arrays.asarray(test(values), dtype=arrays.float32)
            for test in (arrays.isnan, arrays.isfinite)
        )
        evidence = log_chances + blank @ if_blank.T + kept.sum(1, keepdims=True) * if_kept
        chances = arrays.exp(evidence - arrays.amax(evidence, 1, keepdims=True))
        trust = chances / chances.sum(1, keepdims=True) @ trust_by_loss * blank
        return trust if self.had_empty_rows else trust * (blank.mean(1, keepdims=True) < 1)

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray]:
        """By loss and feature: the log of the chance of a blank, and the trust in one.

        The trust puts a blank's chance of being natural on a scale from that of a cell that was
        not asked, which is the feature's rate, to 1.
        """
        rates = np.array(self.rates, np.float32)
        blank_rates = (rates + (1 - rates) * _LOSSES).clip(_LOWEST_RATE)
        return np.log(blank_rates), rates * (1 - _LOSSES) / blank_rates


def leave_unasked(values: np.ndarray, probability: float, rng: np.random.Generator) -> np.ndarray:
    """A copy in which, with this probability, a row's cells become `NOT_ASKED` at a rate of its
    own. Blanks go as readily as values, so that a cell's going says nothing about the row."""
    picked, rate = rng.random((2, len(values), 1), np.float32)
    hidden = rng.random(values.shape, np.float32) < (picked < probability) * rate * _HIGHEST_RATE
    return np.where(hidden, NOT_ASKED, values)
