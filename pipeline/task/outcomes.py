"""How one row's answer reads, for sets, intervals, suggestions and the app.

Answers become an expected value for each outcome: its chance or, for a number, the number.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from pipeline.errors import InputError
from pipeline.table.cells import TRUTH
from pipeline.task import censoring

if TYPE_CHECKING:
    from pipeline.task.classification import Classification
    from pipeline.task.regression import Regression
    from pipeline.task.survival import Survival

CANNOT_TELL = "cannot tell"
_SMALLEST_CHANCE = 1e-12


class Outcomes(ABC):
    are_chances: ClassVar[bool]
    vagueness_name: ClassVar[str]

    @property
    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def titles(self, target: str) -> list[str]:
        """The names for a reader who knows the target's column."""

    @abstractmethod
    def expected(self, answers: np.ndarray) -> np.ndarray:
        """[rows, outcomes]"""

    @abstractmethod
    def followed(self, answers: np.ndarray) -> np.ndarray:
        """For each row, the one outcome to talk about. Where there is a risk, it is that."""

    @abstractmethod
    def uncertainty(self, targets: np.ndarray) -> float:
        """What there is to find out about a row of which nothing is known: entropy or variance."""

    @abstractmethod
    def news(self, after: np.ndarray, before: np.ndarray) -> np.ndarray:
        """How much of that is found out when expected values [..., outcomes] change."""

    @abstractmethod
    def surprises(self, targets: np.ndarray, answers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far the answers were from each outcome, and a weight that is 0 unless it came true.

        Both are [rows, outcomes].
        """

    @abstractmethod
    def plausible(self, answers: np.ndarray, limits: np.ndarray) -> np.ndarray:
        """The sets or intervals that hold all whose surprise is within `limits`."""

    @abstractmethod
    def columns(self, plausible: np.ndarray) -> dict[str, np.ndarray]: ...

    @abstractmethod
    def vagueness(self, plausible: np.ndarray) -> np.ndarray:
        """For each row, a number whose mean is `vagueness_name`."""

    @abstractmethod
    def in_words(self, plausible: np.ndarray, target: str) -> list[str] | list[float]:
        """Of one row: the outcomes left open in the question that is followed, or two ends."""

    @abstractmethod
    def exported(self, answers: np.ndarray) -> dict[str, np.ndarray]:
        """The outputs of an ONNX file. Each must be a mean over the network's distribution."""

    def others(self, answer: np.ndarray) -> list[int]:
        """Of one row: the outcomes that are worth naming beside the followed one."""
        return []


class _Chances(Outcomes):
    """Outcomes of which one comes true, or one for each of several questions."""

    are_chances = True
    vagueness_name = CANNOT_TELL

    @abstractmethod
    def _came_true(self, targets: np.ndarray) -> np.ndarray:
        """Weights, [rows, outcomes]."""

    def uncertainty(self, targets: np.ndarray) -> float:
        shares = self._came_true(targets).mean(0).clip(_SMALLEST_CHANCE, 1)
        return float(-np.mean(shares * np.log(shares)))

    def news(self, after: np.ndarray, before: np.ndarray) -> np.ndarray:
        after, before = after.clip(_SMALLEST_CHANCE), before.clip(_SMALLEST_CHANCE)
        return np.asarray(np.mean(after * np.log(after / before), axis=-1).clip(0))

    def surprises(self, targets: np.ndarray, answers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._log_odds_against(answers), self._came_true(targets)

    def plausible(self, answers: np.ndarray, limits: np.ndarray) -> np.ndarray:
        return np.asarray(self._log_odds_against(answers) <= limits)

    def vagueness(self, plausible: np.ndarray) -> np.ndarray:
        is_open = plausible.sum(-1) != 1
        return np.asarray(is_open if is_open.ndim == 1 else is_open.mean(1), float)

    def _log_odds_against(self, answers: np.ndarray) -> np.ndarray:
        chances = self.expected(answers).astype(float).clip(_SMALLEST_CHANCE, 1 - _SMALLEST_CHANCE)
        return np.asarray(np.log1p(-chances) - np.log(chances))


def _verdicts(sets: np.ndarray, names: list[str]) -> np.ndarray:
    """The one name in each set, if it has exactly one."""
    return np.where(sets.sum(1) == 1, np.array(names, object)[sets.argmax(1)], CANNOT_TELL)


@dataclass(frozen=True)
class Classes(_Chances):
    """Sets are booleans, [rows, classes]."""

    task: "Classification"

    @property
    def names(self) -> list[str]:
        return list(map(str, self.task.classes))

    def titles(self, target: str) -> list[str]:
        """A class such as 1 or yes means nothing without its column."""
        speak = all(name.lower() not in TRUTH and name[:2].isalpha() for name in self.names)
        return self.names if speak else [f"{target}\u00a0=\u00a0{name}" for name in self.names]

    def expected(self, answers: np.ndarray) -> np.ndarray:
        return answers

    def followed(self, answers: np.ndarray) -> np.ndarray:
        if len(self.task.classes) == 2:
            return np.full(len(answers), self.task.positive)
        return np.asarray(answers.argmax(1))

    def columns(self, plausible: np.ndarray) -> dict[str, np.ndarray]:
        each = zip(self.names, plausible.T, strict=True)
        possible = {f"possible_{name}": is_in for name, is_in in each}
        return {"verdict": _verdicts(plausible, self.names), **possible}

    def in_words(self, plausible: np.ndarray, target: str) -> list[str]:
        return [self.titles(target)[i] for i in np.flatnonzero(plausible)]

    def exported(self, answers: np.ndarray) -> dict[str, np.ndarray]:
        return {"probabilities": answers}

    def others(self, answer: np.ndarray) -> list[int]:
        return np.argsort(-answer, kind="stable")[1:].tolist() if len(answer) > 2 else []

    def _came_true(self, targets: np.ndarray) -> np.ndarray:
        return np.asarray(targets[:, None] == np.arange(len(self.task.classes)), float)


@dataclass(frozen=True)
class Events(_Chances):
    """For each horizon, no event by then or the event. Sets are booleans, [rows, horizons, 2]."""

    task: "Survival"

    _STATES = ("no event", "event")

    @property
    def names(self) -> list[str]:
        return [f"{state} by {time:g}" for time in self.task.horizons for state in self._STATES]

    def titles(self, target: str) -> list[str]:
        clock = self.task.duration or "time"
        return [name.replace("event by", f"{target} by {clock}") for name in self.names]

    def expected(self, answers: np.ndarray) -> np.ndarray:
        return self._in_pairs(self.task.risks(answers, self.task.horizons))

    def followed(self, answers: np.ndarray) -> np.ndarray:
        return np.full(len(answers), 2 * self._middle + 1)

    def plausible(self, answers: np.ndarray, limits: np.ndarray) -> np.ndarray:
        return super().plausible(answers, limits).reshape(-1, len(self.task.horizons), 2)

    def columns(self, plausible: np.ndarray) -> dict[str, np.ndarray]:
        return {
            f"verdict_by_{time:g}": _verdicts(plausible[:, i], list(self._STATES))
            for i, time in enumerate(self.task.horizons)
        }

    def in_words(self, plausible: np.ndarray, target: str) -> list[str]:
        places = 2 * self._middle + np.flatnonzero(plausible[self._middle])
        return [self.titles(target)[i] for i in places]

    def exported(self, answers: np.ndarray) -> dict[str, np.ndarray]:
        return {"prediction": answers[:, 0], "risks": self.task.risks(answers, self.task.horizons)}

    def others(self, answer: np.ndarray) -> list[int]:
        return [2 * i + 1 for i in range(len(self.task.horizons)) if i != self._middle]

    @property
    def _middle(self) -> int:
        """The horizon that is followed."""
        return len(self.task.horizons) // 2

    def _came_true(self, targets: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):  # past the last row's follow-up
            happened, weights = censoring.outcomes_by(targets, np.array(self.task.horizons))
        return np.asarray(self._in_pairs(happened) * np.nan_to_num(weights, posinf=0).repeat(2, 1))

    @staticmethod
    def _in_pairs(risks: np.ndarray) -> np.ndarray:
        return np.stack([1 - risks, risks], axis=2).reshape(len(risks), 2 * risks.shape[1])


@dataclass(frozen=True)
class Number(Outcomes):
    """Intervals are [rows, 2]. They stretch the answers' own quantiles away from the median."""

    task: "Regression"

    are_chances = False
    vagueness_name = "mean width"

    @property
    def names(self) -> list[str]:
        return ["the number"]

    def titles(self, target: str) -> list[str]:
        return [target]

    def expected(self, answers: np.ndarray) -> np.ndarray:
        return answers[:, :1]

    def followed(self, answers: np.ndarray) -> np.ndarray:
        return np.zeros(len(answers), np.intp)

    def uncertainty(self, targets: np.ndarray) -> float:
        return float(np.var(targets / self.task.unit))

    def news(self, after: np.ndarray, before: np.ndarray) -> np.ndarray:
        return np.asarray(np.square((after - before)[..., 0] / self.task.unit))

    def surprises(self, targets: np.ndarray, answers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        median, reaches = self._reaches(answers)
        stretches = ((targets[:, None] - median) / reaches).max(1, keepdims=True)
        return stretches, np.ones_like(stretches)

    def plausible(self, answers: np.ndarray, limits: np.ndarray) -> np.ndarray:
        if not np.isfinite(limits).all():
            raise InputError(
                "Too few rows were held out in training for an interval at this level. Ask for a "
                "lower level, or train on more rows."
            )
        median, reaches = self._reaches(answers)
        return np.asarray(median + limits * reaches)

    def columns(self, plausible: np.ndarray) -> dict[str, np.ndarray]:
        return {"lower": plausible[:, 0], "upper": plausible[:, 1]}

    def vagueness(self, plausible: np.ndarray) -> np.ndarray:
        return np.asarray(plausible[:, 1] - plausible[:, 0])

    def in_words(self, plausible: np.ndarray, target: str) -> list[float]:
        return list(map(float, plausible))

    def exported(self, answers: np.ndarray) -> dict[str, np.ndarray]:
        return {"prediction": answers[:, 0]}

    def _reaches(self, answers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The median, and the steps from it to the outer quantiles, neither of which is zero."""
        low, median, high = np.hsplit(answers[:, 1:].astype(float), 3)
        least = (high - low) / 20 + 1e-9 * self.task.unit
        return median, np.hstack([np.minimum(low - median, -least), (high - median).clip(least)])
