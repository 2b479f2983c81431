"""One fit of a study, scored at each test rate. This is all that a worker runs."""

import dataclasses
import importlib.util
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from pipeline.disk import digest, md5
from pipeline.evaluation.metrics import score
from pipeline.evaluation.rivals import Rival
from pipeline.model.scoring import choose_threshold
from pipeline.provenance import code_hash, versions
from pipeline.settings.model import ModelSettings
from pipeline.settings.params import Mechanism, Split, ThresholdMetric
from pipeline.table.dataset import Dataset, Labelled
from pipeline.table.masks import masks_for_testing, scenarios, training_masks
from pipeline.table.schema import Features
from pipeline.table.splits import Rows, fold_rows

Outcome = dict[str, Any]  # fit_seconds, and `scores`: a row for each mechanism and test rate


@dataclass(frozen=True)
class Fit:
    """Everything that decides a fit's result."""

    data: str  # a hash of the table and of how it was read
    code: str
    learner: ModelSettings | Rival
    split: Split
    folds: int
    fold: int
    mechanism: Mechanism | None  # None at rate 0, so that all mechanisms share that fit
    train_rate: float
    mask_seed: int
    seed: int
    threshold_metric: ThresholdMetric
    positive: int


def learner_code(learner: ModelSettings | Rival) -> str:
    """A hash of our code that the learner runs, and of the library that it comes from."""
    if isinstance(learner, Rival):
        return _code(learner.learner.estimator.rpartition(".")[0], "pipeline.model.fitting")
    return _code("torch", "pipeline.evaluation.rivals")


@cache
def _code(module: str, unused: str) -> str:
    package = module.partition(".")[0]
    spec = importlib.util.find_spec(package)
    if spec is None:
        return "not installed"
    # A library goes by its version; a module of the user's own, by its files.
    if distributions := _distributions().get(package):
        library: Any = versions(*distributions)
    else:
        folders = spec.submodule_search_locations
        files = (
            [file for folder in folders for file in Path(folder).rglob("*.py")]
            if folders
            else [Path(str(spec.origin))]
        )
        library = [md5(file) for file in sorted(files)]
    return digest(code_hash(__name__, without=unused), library, versions("numpy", "scikit-learn"))


_distributions = cache(metadata.packages_distributions)


def run_fit(fit: Fit, tests: dict[Mechanism, list[float]], dataset: Dataset) -> Outcome:
    """On one thread, so that a result is the same on any worker."""
    if learner_code(fit.learner) != fit.code:
        raise RuntimeError("this worker has another version of naim-pipeline than the driver")
    rows = Rows.of(fold_rows(dataset.labels, dataset.split_key, fit.split, fit.folds, fit.fold))
    mask = training_masks(dataset.features, fit.mechanism or "mcar", fit.train_rate, fit.mask_seed)
    train, validation = (dataset.labelled(part, mask.hidden(fit.train_rate)) for part in rows[:2])
    masks = {
        str(name): masks_for_testing(dataset.features, name, rates, fit.mask_seed)
        for name, rates in tests.items()
    }

    with threadpool_limits(1):
        started = time.perf_counter()
        predict = _train(fit, dataset, train, validation)
        outcome: Outcome = {"fit_seconds": time.perf_counter() - started, "scores": []}
        threshold = choose_threshold(
            validation.labels, predict(validation.features), fit.threshold_metric, fit.positive
        )
        for cases, view in scenarios(dataset.features, masks, rows.test):
            started = time.perf_counter()
            probabilities = predict(view)
            row = {
                "predict_seconds": time.perf_counter() - started,
                "rate_reached": float(np.isnan(view.values).mean()),
            }
            row |= score(dataset.labels[rows.test], probabilities, threshold, fit.positive)
            outcome["scores"] += [
                {"mechanism": name, "test_rate": rate, **row} for name, rate in cases
            ]
    return outcome


def _train(
    fit: Fit, dataset: Dataset, train: Labelled, validation: Labelled
) -> Callable[[Features], np.ndarray]:
    classes = np.array(dataset.schema.classes)
    if isinstance(fit.learner, Rival):
        rival = dataclasses.replace(fit.learner)
        return rival.fit(train, validation, len(classes), fit.seed, threads=1).probabilities
    from pipeline.model.fitting import fit_model  # a study of rivals alone needs no torch

    settings = dataclasses.replace(fit.learner, n_jobs=1)
    return fit_model(settings, dataset.schema, classes, train, validation).probabilities
