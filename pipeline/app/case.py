"""All that the page says about one case, asked of the predictor."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pipeline.app.form import Doubt, Field, fields_of, read_form
from pipeline.errors import InputError
from pipeline.predictor.base import Predictor
from pipeline.predictor.calibration import check_level
from pipeline.predictor.shapley import shapley_values
from pipeline.predictor.suggestions import Option

_MOST_PUSHES, _MOST_STEPS, _MOST_OTHERS = 8, 3, 5
_ORDERS = 32


class Push(NamedTuple):
    name: str
    text: str  # what was typed
    change: float


class Step(NamedTuple):
    name: str
    field: Field  # the first one that it would fill
    low: float
    high: float


class Case(NamedTuple):
    filled: int
    outcome: str  # the one that the page is about
    value: float
    others: list[tuple[str, float]]
    level: float
    plausible: list[str] | list[float] | None  # outcomes, or an interval's ends
    start: float  # the value when nothing is known
    pushes: list[Push]
    steps: list[Step] | None
    why_not: str  # why `plausible` or `steps` is None
    doubts: list[Doubt]


@dataclass(frozen=True)
class Consultant:
    model: Predictor
    level: float
    options: list[Option]

    def __post_init__(self) -> None:
        check_level(self.level)

    @cached_property
    def fields(self) -> list[Field]:
        return fields_of(self.model)

    @property
    def target(self) -> str:
        return self.model.schema.target or "outcome"

    def consider(self, form: Mapping[str, str]) -> Case:
        model, outcomes = self.model, self.model.task.outcomes()
        entries = read_form(model, self.fields, form)
        values = model.encoding.encode(entries.features)
        answers = model.answer(values)
        expected, followed = outcomes.expected(answers)[0], int(outcomes.followed(answers)[0])
        start, pushes = self._pushes(values, followed, entries.texts)
        plausible, steps, why_not = None, None, ""
        try:
            steps = self._steps(values)
            plausible = outcomes.in_words(
                model.plausible(values, answers, self.level)[0], self.target
            )
        except InputError as error:
            why_not = str(error)
        titles, others = outcomes.titles(self.target), outcomes.others(answers[0])[:_MOST_OTHERS]
        return Case(
            filled=len(entries.texts),
            outcome=titles[followed],
            value=expected[followed],
            others=[(titles[i], expected[i]) for i in others],
            level=self.level,
            plausible=plausible,
            start=start,
            pushes=pushes,
            steps=steps,
            why_not=why_not,
            doubts=entries.doubts,
        )

    def _pushes(
        self, values: np.ndarray, followed: int, texts: dict[str, str]
    ) -> tuple[float, list[Push]]:
        """The largest Shapley values, then the rest as one, so that they still add up."""
        model, outcomes = self.model, self.model.task.outcomes()

        def value_of(rows: np.ndarray) -> np.ndarray:
            return outcomes.expected(model.answer(rows))[:, [followed]]

        start, changes = shapley_values(value_of, values, model.informative(values), _ORDERS)
        each = zip(model.schema.features, changes[0, :, 0].tolist(), strict=True)
        pushes = [Push(name, texts[name], change) for name, change in each if name in texts]
        pushes.sort(key=lambda push: -abs(push.change))
        if len(pushes) > _MOST_PUSHES:
            rest = pushes[_MOST_PUSHES - 1 :]
            together = Push(f"{len(rest)} other values", "", sum(push.change for push in rest))
            pushes[_MOST_PUSHES - 1 :] = [together]
        return float(start[0]), pushes

    def _steps(self, values: np.ndarray) -> list[Step]:
        suggestions = self.model.suggest(values, self.options)
        features = {option.name: option.features for option in self.options}
        steps = []
        for best in suggestions.ranked().head(_MOST_STEPS).itertuples():
            first = next(i for i in features[best.measure] if suggestions.missing[0, i])
            steps.append(Step(best.measure, self.fields[first], best.low, best.high))
        return steps
