"""Predicting a class. Targets are positions among the classes, and answers their probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from pipeline.errors import InputError
from pipeline.settings.data import Cell, Column, Data
from pipeline.settings.params import Decision, Sensitivity
from pipeline.table.cells import BadCells, exact_key, match_categories, to_categories
from pipeline.table.labels import event_class, find_class, read_classes
from pipeline.task import calibration
from pipeline.task.base import Head, Metric, Task, Thresholds
from pipeline.task.curves import Curve, best_cut, cut_for_sensitivity, roc_auc_estimate
from pipeline.task.intervals import Design, Estimate, Interval, ranking_interval, share_interval
from pipeline.task.outcomes import Classes

_IMBALANCED = 0.2
_METRICS = {
    "roc_auc": Metric(
        "ROC AUC", "how often a row of a class is ranked above one outside it; 0.5 is guessing"
    ),
    "average_precision": Metric("Avg. precision", "precision, averaged over all thresholds"),
    "log_loss": Metric("Log loss", "the surprise at the true class; lower is better", -1),
    "brier": Metric("Brier", "the mean squared error of the probabilities; lower is better", -1),
    "accuracy": Metric("Accuracy", "the share of rows that get the right class"),
    "balanced_accuracy": Metric("Balanced acc.", "accuracy if all classes were equally common"),
    "recall": Metric("Sensitivity", "or recall: of the rows of a class, the share that are found"),
    "specificity": Metric("Specificity", "of the rows outside a class, the share said to be so"),
    "precision": Metric(
        "PPV", "or precision: of the rows said to be of a class, the share that are"
    ),
    "negative_predictive_value": Metric(
        "NPV", "of the rows said to be outside a class, the share that are"
    ),
    "f1": Metric("F1", "precision and recall in one number"),
    "mcc": Metric("MCC", "the correlation of the predicted class with the true one"),
    **calibration.METRICS,
}


@dataclass(frozen=True)
class ClassHead(Head):
    classes: int

    @property
    def width(self) -> int:
        return self.classes

    def wanted(self, targets: np.ndarray) -> np.ndarray:
        return np.asarray(targets[:, None] == np.arange(self.classes), np.float32)

    def first_logits(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        counts = np.bincount(targets, weights, self.classes) + 1
        return np.asarray(np.log(counts / counts.sum()))

    def losses(self, targets: np.ndarray, distribution: np.ndarray) -> np.ndarray:
        return -np.log(distribution[np.arange(len(targets)), targets].clip(1e-15))

    def answers(self, distribution: np.ndarray) -> np.ndarray:
        return distribution


@dataclass(frozen=True, eq=False)
class Classification(Task):
    """A threshold is a cut on the second class's probability, whichever class is `positive`."""

    classes: np.ndarray
    positive: int = 1  # of two classes, the one that precision and recall are about

    name = "classification"
    metrics = _METRICS
    headline, loss = "roc_auc", "log_loss"
    baselines = ("boosting", "masked_boosting", "splines")
    head_type = ClassHead
    explained_name = "probability"

    @classmethod
    def read(
        cls, cells: pd.DataFrame, columns: list[Column], data: Data
    ) -> tuple[Self, np.ndarray, np.ndarray]:
        codes, classes = read_classes(cells.iloc[:, 0], columns[0], stated=True)
        task = cls.of(np.array(classes), codes[codes >= 0], data.positive, "data.positive")
        return task, codes >= 0, codes[codes >= 0]

    @classmethod
    def of(cls, classes: np.ndarray, targets: np.ndarray, positive: Any, setting: str) -> Self:
        """Unless `setting` names the positive class, it is the one that reads as the event."""
        if positive is None:
            return cls(classes, event_class(classes.tolist(), np.bincount(targets)))
        return cls(classes, find_class(positive, classes.tolist(), setting))

    def read_more(
        self, cells: pd.DataFrame, columns: list[Column], positive: Cell | None
    ) -> tuple[Self, np.ndarray, np.ndarray]:
        (codes, keys), classes = to_categories(cells.iloc[:, 0], columns[0]), self.classes.tolist()
        places = np.array([*match_categories(keys, list(map(exact_key, classes))), -1])[codes]
        if (unknown := (codes >= 0) & (places < 0)).any():
            raise BadCells(
                cells.iloc[unknown, 0],
                f"has labels that are none of the model's classes, {classes}",
                "Correct them, or leave their rows out with --missing.",
            )
        place = self.positive if positive is None else self.place(positive, "--positive")
        return replace(self, positive=place), codes >= 0, places[codes >= 0]

    def place(self, label: Any, setting: str) -> int:
        return find_class(label, self.classes.tolist(), setting)

    def describe(self, targets: np.ndarray) -> str:
        counts = zip(self.classes, np.bincount(targets, minlength=len(self.classes)), strict=True)
        text = ", ".join(f"{name} ({rows:,})" for name, rows in counts)
        if len(self.classes) == 2:
            text += f"; the positive class is {self.classes[self.positive]}"
        return text

    def labels(self, targets: np.ndarray) -> dict[str, np.ndarray]:
        return {"label": self.classes[targets]}

    def strata(self, targets: np.ndarray) -> np.ndarray:
        return targets

    def evidence(self, targets: np.ndarray) -> float:
        return float(len(targets) - np.bincount(targets).max())  # the commonest class comes cheap

    def check_learnable(self, targets: np.ndarray) -> None:
        if len(np.unique(targets)) < 2:
            raise InputError("only one class is left to train on.")

    def head(self, targets: np.ndarray) -> ClassHead:
        return ClassHead(len(self.classes))

    def row_losses(self, targets: np.ndarray, answers: np.ndarray) -> np.ndarray:
        return self.head(targets).losses(targets, answers)

    def scored_classes(self, targets: np.ndarray) -> list[int]:
        """What one-against-the-rest metrics average over: the positive class, or those present."""
        return [self.positive] if len(self.classes) == 2 else np.unique(targets).tolist()

    def score(
        self, targets: np.ndarray, answers: np.ndarray, thresholds: Thresholds = None
    ) -> dict[str, float]:
        answers, scored, rows = answers.astype(float), self.scored_classes(targets), len(targets)
        curves = [Curve.of(targets == c, answers[:, c]) for c in scored]
        table = self.confusion(targets, answers, thresholds).astype(float)
        right, actual, predicted = table.diagonal(), table.sum(1), table.sum(0)
        spread = np.sqrt((rows**2 - predicted @ predicted) * (rows**2 - actual @ actual))
        truth = answers[np.arange(rows), targets]
        squared_error = (np.square(answers).sum(1) - 2 * truth + 1).mean()
        rightly_outside = rows - actual - predicted + right
        calibrated = [calibration.Risks.of(targets == c, answers[:, c]).estimates() for c in scored]
        scores = {
            "roc_auc": np.mean([curve.roc_auc() for curve in curves]),
            "average_precision": np.mean([curve.average_precision() for curve in curves]),
            "log_loss": self.row_losses(targets, answers).mean(),
            "brier": squared_error / (2 if len(self.classes) == 2 else 1),
            "accuracy": right.sum() / rows,
            "balanced_accuracy": (right / actual.clip(1))[actual > 0].mean(),
            "precision": (right / predicted.clip(1))[scored].mean(),
            "recall": (right / actual.clip(1))[scored].mean(),
            "specificity": (rightly_outside / (rows - actual).clip(1))[scored].mean(),
            "negative_predictive_value": (
                (rightly_outside / (rows - predicted).clip(1))[scored].mean()
            ),
            "f1": (2 * right / (actual + predicted).clip(1))[scored].mean(),
            "mcc": (right.sum() * rows - predicted @ actual) / spread if spread else 0,
        }
        for name in calibration.METRICS:
            known = [each[name].value for each in calibrated if np.isfinite(each[name].value)]
            scores[name] = np.mean(known or np.nan)
        return {name: float(value) for name, value in scores.items()}

    def merit(self, targets: np.ndarray, answers: np.ndarray) -> float:
        curves = (Curve.of(targets == c, answers[:, c]) for c in self.scored_classes(targets))
        return float(np.mean([curve.roc_auc() for curve in curves]))

    def estimates(
        self, targets: np.ndarray, answers: np.ndarray, thresholds: Thresholds = None
    ) -> dict[str, Estimate]:
        if len(self.classes) == 2:
            return self.class_estimates(self.positive, targets, answers, thresholds)
        each = [roc_auc_estimate(targets == c, answers[:, c]) for c in self.scored_classes(targets)]
        values, influences, _ = zip(*each, strict=True)
        return {"roc_auc": Estimate(float(np.mean(values)), np.mean(influences, axis=0))}

    def class_estimates(
        self, place: int, targets: np.ndarray, answers: np.ndarray, thresholds: Thresholds
    ) -> dict[str, Estimate]:
        """For one class against the rest."""
        actual, said = targets == place, self.decide(answers, thresholds) == place
        return {
            "roc_auc": roc_auc_estimate(actual, answers[:, place]),
            "recall": Estimate.share(said, among=actual),
            "specificity": Estimate.share(~said, among=~actual),
            "precision": Estimate.share(actual, among=said),
            "negative_predictive_value": Estimate.share(~actual, among=~said),
            **calibration.Risks.of(actual, answers[:, place]).estimates(),
        }

    def interval(
        self, metric: str, estimate: Estimate, targets: np.ndarray, design: Design
    ) -> Interval:
        if metric in calibration.METRICS:
            return calibration.calibration_interval(metric, estimate, design)
        if metric != "roc_auc":
            return share_interval(estimate, design)
        is_commonest = targets == np.bincount(targets).argmax()
        return ranking_interval(estimate, (is_commonest, ~is_commonest), design)

    def confusion(
        self, targets: np.ndarray, answers: np.ndarray, thresholds: Thresholds
    ) -> np.ndarray:
        """Counts, [actual, predicted]."""
        count = len(self.classes)
        pairs = targets * count + self.decide(answers, thresholds)
        return np.bincount(pairs, minlength=count**2).reshape(count, count)

    def decide(self, answers: np.ndarray, thresholds: Thresholds) -> np.ndarray:
        """Each row's class, as a position: the likeliest, or else the threshold's choice."""
        likeliest = np.asarray(answers.argmax(1))
        if thresholds is None:
            return likeliest
        return np.where(np.isnan(thresholds), likeliest, answers[:, 1].astype(float) >= thresholds)

    def choose_threshold(
        self, targets: np.ndarray, answers: np.ndarray, decision: Decision
    ) -> float | None:
        if len(self.classes) != 2 or not decision.needs_rows:
            return self.threshold_without_rows(decision)
        if isinstance(decision.threshold, Sensitivity):
            risks = answers[:, self.positive].astype(float)
            cut = cut_for_sensitivity(
                targets == self.positive, risks, decision.threshold.sensitivity
            )
            return self.threshold_without_rows(decision) if cut is None else self._stored(cut)
        if decision.metric == "auto" and _IMBALANCED <= targets.mean() <= 1 - _IMBALANCED:
            return None
        return best_cut(Curve.of(targets == 1, answers[:, 1]), decision.metric, self.positive == 1)

    def threshold_without_rows(self, decision: Decision) -> float | None:
        self.check_decision(decision)
        if isinstance(decision.threshold, Sensitivity):
            raise InputError(
                "No row of the positive class was held out to reach a sensitivity on. State a risk "
                "as the threshold, or train on more rows."
            )
        return None if decision.threshold is None else self._stored(decision.threshold)

    def check_decision(self, decision: Decision) -> None:
        if len(self.classes) != 2:
            super().check_decision(decision)

    def _stored(self, risk: float) -> float:
        """The threshold that says the positive class from this probability of it."""
        return risk if self.positive == 1 else 1 - risk

    def columns(self, answers: np.ndarray, thresholds: Thresholds) -> dict[str, np.ndarray]:
        each = {f"probability_{name}": p for name, p in zip(self.classes, answers.T, strict=True)}
        return {"prediction": self.classes[self.decide(answers, thresholds)], **each}

    def watched_columns(self) -> list[str]:
        watched = self.classes[[self.positive]] if len(self.classes) == 2 else self.classes
        return [f"probability_{name}" for name in watched]

    def explained(self, answers: np.ndarray, thresholds: Thresholds, label: Any) -> np.ndarray:
        if label is None:
            return self.decide(answers, thresholds)
        return np.full(len(answers), self.place(label, "The class to explain"))

    def row_weights(self, targets: np.ndarray, class_weight: Any) -> np.ndarray:
        if class_weight == "balanced":
            return np.asarray(1 / np.bincount(targets)[targets])
        weights = np.ones(len(self.classes))
        for label, weight in (class_weight or {}).items():
            weights[self.place(label, "class_weight")] = weight
        return np.asarray(weights[targets])

    def outcomes(self) -> Classes:
        return Classes(self)

    def rival_targets(self, targets: np.ndarray, trained_on: np.ndarray) -> np.ndarray:
        return np.searchsorted(np.unique(trained_on), targets)  # some libraries refuse a gap

    def rival_answers(self, estimator: Any, inputs: Any, trained_on: np.ndarray) -> np.ndarray:
        answers = np.zeros((inputs.shape[0], len(self.classes)))
        answers[:, np.flatnonzero(np.bincount(trained_on))] = estimator.predict_proba(inputs)
        return answers

    def settings(self) -> dict[str, Any]:
        positive = self.classes.tolist()[self.positive] if len(self.classes) == 2 else None
        return super().settings() | {"positive": positive}

    def to_json(self) -> dict[str, Any]:
        classes = {"classes": self.classes.tolist(), "class_dtype": self.classes.dtype.str}
        return {"name": self.name, **classes, "positive": self.positive}

    @classmethod
    def from_json(cls, facts: Mapping[str, Any]) -> Self:
        return cls(np.array(facts["classes"], facts["class_dtype"]), facts["positive"])
