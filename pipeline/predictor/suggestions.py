"""What to measure next: ask the predictor about the values that a missing cell might have.

A measurement's worth is how far those answers are from the present one: the mean KL divergence or,
for a number, the mean square. It is a share of what there is to find out about an empty row.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from pipeline.errors import InputError
from pipeline.predictor.population import PROBES, Belief, Population
from pipeline.table.schema import find_column

if TYPE_CHECKING:
    from pipeline.predictor.base import Predictor

NOTHING_MORE = "nothing more is worth measuring"
LEAST_WORTH = 0.002
_LIKELY = (0.05, 0.95)
_PANEL_DRAWS = 64
_LEAST_CHANCE = 0.002  # a less likely value is not asked about
_NUMBERS_A_BATCH = 4_000_000

Costs = Mapping[str, float]
Panels = Mapping[str, Sequence[str]]


class Option(NamedTuple):
    """Something to measure: one feature, or a panel that fills several."""

    name: str
    features: list[int]
    cost: float = 1.0


def list_options(
    features: list[str], costs: Costs | None = None, panels: Panels | None = None
) -> list[Option]:
    """Each panel and each other feature. A panel's feature with its own cost is offered too."""
    if not all(each is None or hasattr(each, "items") for each in (costs, panels)):
        raise InputError('Give costs and panels by name, as in costs={"age": 2}.')
    members: dict[str, list[str]] = {}
    for panel, names in () if panels is None else panels.items():
        if panel in features or isinstance(names, str) or not len(names):
            raise InputError(
                f"The panel {panel!r} needs a list of features, and a name of its own."
            )
        members[panel] = [
            find_column(str(name), features, f"The panel {panel!r}") for name in names
        ]
    prices: dict[str, float] = {}
    for name, cost in () if costs is None else costs.items():
        if not (isinstance(cost, Real) and float(cost) > 0):
            raise InputError(f"A cost must be a number above 0, but {name!r} costs {cost!r}.")
        prices[find_column(str(name), [*features, *members], "A cost")] = float(cost)
    in_panels = {name for names in members.values() for name in names}
    members |= {name: [name] for name in features if name not in in_panels or name in prices}
    place = {name: i for i, name in enumerate(features)}
    return [
        Option(name, sorted({place[each] for each in names}), prices.get(name, 1.0))
        for name, names in members.items()
    ]


def options_from_texts(
    features: list[str], costs: Sequence[str], panels: Sequence[str]
) -> list[Option]:
    """From costs written as `NAME=5`, and panels as `NAME=A,B`."""
    prices, members = {}, {}
    for text in costs:
        name, _, cost = text.rpartition("=")
        try:
            prices[name] = float(cost)
        except ValueError:
            raise InputError(f"Write a cost as NAME=NUMBER, unlike {text!r}.") from None
    for text in panels:
        name, _, listed = text.partition("=")
        if not (name and listed):
            raise InputError(f"Write a panel as NAME=FEATURE,FEATURE, unlike {text!r}.")
        members[name] = [feature.strip() for feature in listed.split(",")]
    return list_options(features, prices, members)


@dataclass(frozen=True)
class Suggestions:
    """Arrays are [rows, options], with NaN where an option would fill no missing cell."""

    options: list[Option]
    missing: np.ndarray  # [rows, features]
    worth: np.ndarray
    low: np.ndarray  # the likely range of the followed outcome's expected value, once measured
    high: np.ndarray

    @property
    def worth_for_cost(self) -> np.ndarray:
        return np.asarray(self.worth / [option.cost for option in self.options])

    def by_feature(self) -> np.ndarray:
        """[rows, features]: the worth for its cost of the best way to fill each missing cell."""
        best = np.zeros(self.missing.shape)
        for option, ratio in zip(self.options, self.worth_for_cost.T, strict=True):
            best[:, option.features] = np.fmax(best[:, option.features], ratio[:, None])
        return np.where(self.missing, best, np.nan)

    def ranked(self) -> pd.DataFrame:
        """A line for each row and option that is worth measuring, each row's best first."""
        ratios = self.worth_for_cost
        rows, options = np.nonzero((self.worth >= LEAST_WORTH) & (ratios > 0))
        order = np.lexsort((-ratios[rows, options], rows))
        cells = rows[order], options[order]
        names = np.array([option.name for option in self.options], object)
        numbers = {"worth": self.worth[cells], "low": self.low[cells], "high": self.high[cells]}
        return pd.DataFrame({"measure": names[cells[1]], **numbers}, index=cells[0])

    def columns(self) -> pd.DataFrame:
        """For the prediction table: each row's best option, then every option's worth."""
        best = self.ranked().groupby(level=0).head(1).reindex(range(len(self.worth)))
        names = best.pop("measure").astype(object).fillna(NOTHING_MORE).rename("suggestion")
        each = pd.DataFrame(self.worth, columns=[f"worth_{option.name}" for option in self.options])
        return pd.concat([names, best.add_prefix("suggestion_"), each], axis=1)


