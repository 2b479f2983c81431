"""What the benchmarks share."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pipeline.settings.checking import checked
from pipeline.settings.data import Data
from pipeline.settings.params import Decision, Split
from pipeline.table.splits import Fold
from pipeline.task.loading import read_dataset
from pipeline.task.planning import plan_tests
from pipeline.trial.trial import Trial


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The median, after one run to warm up."""
    times = []
    for _ in range(repeats + 1):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:])


def synthetic(rows: int, features: int, missing: float) -> tuple[pd.DataFrame, np.ndarray]:
    """A table in which every fourth feature is categorical, and its labels."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, features)).round(3)
    labels = (values[:, :3].sum(1) + rng.logistic(size=rows) > 0).astype(int)
    values[rng.random(values.shape) < missing] = np.nan
    table = pd.DataFrame(values).add_prefix("x")
    for name in table.columns[3::4]:
        table[name] = pd.cut(table[name], [-9, -1, 0, 1, 9], labels=list("abcd")).astype("str")
    return table.copy(), labels  # the copy joins the pieces


def first_fold(table: dict[str, Any]) -> tuple[Trial, Fold]:
    """As a study of five folds has it."""
    split = Split()
    dataset = read_dataset(checked(Data, table), split)[0]
    trial = Trial(
        dataset, None, {}, Decision(metric="none"), split.validation_share, wants_held_out=False
    )
    return trial, plan_tests(dataset, split, 5).folds[0]


def measure(command: str, folder: Path) -> tuple[float, float]:
    """A shell command's seconds, and the peak memory of its largest process in GB."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with (folder / "benchmark.log").open("a") as log:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, shell=True, cwd=folder, stdout=log, stderr=log, env=os.environ | {"PATH": path}
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit((folder / "benchmark.log").read_text())
    return time.perf_counter() - started, usage.ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e6
    )
