"""How often sets and intervals held the truth, from a model's stored answers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pipeline.predictor.importance import Tested
from pipeline.table.masks import Scenario
from pipeline.task.dataset import Dataset
from pipeline.trial.predictions import Predictions


class Coverage(NamedTuple):
    covered: pd.Series  # by outcome: the share of its rows whose set or interval holds it
    rows: pd.Series  # by outcome: the test rows that had it
    vagueness: float


def coverage(
    dataset: Dataset,
    tested: Sequence[Tested],
    predictions: Predictions,
    scenario: Scenario,
    level: float,
) -> Coverage:
    """Each row is judged by the calibration of the model that answered for it."""
    outcomes, missing = dataset.task.outcomes(), predictions.missing_by_row[scenario]
    by_draw = np.empty((*missing.shape, len(outcomes.names)))
    for model, _, test_rows in tested:
        assert model.choices.calibration
        own = np.isin(predictions.rows, test_rows)
        for draw, shares in enumerate(missing):
            by_draw[draw, own] = model.choices.calibration.limits(outcomes, shares[own], level)
    limits, answers = np.concatenate(by_draw), np.concatenate(predictions.answers[scenario])
    targets = dataset.targets[np.tile(predictions.rows, len(missing))]
    surprises, weights = outcomes.surprises(targets, answers)
    covered = pd.Series((weights * (surprises <= limits)).sum(0), outcomes.names)
    return Coverage(
        covered / weights.sum(0),
        pd.Series(np.count_nonzero(weights, axis=0) // len(missing), outcomes.names),
        float(outcomes.vagueness(outcomes.plausible(answers, limits)).mean()),
    )
