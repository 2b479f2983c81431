"""A study's grid as a list of jobs, and the store of those that are done."""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from pipeline.disk import digest, read_json, write_text
from pipeline.errors import InputError, about, suggestion
from pipeline.evaluation.rivals import Rival
from pipeline.provenance import code_hash
from pipeline.settings.data import Data
from pipeline.settings.model import ModelSettings
from pipeline.settings.params import Mechanism, Params
from pipeline.study.fits import Fit, Outcome, learner_code
from pipeline.table.dataset import Dataset
from pipeline.table.splits import fold_rows


@dataclass
class Job:
    dataset: str
    model: str
    fit: Fit
    tests: dict[Mechanism, list[float]]
    folder: Path

    def __str__(self) -> str:
        fit = self.fit
        return f"{self.model} on {self.dataset}, fold {fit.fold}, training rate {fit.train_rate:g}"

    @cached_property
    def _path(self) -> Path:
        return self.folder / f"{digest(repr(dataclasses.asdict(self.fit)))}.json"

    def _stored(self) -> Outcome:
        outcome: Outcome = read_json(self._path) if self._path.is_file() else {"scores": []}
        return outcome

    def rows(self) -> list[dict[str, Any]] | None:
        """The job's lines of the results, or None if any is yet to be computed."""
        stored, fit = self._stored(), self.fit
        scores = {(row["mechanism"], row["test_rate"]): row for row in stored["scores"]}
        wanted = [(name, rate) for name, rates in self.tests.items() for rate in rates]
        if not scores.keys() >= set(wanted):
            return None
        own = {"dataset": self.dataset, "fold": fit.fold, "model": self.model}
        own |= {"mechanism": None, "train_rate": fit.train_rate, "test_rate": None}
        return [own | scores[case] | {"fit_seconds": stored["fit_seconds"]} for case in wanted]

    def store(self, outcome: Outcome) -> None:
        scores = {
            (row["mechanism"], row["test_rate"]): row
            for row in self._stored()["scores"] + outcome["scores"]
        }
        write_text(self._path, json.dumps(outcome | {"scores": list(scores.values())}))


def tables_of(params: Params) -> dict[str, Data]:
    return params.study.datasets or {Path(params.data.path).name.partition(".")[0]: params.data}


def learners_of(params: Params) -> dict[str, ModelSettings | Rival]:
    study = params.study
    names = list(params.models) if study.models is None else study.models
    if unknown := [name for name in names if name not in params.models]:
        raise InputError(
            f"study.models names {unknown[0]!r}, which models lacks."
            f"{suggestion(unknown[0], params.models)}"
        )
    with about("study.rivals"):
        rivals = {name: Rival.named(name, study.custom) for name in [*study.rivals, *study.custom]}
    if twice := rivals.keys() & names:
        raise InputError(f"{twice.pop()!r} names both a model and a rival. Rename one.")
    if not names and not rivals:
        raise InputError("study.models and study.rivals are both empty.")
    # The number of threads does not change a result, so it must not change a key.
    return {name: dataclasses.replace(params.models[name], n_jobs=None) for name in names} | rivals


def plan(params: Params, datasets: Mapping[str, Dataset], folder: Path) -> Iterator[Job]:
    study, learners = params.study, learners_of(params)
    test_rates = study.test_rates or params.mask.test_rates
    reader = code_hash("pipeline.table.loading")
    for name, data in tables_of(params).items():
        dataset = datasets[name]
        identity = digest(dataset.md5, data.model_dump(exclude={"path"}), reader)
        with about(f"{name} in {study.folds} folds"):
            for fold in range(study.folds):  # refuse now what no worker could do
                fold_rows(dataset.labels, dataset.split_key, params.split, study.folds, fold)
        for (model, learner), fold, rate in product(
            learners.items(), range(study.folds), study.train_rates
        ):
            for mechanisms in (
                [[each] for each in dict.fromkeys(study.mechanisms)] if rate else [study.mechanisms]
            ):
                fit = Fit(
                    data=identity,
                    code=learner_code(learner),
                    learner=learner,
                    split=params.split,
                    folds=study.folds,
                    fold=fold,
                    mechanism=mechanisms[0] if rate else None,
                    train_rate=float(rate),
                    mask_seed=params.mask.seed,
                    seed=study.seed,
                    threshold_metric=params.decision.metric,
                    positive=dataset.positive_class(data.positive),
                )
                yield Job(name, model, fit, dict.fromkeys(mechanisms, test_rates), folder)
