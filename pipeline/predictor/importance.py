"""What features are worth, found by hiding them. NAIM needs no stand-in values for that."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from pipeline.predictor.base import Predictor
from pipeline.predictor.encoding import NOT_ASKED
from pipeline.task.dataset import Labelled

_ROUNDS = 6
_MOST_POINTS = 30


class _Probe(NamedTuple):
    model: Predictor
    values: np.ndarray
    targets: np.ndarray

    @classmethod
    def of(cls, model: Predictor, rows: Labelled, passes: int = 1) -> "_Probe":
        """On a stratified sample, small enough that hiding each feature in turn stays quick."""
        features = rows.features.values.shape[1]
        size = int(np.clip(1e7 / (passes * features**2 * (1 + features / 100)), 40, 4000))
        strata = model.task.strata(rows.targets)
        order = np.random.default_rng(0).permutation(len(strata))
        step = math.ceil(len(order) / size)
        sample = np.concatenate([order[strata[order] == c][::step] for c in np.unique(strata)])
        return cls(model, model.encoding.encode(rows.features.rows(sample)), rows.targets[sample])

    def without(self, features: list[int]) -> tuple[float, float]:
        """The task's loss and its headline metric."""
        values = self.values.copy()
        values[:, features] = NOT_ASKED
        task, answers = self.model.task, self.model.answer(values)
        return float(task.row_losses(self.targets, answers).mean()), task.merit(
            self.targets, answers
        )


def importance(model: Predictor, test: Labelled) -> pd.DataFrame:
    """How much worse the model does with each feature hidden, most important first."""
    probe, names = _Probe.of(model, test), model.schema.features
    changes = np.array([probe.without([i]) for i in range(len(names))]) - probe.without([])
    table = pd.DataFrame(
        {"feature": names, "loss_rise": changes[:, 0], "score_change": changes[:, 1]}
    )
    return table.sort_values("loss_rise", ascending=False, kind="stable")


def drop_order(model: Predictor, validation: Labelled) -> list[int]:
    """Features, least useful first. Twins cover for each other, so ranks are renewed."""
    count = len(model.schema.features)
    rounds = count if count <= 20 else _ROUNDS
    probe = _Probe.of(model, validation, passes=math.ceil(rounds / 2))
    dropped: list[int] = []
    while left := [i for i in range(count) if i not in dropped]:
        left.sort(key=lambda i: probe.without([*dropped, i])[0])
        dropped += left[: math.ceil(count / rounds)]
    return dropped


def drop_curve(model: Predictor, validation: Labelled, test: Labelled) -> pd.DataFrame:
    """The test score as features go, in an order chosen on validation rows."""
    order = drop_order(model, validation)
    probe = _Probe.of(model, test)
    names = model.schema.features
    counts = np.unique(np.linspace(0, len(order) - 1, _MOST_POINTS).round().astype(int)).tolist()
    return pd.DataFrame(
        {
            "kept": len(order) - count,
            "newly_dropped": [names[i] for i in order[before:count]],
            "score": probe.without(order[:count])[1],
        }
        for before, count in zip([0, *counts], counts, strict=False)
    )
