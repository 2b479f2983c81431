"""Scoring every model on the same test cells, and choosing the champion on validation rows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pipeline.evaluation.metrics import auc_interval, score
from pipeline.model.hiding import hide_at_random
from pipeline.model.scoring import log_loss, roc_auc
from pipeline.model.trained import TrainedModel
from pipeline.settings.params import Evaluate
from pipeline.table.dataset import Labelled
from pipeline.table.masks import Scenario


def choose_champion(
    models: Mapping[str, TrainedModel], validation: Labelled, seed: int
) -> tuple[str, dict[str, float]]:
    """The best mean AUC on validation rows as they are and masked; log loss breaks a tie."""
    merits = {}
    for name, model in models.items():
        values = model.encoding.encode(validation.features)
        copies = min(8, math.ceil(4000 / len(values)))  # few rows are masked several ways
        masked = hide_at_random(np.tile(values, (copies, 1)), 1, np.random.default_rng(seed))
        views = (validation.labels, values), (np.tile(validation.labels, copies), masked)
        both = [(labels, model.encoded_probabilities(view)) for labels, view in views]
        auc = float(np.mean([roc_auc(*each) for each in both]))
        merits[name] = auc, -sum(log_loss(*each) for each in both)
    return max(merits, key=merits.__getitem__), {name: merit[0] for name, merit in merits.items()}


@dataclass
class Comparison:
    """Collects the models' test predictions, one view of the test rows at a time."""

    labels: np.ndarray
    thresholds: dict[str, float | None]
    positive: int
    unmasked: dict[str, np.ndarray] = field(default_factory=dict)
    _rows: list[dict[str, Any]] = field(default_factory=list)

    def add(
        self, scenarios: list[Scenario], missing: float, predictions: dict[str, np.ndarray]
    ) -> None:
        """The first view added is the one that hides nothing."""
        self.unmasked = self.unmasked or predictions
        for name, probabilities in predictions.items():
            scores = score(self.labels, probabilities, self.thresholds[name], self.positive)
            self._rows += [
                {
                    "model": name,
                    "mechanism": mechanism,
                    "test_rate": rate,
                    "rate_reached": missing,
                    **scores,
                }
                for mechanism, rate in scenarios
            ]

    def scores(self) -> pd.DataFrame:
        table = pd.DataFrame(self._rows)
        first_seen = {name: table[name].factorize()[0] for name in ("model", "mechanism")}
        return table.iloc[
            np.lexsort((table["test_rate"], first_seen["mechanism"], first_seen["model"]))
        ]

    def headline(
        self, groups: np.ndarray | None, settings: Evaluate
    ) -> dict[str, dict[str, float]]:
        """Each model's scores with nothing hidden, and its mean AUC over all scenarios."""
        means, result = self.scores().groupby("model")["roc_auc"].mean(), {}
        for name, probabilities in self.unmasked.items():
            threshold = self.thresholds[name]
            low, high = auc_interval(
                self.labels, probabilities, groups, settings.bootstrap, settings.seed
            )
            scores = score(self.labels, probabilities, threshold, self.positive)
            scores |= {"roc_auc_low": low, "roc_auc_high": high, "mean_roc_auc": float(means[name])}
            scores |= {} if threshold is None else {"threshold": threshold}
            result[name] = {key: round(value, 6) for key, value in scores.items()}
        return result


def auc_by_rate(scores: pd.DataFrame) -> pd.DataFrame:
    """Models by test rates, under the first mechanism."""
    first = scores[scores["mechanism"] == scores["mechanism"].iloc[0]]
    return first.pivot_table(index="model", columns="test_rate", values="roc_auc", sort=False)


def by_missing_cells(
    labels: np.ndarray, probabilities: np.ndarray, gaps: np.ndarray, threshold: float | None
) -> list[dict[str, Any]]:
    """Scores for rows grouped by how many of their cells are missing."""
    starts = np.unique(
        np.append(
            np.quantile(gaps, np.arange(6) / 6, method="lower"), [gaps.min() + 1, gaps.min() + 2]
        )
    )
    bands, result = np.searchsorted(starts, gaps, side="right"), []
    for band in np.unique(bands):
        rows = bands == band
        low, high = gaps[rows].min(), gaps[rows].max()
        with np.errstate(invalid="ignore"):
            scores = score(labels[rows], probabilities[rows], threshold)
        result.append(
            {
                "cells": f"{low}" if low == high else f"{low} to {high}",
                "rows": int(rows.sum()),
                **scores,
            }
        )
    return result
