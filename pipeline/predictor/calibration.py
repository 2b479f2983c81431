"""How surprised held-out answers were by the truth, for each outcome and share of missing cells.

A set or an interval holds all that is no more surprising than `level` of those were. This is
conformal prediction within groups, from quantiles instead of stored rows.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from pipeline.errors import InputError
from pipeline.table.anonymity import pooled
from pipeline.task.outcomes import Outcomes

if TYPE_CHECKING:
    from pipeline.predictor.held_out import HeldOut

_RANKS = np.array([0, 10, 25, 40, 50, 60, 70, 75, 80, 85, 88, 90, 92, 94, 96, 98, 99, 99.5, 100])
_MOST_BANDS = 10
_VIEWS_A_BAND, _ROWS_A_BAND = 200, 50  # at least


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise InputError(f"The level must be between 0 and 1, as in 0.9, not {level!r}.")


def missing_shares(values: np.ndarray) -> np.ndarray:
    """The share of each row's cells that are blank or were not asked."""
    return np.asarray((~np.isfinite(values)).mean(1, dtype=np.float32))


@dataclass(frozen=True)
class Band:
    """Views with a similar share of missing cells."""

    missing: float  # their mean share
    rows: int  # how many different rows they show
    surprises: list[float]  # at each of the percentiles `_RANKS`

    @classmethod
    def of(
        cls, missing: np.ndarray, rows: np.ndarray, surprises: np.ndarray, weights: np.ndarray
    ) -> Self:
        values, _ = pooled(*np.unique(surprises, return_counts=True))
        order = np.argsort(surprises)
        ranks = (weights[order].cumsum() - weights[order] / 2) / weights.sum()
        quantiles = np.interp(_RANKS / 100, ranks, surprises[order])
        # Each moves up to a value that no single row holds.
        shared = values[np.searchsorted(values, quantiles).clip(max=len(values) - 1)]
        return cls(round(float(missing.mean()), 4), len(np.unique(rows)), shared.tolist())

    def limit(self, level: float) -> float:
        """A new row may be the most surprising of all, so few rows raise the rank."""
        rank = 100 * level * (self.rows + 1) / self.rows
        return float(np.interp(rank, _RANKS, self.surprises, right=np.inf))


@dataclass(frozen=True)
class Calibration:
    bands: dict[str, list[Band]]  # by outcome

    @classmethod
    def learn(cls, outcomes: Outcomes, held_out: "HeldOut") -> Self:
        surprises, weights = outcomes.surprises(held_out.targets, held_out.answers)
        missing, rows = held_out.missing, held_out.rows
        bands = {}
        for i, name in enumerate(outcomes.names):
            bands[name] = [
                Band.of(missing[views], rows[views], surprises[views, i], weights[views, i])
                for views in _in_bands(np.flatnonzero(weights[:, i]), missing, rows)
            ]
        return cls(bands)

    def limits(self, outcomes: Outcomes, missing: np.ndarray, level: float) -> np.ndarray:
        """[rows, outcomes]. An outcome that too few rows had can never be ruled out."""
        check_level(level)
        limits = np.full((len(missing), len(outcomes.names)), np.inf)
        for i, name in enumerate(outcomes.names):
            if name not in self.bands:
                raise InputError(
                    f"The model's sets are calibrated for {', '.join(self.bands)}, and not for "
                    f"{name}. Set data.horizons, and train again."
                )
            if bands := self.bands[name]:
                centres = [band.missing for band in bands]
                between = np.interp(missing, centres, [band.limit(level) for band in bands])
                limits[:, i] = np.where(np.isnan(between), np.inf, between)
        return limits


def _in_bands(views: np.ndarray, missing: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """The views, cut where the share of missing cells changes, into bands that are large enough."""

    def is_enough(part: np.ndarray) -> bool:
        return len(part) >= _VIEWS_A_BAND and len(np.unique(rows[part])) >= _ROWS_A_BAND

    bands = []
    for edge in np.arange(_MOST_BANDS) / _MOST_BANDS:
        below, above = views[missing[views] <= edge], views[missing[views] > edge]
        if is_enough(below) and is_enough(above):
            bands.append(below)
            views = above
    return [*bands, views] if len(views) else []
