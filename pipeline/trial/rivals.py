"""The models that NAIM is compared with, as learners. settings/rivals.py lists them."""

import importlib
import importlib.util
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from pipeline.disk import digest, md5
from pipeline.errors import InputError
from pipeline.predictor.base import Predictor
from pipeline.predictor.encoding import Encoding
from pipeline.predictor.held_out import Choices, HeldOut
from pipeline.predictor.hiding import hide_at_random
from pipeline.predictor.learner import Fitted, Lesson
from pipeline.provenance import versions
from pipeline.settings.params import CustomRival
from pipeline.settings.rivals import PATIENCE, RECIPES, Recipe, parse_rival
from pipeline.task.base import Task
from pipeline.task.catalogue import TASKS
from pipeline.task.dataset import Labelled

_COPIES = 10
_MOST_COPIED_CELLS = 40_000_000  # fewer copies of a large table, so that memory stays bounded
_MASK_PROBABILITY = 0.5

Examples = tuple[Any, np.ndarray]  # an estimator's inputs and targets


@dataclass(frozen=True, kw_only=True, eq=False)
class RivalPredictor(Predictor):
    inputs: Any
    estimator: Any
    trained_on: np.ndarray

    def answer(self, values: np.ndarray) -> np.ndarray:
        return self.task.rival_answers(self.estimator, self.inputs(values), self.trained_on)


@dataclass(frozen=True)
class Rival:
    """A masked one trains on copies of the rows, each hidden by NAIM's own rule."""

    kind: str
    recipe: Recipe
    impute: str | None
    masked: bool
    seed: int

    @classmethod
    def named(
        cls, name: str, seed: int, custom: Mapping[str, CustomRival] | None = None
    ) -> "Rival":
        if own := (custom or {}).get(name):
            recipe = Recipe(dict.fromkeys(TASKS, own.estimator), own.settings)
            return cls("custom", recipe, own.impute, own.masked, seed)
        kind, impute, masked = parse_rival(name)
        return cls(kind, RECIPES[kind], impute, masked, seed)

    def check_task(self, task: Task) -> None:
        if task.name not in self.recipe.estimators:
            able = [kind for kind, recipe in RECIPES.items() if task.name in recipe.estimators]
            raise InputError(f"{self.kind} cannot learn {task.name}. These can: {', '.join(able)}.")

    def fingerprint(self) -> str:
        packages = sorted({path.partition(".")[0] for path in self.recipe.estimators.values()})
        return digest(
            repr(self), [_library(name) for name in packages], versions("scikit-learn", "numpy")
        )

    def fit(self, lesson: Lesson) -> Fitted:
        from pipeline.trial.rival_inputs import Inputs  # scikit-learn takes a second to import

        task = lesson.task
        self.check_task(task)
        kept, held = lesson.hold_out(lesson.validation_share or 0.2)
        train, validation = lesson.rows.rows(kept), lesson.rows.rows(held)
        encoding = Encoding.learn(train.features, "quantile")
        values = encoding.encode(train.features)
        copies = min(_COPIES, max(1, _MOST_COPIED_CELLS // values.size)) if self.masked else 1
        rng = np.random.default_rng(self.seed)

        def examples(rows: Labelled) -> Examples:
            encoded = encoding.encode(rows.features)
            if self.masked:
                encoded = hide_at_random(np.tile(encoded, (copies, 1)), _MASK_PROBABILITY, rng)
            targets = task.rival_targets(rows.targets, train.targets)
            return inputs(encoded), np.concatenate([targets] * copies)

        with warnings.catch_warnings(action="ignore"):  # of iterations used up, mostly
            inputs = Inputs(values, encoding.categories, self.recipe.form, self.impute, self.seed)
            estimator = self._estimator(task, lesson.threads or joblib.cpu_count())
            estimator = self._fitted(estimator, examples(train), examples(validation), copies)
        predictor = partial(
            RivalPredictor,
            schema=lesson.schema,
            task=task,
            encoding=encoding,
            inputs=inputs,
            estimator=estimator,
            trained_on=train.targets,
        )
        answer, unseen = predictor(choices=Choices()).answer, encoding.encode(validation.features)
        held_out = HeldOut.of(answer, unseen, validation.targets, held, self.seed)
        return Fitted(predictor(choices=Choices.make(task, held_out, lesson.decision)), held_out)

    def _estimator(self, task: Task, threads: int) -> Any:
        module, _, name = self.recipe.estimators[task.name].rpartition(".")
        model = getattr(importlib.import_module(module), name)(**self.recipe.settings)
        for setting, value in ("random_state", self.seed), ("n_jobs", threads):
            if setting in model.get_params() and setting not in self.recipe.settings:
                model.set_params(**{setting: value})
        if self.kind == "catboost":
            model.set_params(random_state=self.seed, thread_count=threads)
        return model

    def _fitted(self, model: Any, train: Examples, validation: Examples, copies: int) -> Any:
        leaf = copies * min(20, max(2, len(train[1]) // copies // 10))
        match self.kind:
            case "boosting":
                model.set_params(min_samples_leaf=leaf)
                return model.fit(*train, X_val=validation[0], y_val=validation[1])
            case "lightgbm":
                stop = importlib.import_module("lightgbm").early_stopping(PATIENCE, verbose=False)
                model.set_params(min_child_samples=leaf)
                return model.fit(*train, eval_set=[validation], callbacks=[stop])
            case "xgboost":
                model.set_params(early_stopping_rounds=PATIENCE)
                return model.fit(*train, eval_set=[validation], verbose=False)
            case "catboost":
                model.set_params(cat_features=list(train[0].select_dtypes("category")))
                return model.fit(*train, eval_set=validation, early_stopping_rounds=PATIENCE)
            case "svm":
                from sklearn.calibration import CalibratedClassifierCV

                return CalibratedClassifierCV(model, cv=3, ensemble=False).fit(*train)
        return model.fit(*train)


@cache
def _library(package: str) -> object:
    """A library goes by its version; a module of the user's own, by its files."""
    spec = importlib.util.find_spec(package)
    if spec is None:
        return "not installed"
    if distributions := metadata.packages_distributions().get(package):
        return versions(*distributions)
    folders = spec.submodule_search_locations or []
    files = [file for folder in folders for file in Path(folder).rglob("*.py")]
    return [md5(file) for file in sorted(files or [Path(str(spec.origin))])]
