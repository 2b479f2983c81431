"""What the parts of `naim_plus` are worth, and how far an absent column moves the mean risk.

python -m benchmarks.ensemble FOLDER [attention] [recipes] [absent]

Each table is split once, into four fifths to train on and one to test on.
"""

import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import datasets
from benchmarks.common import first_fold
from pipeline.model.learner import NAIMLearner
from pipeline.predictor.encoding import NOT_ASKED
from pipeline.settings.model import ModelSettings, plus_with
from pipeline.trial.trial import Running

TABLES = ("email", "attrition", "hpc", "math", "churn")


def compare(folder: Path, variants: dict[str, dict[str, Any]]) -> None:
    results = []
    for name in TABLES:
        trial, fold = first_fold(datasets.wide(folder)[name])
        test = trial.dataset.labelled(fold.test)
        hidden = np.random.default_rng(0).random(test.features.values.shape) < 0.5
        views = test.features, test.features.rows(slice(None), hidden)
        for variant, changes in variants.items():
            learner, started = NAIMLearner(ModelSettings(**plus_with(changes))), time.process_time()
            model = learner.fit(trial.lesson(fold, Running(threads=1))).predictor
            took = time.process_time() - started
            areas = [100 * model.task.merit(test.targets, model.predict(view)) for view in views]
            results.append([name, variant, *areas, took])
    values = ["AUC", "AUC with half hidden", "CPU seconds"]
    frame = pd.DataFrame(results, columns=["table", "variant", *values])
    for value in values:
        table = frame.pivot_table(value, "variant", "table", sort=False)
        print(f"\n{value}\n{table.assign(mean=table.mean(axis=1)).round(2).to_string()}")


def attention(folder: Path) -> None:
    compare(folder, {"no attention": {}, "one layer": {"layers": 1}})


def recipes(folder: Path) -> None:
    compare(folder, {name: {"recipes": [name]} for name in ("calm", "steady", "sharp")})


def absent(folder: Path) -> None:
    """In support, `adlp` is mostly left blank for the sicker patients."""
    trial, fold = first_fold(datasets.wide(folder)["support"])
    learner = NAIMLearner(ModelSettings(**plus_with({})))
    model = learner.fit(trial.lesson(fold, Running())).predictor
    values = model.encoding.encode(trial.dataset.features.rows(fold.test))
    mean, shifts = model.answer(values)[:, 1].mean(), {}
    for i, name in enumerate(model.schema.features):
        without = np.where(np.arange(values.shape[1]) == i, NOT_ASKED, values)
        shifts[name] = model.answer(without)[:, 1].mean() - mean
    worst = max(shifts, key=lambda name: abs(shifts[name]))
    print(f"mean risk {mean:.3f}; without adlp {shifts['adlp']:+.4f}; ", end="")
    print(f"at most {shifts[worst]:+.4f}, without {worst}")


if __name__ == "__main__":
    suites = {suite.__name__: suite for suite in (attention, recipes, absent)}
    for chosen in sys.argv[2:] or suites:
        suites[chosen](Path(sys.argv[1]))
