"""Predicting the time to an event, from right-censored rows.

Targets are [rows, 2]: the duration, then 1 for an event. Answers are a risk score, then the risk
by each of the task's `times`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from pipeline.errors import InputError
from pipeline.settings.data import Cell, Column, Data
from pipeline.table.cells import BadCells, to_categories
from pipeline.table.inference import read_alone
from pipeline.table.labels import event_class, find_class, is_event
from pipeline.task import calibration, censoring
from pipeline.task.base import Head, Metric, Task, Thresholds
from pipeline.task.intervals import Design, Estimate, Interval, ranking_interval, skewed_interval
from pipeline.task.outcomes import Events

if TYPE_CHECKING:
    from torch import Tensor

_MOST_SPANS, _EVENTS_A_SPAN, _TIMES = 20, 15, 24
_FREEDOM = 0.3  # how readily a span's hazard departs from the row's overall risk
_METRICS = {
    "concordance": Metric(
        "Concordance", "how often the earlier of two rows has the higher risk; 0.5 is guessing"
    ),
    "weighted_concordance": Metric(
        "Weighted concordance", "the same, weighted for censoring (Uno)"
    ),
    "time_auc": Metric(
        "Time-dependent AUC", "the AUC for an event by each horizon, weighted for censoring"
    ),
    "integrated_brier": Metric(
        "Integrated Brier", "the squared error of the risks over time; lower is better", -1
    ),
    **calibration.METRICS,
}


@dataclass(frozen=True)
class HazardHead(Head):
    """A hazard for each span of time. The distribution's last place is for lasting beyond them.

    The first output moves all hazards together, as in Cox's model. The others move one each.
    """

    ends: list[float]  # of the spans, which start at 0
    base: list[float]  # each span's log odds of an event, for an average row
    times: list[float]  # the task's

    @classmethod
    def learn(cls, targets: np.ndarray, times: list[float]) -> Self:
        events = int(targets[:, 1].sum())
        ends = _event_quantiles(targets, min(_MOST_SPANS, max(1, events // _EVENTS_A_SPAN)))
        head = cls(ends, [], times)
        is_event, passed = targets[:, 1:] > 0, head._passed(targets[:, 0])
        happened = head.wanted(targets)[:, :-1] * is_event
        happened, lasted = happened.sum(0), (passed * (1 - happened)).sum(0)
        return cls(ends, np.log((happened + 0.5) / (lasted + 0.5)).tolist(), times)

    @property
    def width(self) -> int:
        return len(self.ends) + 1

    def wanted(self, targets: np.ndarray) -> np.ndarray:
        """For a censored row, the part of each span in which its event may still lie."""
        own_span = np.searchsorted(self.ends, targets[:, :1]) == np.arange(self.width)
        still_open = np.column_stack([1 - self._passed(targets[:, 0]), np.ones(len(targets))])
        return np.where(targets[:, 1:] > 0, own_span, still_open).astype(np.float32)

    def completed(self, wanted: "Tensor", log_distribution: "Tensor") -> "Tensor":
        """With this target, cross-entropy has the gradient of the censored likelihood."""
        return (log_distribution + wanted.log()).softmax(1)

    def first_logits(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.zeros(self.width)

    def log_distribution(self, logits: "Tensor") -> "Tensor":
        odds = logits.new_tensor(self.base)[:, None] + logits[:, :1] + _FREEDOM * logits[:, 1:]
        odds = odds.clamp(-30, 30)
        # A place's log probability: its own log odds, and lasting through it and all before it.
        own = logits.new_tensor(np.eye(self.width, self.width - 1))
        through = logits.new_tensor(np.tri(self.width, self.width - 1))
        return own @ odds - through @ odds.exp().log1p()

    def losses(self, targets: np.ndarray, distribution: np.ndarray) -> np.ndarray:
        return np.asarray(-np.log((self.wanted(targets) * distribution).sum(1).clip(1e-15)))

    def answers(self, distribution: np.ndarray) -> np.ndarray:
        return with_score(distribution[:, :-1] @ self._passed(np.array(self.times)).T)

    def _passed(self, times: np.ndarray) -> np.ndarray:
        """The share of each span that is over at each time: [times, spans]."""
        starts = np.append(0, self.ends[:-1])
        return np.asarray(((times[:, None] - starts) / (self.ends - starts)).clip(0, 1))


@dataclass(frozen=True, eq=False)
class Survival(Task):
    times: list[float]  # risks are kept at these, and are linear in between
    horizons: list[float]  # risks are given by these
    duration: str | None = None  # the column
    event: Cell = True  # the label that marks an event

    name = "survival"
    metrics = _METRICS
    headline, loss = "concordance", "integrated_brier"
    baselines = ("cox",)
    head_type = HazardHead

    @classmethod
    def read(
        cls, cells: pd.DataFrame, columns: list[Column], data: Data
    ) -> tuple[Self, np.ndarray, np.ndarray]:
        if len(columns) < 2:
            raise InputError("survival needs the column of times: set data.duration (--duration).")
        labelled, happened, event = read_events(cells.iloc[:, 0], columns[0], data.positive)
        durations = read_durations(cells.iloc[labelled, 1], columns[1])
        targets = np.column_stack([durations, happened[labelled]])
        task = replace(cls.of(targets), duration=str(cells.columns[1]), event=event)
        return task.by_times(data.horizons) if data.horizons else task, labelled, targets

    @classmethod
    def of(cls, targets: np.ndarray) -> Self:
        cls([], []).check_learnable(targets)
        times = sorted({*_event_quantiles(targets, _TIMES), _rounded_up(targets[:, 0].max())})
        quartiles = np.quantile(_event_times(targets), [0.25, 0.5, 0.75])
        return cls(times, sorted({min(float(f"{time:.2g}"), times[-1]) for time in quartiles}))

    def read_more(
        self, cells: pd.DataFrame, columns: list[Column], positive: Cell | None
    ) -> tuple[Self, np.ndarray, np.ndarray]:
        if positive is None and self.duration:  # a model from Python knows no label
            positive = self.event
        labelled, happened, _ = read_events(cells.iloc[:, 0], columns[0], positive)
        durations = read_durations(cells.iloc[labelled, 1], columns[1])
        return self, labelled, np.column_stack([durations, happened[labelled]])

    def other_columns(self) -> dict[str, str | None]:
        return {"duration": self.duration}

    def by_times(self, times: Sequence[float]) -> Self:
        if not all(0 < time <= self.times[-1] for time in times):
            raise InputError(
                f"A time to predict by must be above 0 and at most {self.times[-1]:g}, where "
                f"follow-up ends, unlike {list(times)}."
            )
        return replace(self, horizons=sorted(set(map(float, times))))

    def risks(self, answers: np.ndarray, times: Sequence[float] | np.ndarray) -> np.ndarray:
        """[rows, times]. The risk stays level after follow-up ends."""
        places = np.interp(times, [0, *self.times], np.arange(len(self.times) + 1))
        shares = (1 - np.abs(places - np.arange(1, len(self.times) + 1)[:, None])).clip(0)
        return np.asarray(answers[:, 1:] @ shares)

    def describe(self, targets: np.ndarray) -> str:
        events, horizons = int(targets[:, 1].sum()), ", ".join(f"{t:g}" for t in self.horizons)
        return (
            f"the time to an event (survival), with {events:,} events and "
            f"{len(targets) - events:,} rows censored; risks are given by the times {horizons}"
        )

    def labels(self, targets: np.ndarray) -> dict[str, np.ndarray]:
        return {"label": targets[:, 1].astype(int), "duration": targets[:, 0]}

    def strata(self, targets: np.ndarray) -> np.ndarray:
        return targets[:, 1].astype(int)

    def coarse(self, targets: np.ndarray) -> np.ndarray:
        return np.asarray(
            self.strata(targets) * (targets[:, 0] <= np.median(_event_times(targets)))
        )

    def evidence(self, targets: np.ndarray) -> float:
        return float(min(targets[:, 1].sum(), len(targets) / 2))

    def check_learnable(self, targets: np.ndarray) -> None:
        if not len(_event_times(targets)):
            raise InputError("there are no events after time 0, so there is nothing to learn.")

    def head(self, targets: np.ndarray) -> HazardHead:
        self.check_learnable(targets)
        return HazardHead.learn(targets, self.times)

    def row_losses(self, targets: np.ndarray, answers: np.ndarray) -> np.ndarray:
        times = np.array(self.times)
        if not (kept := censoring.followed_times(targets, times)).any():
            return np.full(len(targets), np.nan)
        return censoring.brier_by_row(targets, times[kept], answers[:, 1:][:, kept])

    def score(
        self, targets: np.ndarray, answers: np.ndarray, thresholds: Thresholds = None
    ) -> dict[str, float]:
        horizons = np.array(self.horizons)
        horizons = horizons[censoring.followed_times(targets, horizons)]
        by_horizon = zip(horizons, self.risks(answers, horizons).T, strict=True)
        areas = [censoring.auc_by(targets, time, risks) for time, risks in by_horizon]
        calibrated = self.by_horizon(targets, answers).estimates()
        return {
            "concordance": self.merit(targets, answers),
            "weighted_concordance": censoring.weighted_concordance(targets, answers[:, 0]),
            "time_auc": float(np.mean(areas or math.nan)),
            "integrated_brier": float(self.row_losses(targets, answers).mean()),
            **{name: each.value for name, each in calibrated.items()},
        }

    def merit(self, targets: np.ndarray, answers: np.ndarray) -> float:
        return censoring.concordance(targets, answers[:, 0]).value

    def estimates(
        self, targets: np.ndarray, answers: np.ndarray, thresholds: Thresholds = None
    ) -> dict[str, Estimate]:
        return {
            "concordance": censoring.concordance(targets, answers[:, 0]),
            "integrated_brier": Estimate.mean(self.row_losses(targets, answers)),
            **self.by_horizon(targets, answers).estimates(),
        }

    @property
    def horizon(self) -> float:
        """The middle one, at which calibration is judged."""
        return self.horizons[(len(self.horizons) - 1) // 2]

    def by_horizon(self, targets: np.ndarray, answers: np.ndarray) -> calibration.Risks:
        time = np.array([self.horizon])
        if not censoring.followed_times(targets, time)[0]:
            nothing = np.zeros(len(targets))
            return calibration.Risks(nothing > 0, nothing, nothing)
        happened, weights = censoring.outcomes_by(targets, time)
        return calibration.Risks(happened[:, 0], self.risks(answers, time)[:, 0], weights[:, 0])

    def interval(
        self, metric: str, estimate: Estimate, targets: np.ndarray, design: Design
    ) -> Interval:
        if metric in calibration.METRICS:
            return calibration.calibration_interval(metric, estimate, design)
        if metric == "integrated_brier":
            return skewed_interval(estimate, design)
        # Each event is ranked against later rows, censored or not.
        return ranking_interval(estimate, (targets[:, 1] > 0, np.ones(len(targets), bool)), design)

    def columns(self, answers: np.ndarray, thresholds: Thresholds) -> dict[str, np.ndarray]:
        risks = zip(self.horizons, self.risks(answers, self.horizons).T, strict=True)
        return {"prediction": answers[:, 0], **{f"risk_by_{time:g}": risk for time, risk in risks}}

    def outcomes(self) -> Events:
        return Events(self)

    def rival_targets(self, targets: np.ndarray, trained_on: np.ndarray) -> np.ndarray:
        return targets

    def rival_answers(self, estimator: Any, inputs: Any, trained_on: np.ndarray) -> np.ndarray:
        return with_score(estimator.predict_risk(inputs, np.array(self.times)))

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"positive": self.event, "horizons": self.horizons}


def with_score(risks: np.ndarray) -> np.ndarray:
    """The risk score is the mean risk over the times, which are spread as the events are."""
    return np.column_stack([risks.mean(1), risks])


def read_events(
    cells: pd.Series, column: Column, event: Cell | None
) -> tuple[np.ndarray, np.ndarray, Cell]:
    """Which rows have a label, which had the event, and the label that marks it."""
    codes, keys = to_categories(cells, column)
    if len(keys) > 2:
        raise InputError(
            f"{cells.name!r} has {len(keys):,} different values, but survival takes one kind of "
            "event: one value for the event and one for censoring. Recode the others."
        )
    if len(keys) < 2 and not (keys and is_event(keys[0])):
        raise InputError(f"{cells.name!r} has no events, so there is nothing to learn.")
    place = 0 if len(keys) == 1 else event_class(keys, np.bincount(codes[codes >= 0]))
    if event is not None:
        place = find_class(event, keys, "data.positive")
    return codes >= 0, codes == place, keys[place]


def read_durations(cells: pd.Series, column: Column) -> np.ndarray:
    durations = read_alone(cells, column, "numeric")
    for faulty, problem in (np.isnan(durations), "missing"), (durations < 0, "negative"):
        if faulty.any():
            raise BadCells(
                cells[faulty], f"has {problem} durations", "Correct or remove these rows."
            )
    return durations


def _event_times(targets: np.ndarray) -> np.ndarray:
    return np.asarray(targets[(targets[:, 1] > 0) & (targets[:, 0] > 0), 0])


def _event_quantiles(targets: np.ndarray, count: int) -> list[float]:
    cuts = np.quantile(_event_times(targets), np.arange(1, count + 1) / count)
    return sorted(set(map(_rounded_up, cuts)))


def _rounded_up(time: float) -> float:
    """To two digits, so that a stored time singles out no row."""
    step = 10.0 ** (math.floor(math.log10(time)) - 1)
    return float(f"{math.ceil(time / step - 1e-9) * step:.3g}")
