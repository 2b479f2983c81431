"""Fitting and predicting against CatBoost's defaults, side by side, each on all cores.

python -m benchmarks.fit_time FOLDER

One fold of each table. The last lines set the other tasks against a classifier on the same rows.
"""

import statistics
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import datasets
from benchmarks.common import first_fold, seconds, synthetic
from pipeline import NAIMClassifier
from pipeline.model.learner import NAIMLearner
from pipeline.predictor.learner import Learner
from pipeline.settings.model import PLUS, ModelSettings
from pipeline.trial.rivals import Rival
from pipeline.trial.trial import Running

OURS = NAIMLearner(ModelSettings(**PLUS))


def measure(learner: Learner, table: dict[str, Any]) -> tuple[float, float]:
    """Seconds to fit, and rows predicted in a second."""
    trial, fold = first_fold(table)
    started = time.perf_counter()
    predictor = learner.fit(trial.lesson(fold, Running())).predictor
    took = time.perf_counter() - started
    rows = trial.dataset.features.rows(np.resize(fold.test, 20_000))
    return took, 20_000 / seconds(lambda: predictor.predict(rows), 3)


def main(folder: Path) -> None:
    NAIMClassifier.plus(max_epochs=1).fit(*synthetic(300, 8, 0.2))  # so that nothing compiles later
    import catboost  # noqa: F401

    ratios, fits = [], {}
    for name, table in datasets.wide(folder).items():
        (fits[name], rate), (other, other_rate) = (
            measure(learner, table) for learner in (OURS, Rival.named("catboost_defaults", 0))
        )
        ratios.append(fits[name] / other)
        print(f"{name}: fit {fits[name]:.1f} s against {other:.1f} s ({ratios[-1]:.2f}x); ", end="")
        print(f"{rate:,.0f} rows a second against {other_rate:,.0f}", flush=True)
    print(f"median {statistics.median(ratios):.2f}x, worst {max(ratios):.2f}x")
    for task, tables in ("regression", datasets.numbers), ("survival", datasets.times):
        took = measure(OURS, tables(folder)["support"])[0]
        print(f"support, {task}: {took:.1f} s, {took / fits['support']:.2f}x the classifier's")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
