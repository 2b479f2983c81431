"""Which cells to hide, so that a table reaches a given share of missing cells.

A mechanism puts the observed cells in an order, and a rate hides the front of it. So masks are
nested as the rate rises, and meet it to the cell. One cell of each row and column is spared.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipeline.disk import write_arrays
from pipeline.settings.params import MECHANISMS, Mechanism
from pipeline.table.schema import Features

_STRENGTH = (
    3.0  # MAR and MNAR: the log of how much likelier the top value is hidden than the bottom
)
_DRIVER_SHARE = 0.2
_NEVER = 255


class Scenario(NamedTuple):
    mechanism: str
    rate: float


AS_COLLECTED = Scenario("none", 0.0)


@dataclass
class Masks:
    """One mechanism's masks for several rates, in a byte a cell."""

    rates: list[float]
    levels: np.ndarray  # [rows, features]: the first of `rates` that hides the cell

    def hidden(self, rate: float) -> np.ndarray:
        return self.levels <= self.rates.index(rate)


def draw_masks(
    features: Features, mechanism: Mechanism, rates: Sequence[float], seed: int, draw: int = 0
) -> Masks:
    """`rates` ascend, and count natural gaps. The seed settles the mechanism: which columns drive
    it, and how. Its draws differ in noise alone. Training has the first, and testing the others."""
    observed = ~np.isnan(features.values)
    levels = np.full(observed.shape, _NEVER, np.uint8)
    wanted = [round(rate * observed.size) - (observed.size - int(observed.sum())) for rate in rates]
    if max(wanted) > 0:
        noise = np.random.default_rng([seed, draw, MECHANISMS.index(mechanism)])
        turns = _turns(features, observed, mechanism, np.random.default_rng(seed), noise).ravel()
        in_order = np.sort(turns[np.isfinite(turns)])
        for level in reversed(range(len(rates))):
            if (count := min(wanted[level], len(in_order))) > 0:
                earlier = turns < in_order[count - 1]
                ties = np.flatnonzero(turns == in_order[count - 1])[: count - earlier.sum()]
                levels.ravel()[earlier] = levels.ravel()[ties] = level
    return Masks(list(rates), levels)


def mar_drivers(features: Features, rng: np.random.Generator) -> np.ndarray:
    """The columns that MAR keeps observed: the fullest of those that vary, ties by lot."""
    columns = features.values.T
    gaps = [np.isnan(c).mean() + (np.fmin.reduce(c) == np.fmax.reduce(c)) for c in columns]
    count = max(1, math.floor(_DRIVER_SHARE * len(columns)))
    return np.lexsort((rng.random(len(columns)), gaps))[:count]


def _turns(
    features: Features,
    observed: np.ndarray,
    mechanism: Mechanism,
    design: np.random.Generator,
    noise: np.random.Generator,
) -> np.ndarray:
    """When each cell is hidden: the lower the sooner, and infinity for never."""
    eligible = observed.copy()
    drivers = mar_drivers(features, design) if mechanism == "mar" else np.array([], int)
    eligible[:, drivers] = False
    eligible &= ~_spared(observed, drivers, noise)
    turns = noise.standard_exponential(observed.shape, np.float32)
    if mechanism in ("mar", "mnar"):
        for column, propensity in enumerate(_propensities(features, drivers, design)):
            turns[:, column] *= np.exp(-_STRENGTH * propensity)
    turns[~eligible] = np.inf
    if mechanism in ("mcar_feature", "mcar_row"):
        # A cell's turn is the share of its column, or row, that is missing once it is hidden.
        axis = 0 if mechanism == "mcar_feature" else 1
        places = turns.argsort(axis).argsort(axis) + (~observed).sum(axis, keepdims=True)
        turns = np.where(eligible, places + noise.random(turns.shape), np.inf)
    return turns


def _spared(observed: np.ndarray, drivers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random observed cell in each row and column that has nothing else to keep it alive."""
    lots = rng.random(observed.shape, np.float32) + observed
    spared = np.zeros_like(observed)
    rows = np.flatnonzero(~observed[:, drivers].any(1))
    spared[rows, lots.argmax(1)[rows]] = True
    for column in np.flatnonzero(~(spared & observed).any(0)):
        spared[lots[:, column].argmax(), column] = True
    return spared


def _propensities(
    features: Features, drivers: np.ndarray, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """For each column, a number from -0.5 to 0.5 a row: its own rank, or a driver's."""
    driver_ranks = [_ranks(features, driver, rng) for driver in drivers]
    for column in range(features.values.shape[1]):
        if driver_ranks:
            yield driver_ranks[rng.integers(len(drivers))] * rng.choice([-1, 1])
        else:
            yield _ranks(features, column, rng)


def _ranks(features: Features, column: int, rng: np.random.Generator) -> np.ndarray:
    values = features.values[:, column]
    present = ~np.isnan(values)
    values = values[present]
    if column in features.categories:  # categories have no order, so draw one
        values = rng.permutation(len(features.categories[column]))[values.astype(int)]
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = np.zeros(len(present), np.float32)
    ranks[present] = ((counts.cumsum() - counts / 2) / max(1, len(values)) - 0.5)[places]
    return ranks


def training_masks(features: Features, mechanism: Mechanism, rate: float, seed: int) -> Masks:
    return draw_masks(features, mechanism, [rate], seed)


def masks_for_testing(
    features: Features,
    mechanisms: Sequence[Mechanism],
    rates: Sequence[float],
    seed: int,
    draws: int,
) -> "Scenarios":
    def levels(mechanism: Mechanism) -> np.ndarray:
        each = (draw_masks(features, mechanism, rates, seed, 1 + draw) for draw in range(draws))
        return np.array([masks.levels for masks in each])

    return {name: Masks(list(rates), levels(name)) for name in mechanisms}


Scenarios = Mapping[str, Masks]  # by mechanism, with levels [draws, rows, features]


def views(
    features: Features, masks: Scenarios, rows: np.ndarray
) -> Iterator[tuple[Scenario, Features | None]]:
    """The rows in each scenario, one draw after another. None where nothing is hidden, because
    the table's own gaps reach the rate."""
    for mechanism, mask in masks.items():
        first_level, levels = mask.levels.min(), np.concatenate(mask.levels[:, rows])
        copies = features.rows(np.tile(rows, len(mask.levels)))
        for level, rate in enumerate(mask.rates):
            view = copies.rows(slice(None), levels <= level) if level >= first_level else None
            yield Scenario(mechanism, float(rate)), view


def save_masks(path: Path, masks: Mapping[str, Masks]) -> None:
    arrays = {name: mask.levels for name, mask in masks.items()}
    write_arrays(path, {"rates": np.array(next(iter(masks.values())).rates), **arrays})


def load_masks(path: Path) -> dict[str, Masks]:
    with np.load(path) as stored:
        rates = stored["rates"].tolist()
        return {name: Masks(rates, stored[name]) for name in stored if name != "rates"}
