"""The models that NAIM is compared with, as learners. settings/rivals.py lists them."""

import importlib
import importlib.util
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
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
from pipeline.settings.rivals import MASKING, PATIENCE, RECIPES, Recipe, parse_rival
from pipeline.task.base import Task
from pipeline.task.catalogue import TASKS
from pipeline.task.dataset import Labelled

_COPIES = 10
_MOST_COPIED_CELLS = 40_000_000  # fewer copies of a large table, so that memory stays bounded
_FEW_ROWS = 20_000  # with more, the held-out rows would add next to nothing
_BOOSTERS = ("boosting", "lightgbm", "xgboost", "catboost")

_distributions = cache(metadata.packages_distributions)

Settings = dict[str, Any]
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
    masking: float  # the chance that a copy of a row has values hidden
    seed: int

    @classmethod
    def named(
        cls, name: str, seed: int, custom: Mapping[str, CustomRival] | None = None
    ) -> "Rival":
        if own := (custom or {}).get(name):
            recipe = Recipe(dict.fromkeys(TASKS, own.estimator), own.settings)
            return cls("custom", recipe, own.impute, MASKING * own.masked, seed)
        kind, impute, masking = parse_rival(name)
        return cls(kind, RECIPES[kind], impute, masking, seed)

    def check_task(self, task: Task) -> None:
        if task.name not in self.recipe.estimators:
            able = [kind for kind, recipe in RECIPES.items() if task.name in recipe.estimators]
            raise InputError(f"{self.kind} cannot learn {task.name}. These can: {', '.join(able)}.")

    def fingerprint(self) -> str:
        packages = sorted(
            {path.partition(".")[0] for path in self.recipe.estimators.values()} - {"pipeline"}
        )
        libraries = [_library(name) for name in [*packages, "lifelines", "sklearn", "numpy"]]
        return digest(repr(self), libraries)

    def fit(self, lesson: Lesson) -> Fitted:
        """Held-out rows choose its settings. A small table is then learned whole, as NAIM does."""
        task, is_small = lesson.task, len(lesson.rows.targets) < _FEW_ROWS
        self.check_task(task)
        tried = self.recipe.tried.get(task.name, [{}])
        if not (lesson.wants_held_out or self.kind in _BOOSTERS or len(tried) > 1):
            return Fitted(self._fit(lesson, lesson.rows, None, tried[0])[0], None)

        kept, held = lesson.hold_out(lesson.validation_share or 0.2)
        if not len(held):
            raise InputError("too few rows are left to hold any out. Raise split.validation.")
        train, validation = lesson.rows.rows(kept), lesson.rows.rows(held)
        fits = [
            self._fit(lesson, train, validation, each) for each in tried[0 if is_small else -1 :]
        ]

        def loss(fit: tuple[RivalPredictor, Settings]) -> float:
            return float(
                task.row_losses(validation.targets, fit[0].predict(validation.features)).mean()
            )

        predictor, chosen = min(fits, key=loss) if len(fits) > 1 else fits[0]
        unseen = predictor.encoding.encode(validation.features)
        held_out = HeldOut.of(predictor.answer, unseen, validation.targets, held, self.seed)
        if is_small:
            predictor, _ = self._fit(lesson, lesson.rows, None, chosen)
        return Fitted(
            replace(predictor, choices=Choices.make(task, held_out, lesson.decision)), held_out
        )

    def _fit(
        self, lesson: Lesson, train: Labelled, validation: Labelled | None, settings: Settings
    ) -> tuple[RivalPredictor, Settings]:
        """The predictor, and the settings that would give it again without validation rows."""
        from pipeline.trial.rival_inputs import Inputs  # scikit-learn takes a second to import

        task, encoding = lesson.task, Encoding.learn(train.features, "quantile")
        values, rng = encoding.encode(train.features), np.random.default_rng(self.seed)
        copies = min(_COPIES, max(1, _MOST_COPIED_CELLS // values.size)) if self.masking else 1

        def copied(encoded: np.ndarray) -> np.ndarray:
            return (
                hide_at_random(np.tile(encoded, (copies, 1)), self.masking, rng)
                if self.masking
                else encoded
            )

        def examples(encoded: np.ndarray, rows: Labelled) -> Examples:
            return inputs(encoded), np.concatenate(
                [task.rival_targets(rows.targets, train.targets)] * copies
            )

        with warnings.catch_warnings(action="ignore"):  # of iterations used up, mostly
            shown = copied(values)
            # An imputer learns from each row once. Indicators are needed for the masked gaps too.
            form = self.recipe.form
            inputs = Inputs(
                values if self.impute else shown, encoding.categories, form, self.impute, self.seed
            )
            watched = validation and examples(
                copied(encoding.encode(validation.features)), validation
            )
            estimator = self._estimator(task, settings, lesson.threads or joblib.cpu_count())
            estimator, learned = self._trained(estimator, examples(shown, train), watched, copies)
        predictor = RivalPredictor(
            schema=lesson.schema,
            task=task,
            encoding=encoding,
            choices=Choices(),
            inputs=inputs,
            estimator=estimator,
            trained_on=train.targets,
        )
        return predictor, settings | learned

    def _estimator(self, task: Task, settings: Settings, threads: int) -> Any:
        module, _, name = self.recipe.estimators[task.name].rpartition(".")
        model = getattr(importlib.import_module(module), name)(**self.recipe.settings | settings)
        for setting, value in ("random_state", self.seed), ("n_jobs", threads):
            if setting in model.get_params() and setting not in self.recipe.settings:
                model.set_params(**{setting: value})
        if self.kind.startswith("catboost"):
            model.set_params(random_state=self.seed, thread_count=threads)
        return model

    def _trained(
        self, model: Any, train: Examples, watched: Examples | None, copies: int
    ) -> tuple[Any, Settings]:
        """Each library's own way to stop early, and the number of trees that it stopped at."""
        leaf = copies * min(20, max(2, len(train[1]) // copies // 10))
        match self.kind:
            case "boosting":
                model.set_params(min_samples_leaf=leaf, early_stopping=bool(watched))
                if watched:
                    model.fit(*train, X_val=watched[0], y_val=watched[1])
                    return model, {"max_iter": max(1, int(model.validation_score_.argmax()))}
            case "lightgbm":
                model.set_params(min_child_samples=leaf)
                if watched:
                    stop = importlib.import_module("lightgbm").early_stopping(
                        PATIENCE, verbose=False
                    )
                    model.fit(*train, eval_set=[watched], callbacks=[stop])
                    return model, {"n_estimators": model.best_iteration_ or 1}
            case "xgboost" if watched:
                model.set_params(early_stopping_rounds=PATIENCE)
                model.fit(*train, eval_set=[watched], verbose=False)
                return model, {"n_estimators": model.best_iteration + 1}
            case "catboost" | "catboost_defaults":
                model.set_params(cat_features=list(train[0].select_dtypes("category")))
                if watched and self.kind in _BOOSTERS:
                    model.fit(*train, eval_set=watched, early_stopping_rounds=PATIENCE)
                    return model, {"iterations": model.tree_count_}
            case "svm" if hasattr(model, "decision_function"):
                from sklearn.calibration import CalibratedClassifierCV

                model = CalibratedClassifierCV(model, cv=3, ensemble=False)  # Platt's scaling
        return model.fit(*train), {}


@cache
def _library(package: str) -> object:
    """A library goes by its version; a module of the user's own, by its files."""
    spec = importlib.util.find_spec(package)
    if spec is None:
        return "not installed"
    if distributions := _distributions().get(package):
        return versions(*distributions)
    folders = spec.submodule_search_locations or []
    files = [file for folder in folders for file in Path(folder).rglob("*.py")]
    return [md5(file) for file in sorted(files or [Path(str(spec.origin))])]