def suggest(
    model: "Predictor", population: Population, values: np.ndarray, options: list[Option]
) -> Suggestions:
    """For encoded rows. No row affects another."""
    probes_a_row = sum(PROBES if len(each.features) == 1 else _PANEL_DRAWS for each in options)
    width = max(values.shape[1], len(model.task.outcomes().names))
    step = max(1, _NUMBERS_A_BATCH // (probes_a_row * width))
    found = np.full((3, len(values), len(options)), np.nan)
    for start in range(0, len(values), step):
        rows = slice(start, start + step)
        found[:, rows] = _weigh(model, population, values[rows], options)
    return Suggestions(options, ~np.isfinite(values), *found)


class _Trials(NamedTuple):
    """Copies of the rows that an option would add to, with its cells filled in."""

    rows: np.ndarray
    values: np.ndarray  # [rows, copies, features]
    chances: np.ndarray  # [rows, copies]


def _trials(population: Population, belief: Belief, values: np.ndarray, option: Option) -> _Trials:
    known = [feature for feature in option.features if population.ladders[feature].values]
    rows = np.flatnonzero(~np.isfinite(values[:, option.features]).all(1))
    belief = Belief(belief.means[rows], belief.roots[rows])
    if len(known) == 1:
        probes = population.probes(belief, known[0])
        guesses, chances = probes.values[..., None], probes.chances
    else:
        guesses = population.draws(belief, known, _PANEL_DRAWS if known else 2)
        chances = np.ones(guesses.shape[:2])
    copies = values[rows, None].repeat(guesses.shape[1], axis=1)
    copies[..., known] = np.where(np.isfinite(copies[..., known]), copies[..., known], guesses)
    chances = chances * (chances >= _LEAST_CHANCE)
    return _Trials(rows, copies, chances / chances.sum(1, keepdims=True))


def _weigh(
    model: "Predictor", population: Population, values: np.ndarray, options: list[Option]
) -> np.ndarray:
    """Worth, low and high, as [3, rows, options], from one call of the predictor."""
    outcomes, belief = model.task.outcomes(), population.belief(values)
    is_missing = ~np.isfinite(values).all(0)
    trials = {
        i: _trials(population, belief, values, option)
        for i, option in enumerate(options)
        if is_missing[option.features].any()
    }
    asked = [values, *(each.values[each.chances > 0] for each in trials.values())]
    answers = model.answer(np.concatenate(asked))
    followed = outcomes.followed(answers[: len(values)])
    now, *replies = np.split(outcomes.expected(answers), np.cumsum(list(map(len, asked)))[:-1])

    found = np.full((3, len(values), len(options)), np.nan)
    for (i, (rows, _, chances)), reply in zip(trials.items(), replies, strict=True):
        expected = np.zeros((*chances.shape, reply.shape[1]))  # [rows, copies, outcomes]
        expected[chances > 0] = reply
        news = outcomes.news(expected, now[rows, None])
        found[0, rows, i] = (chances * news).sum(1) / population.uncertainty
        found[1:, rows, i] = _likely(expected[np.arange(len(rows)), :, followed[rows]], chances)
    return found


def _likely(numbers: np.ndarray, chances: np.ndarray) -> list[np.ndarray]:
    """The `_LIKELY` quantiles of each row of numbers."""
    rows, order = np.arange(len(numbers)), numbers.argsort(1)
    reached = chances[rows[:, None], order].cumsum(1)
    return [numbers[rows, order[rows, (reached >= level).argmax(1)]] for level in _LIKELY]
