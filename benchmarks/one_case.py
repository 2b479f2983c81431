"""Coverage of sets and intervals, and the worth of suggestions, on the tables of every task.

python -m benchmarks.one_case FOLDER [TABLE ...]

Coverage is over three folds, so every row is tested once. Picks are judged on the first fold.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import datasets
from benchmarks.common import seconds
from pipeline.model.learner import NAIMLearner
from pipeline.predictor.encoding import NOT_ASKED
from pipeline.predictor.importance import Tested
from pipeline.predictor.suggestions import list_options
from pipeline.settings.data import Data
from pipeline.settings.model import PLUS, ModelSettings
from pipeline.settings.params import Decision, Split
from pipeline.table.masks import AS_COLLECTED, masks_for_testing
from pipeline.table.splits import plan_split
from pipeline.task.dataset import Dataset
from pipeline.task.loading import read_dataset
from pipeline.trial.coverage import coverage
from pipeline.trial.picks import Effort, pick_curves
from pipeline.trial.predictions import Predictions
from pipeline.trial.trial import Running, Trial

FOLDS, LEVEL, RATES = 3, 0.9, [0.25, 0.5, 0.75]
EFFORT = Effort(test_rows=2000, training_rows=2000, candidates=20)
ENOUGH_ROWS = 200  # of an outcome: chance then moves its coverage by up to 4 points


def tables(folder: Path) -> dict[str, Any]:
    numbers, times = datasets.numbers(folder), datasets.times(folder)
    others = {name: (numbers | times)[name] for name in ("concrete", "ames", "rotterdam")}
    return {name: table for name, table in datasets.wide(folder).items() if name != "leaf"} | others


def cross_validate(dataset: Dataset) -> tuple[list[Tested], Predictions]:
    plan = plan_split(dataset.task.strata(dataset.targets), dataset.keys, Split(), FOLDS)
    masks = masks_for_testing(dataset.features, ["mcar", "mar", "mnar"], RATES, seed=0, draws=2)
    trial, tested, parts = Trial(dataset, None, masks, Decision(), 0.15), [], []
    for fold in plan.folds:
        outcome = trial.run(NAIMLearner(ModelSettings(**PLUS)), fold, Running())
        tested.append(Tested(outcome.predictor, fold.train, fold.test))
        parts.append(outcome.predictions)
    return tested, Predictions.joined(parts)


def measure(dataset: Dataset, tested: list[Tested], predictions: Predictions) -> dict[str, Any]:
    results = {
        scenario: coverage(dataset, tested, predictions, scenario, LEVEL)
        for scenario in predictions.answers
    }
    found: dict[str, Any] = {}
    for mechanism in "none", "mcar", "mar", "mnar":
        own = [each for scenario, each in results.items() if scenario.mechanism == mechanism]
        covered = 100 * pd.concat(each.covered[each.rows >= ENOUGH_ROWS] for each in own)
        found[f"covered, {mechanism}"] = f"{covered.min():.1f} to {covered.max():.1f}"
    found["vague, none"] = results[AS_COLLECTED].vagueness
    found["vague, mcar 75%"] = results["mcar", 0.75].vagueness
    found |= pick_curves(dataset, tested[:1], EFFORT).scores.mean().to_dict()

    model = tested[0].model
    options = list_options(model.schema.features)
    empty = np.full((1, len(options)), NOT_ASKED)
    return found | {"ms for an empty row": 1000 * seconds(lambda: model.suggest(empty, options))}


def main(folder: str, *names: str) -> None:
    found = {}
    for name, table in tables(Path(folder)).items():
        if name in names or not names:
            dataset, _ = read_dataset(Data(**table), Split())
            found[name] = measure(dataset, *cross_validate(dataset))
            print(f"Finished {name}", file=sys.stderr)
    print(pd.DataFrame.from_dict(found, orient="index").round(4).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
