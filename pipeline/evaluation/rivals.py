"""The models that NAIM is compared with.

A name is `[masked_][mean_|knn_|mice_]<learner>`. `masked` trains on copies of the rows, each
hidden by NAIM's own rule. Without an imputer, the learner sees the gaps itself.
"""

import importlib
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pipeline.model.encoding import Encoding, by_frequency
from pipeline.model.hiding import hide_at_random
from pipeline.settings.params import CustomRival, parse_rival
from pipeline.table.dataset import Labelled
from pipeline.table.schema import Features

_COPIES = 10
_MOST_COPIED_CELLS = 40_000_000  # fewer copies of a large table, so that memory stays bounded
_ROUNDS, _PATIENCE = 3000, 50
_MOST_CATEGORIES = 254  # what histogram boosting takes; the rarest beyond that become one
_MOST_ONE_HOT = 64


@dataclass(frozen=True)
class Learner:
    estimator: str
    settings: dict[str, Any] = field(default_factory=dict)
    takes_categories: bool = False


LEARNERS = {
    "boosting": Learner(
        "sklearn.ensemble.HistGradientBoostingClassifier",
        {"max_iter": _ROUNDS, "early_stopping": True, "n_iter_no_change": 20, "max_features": 0.5},
        takes_categories=True,
    ),
    "lightgbm": Learner(
        "lightgbm.LGBMClassifier",
        {"n_estimators": _ROUNDS, "learning_rate": 0.05, "colsample_bytree": 0.5, "verbose": -1},
        takes_categories=True,
    ),
    "xgboost": Learner(
        "xgboost.XGBClassifier",
        {"n_estimators": _ROUNDS, "learning_rate": 0.05, "colsample_bytree": 0.5}
        | {"early_stopping_rounds": _PATIENCE, "enable_categorical": True},
        takes_categories=True,
    ),
    "catboost": Learner(
        "catboost.CatBoostClassifier",
        {"iterations": _ROUNDS, "learning_rate": 0.08, "early_stopping_rounds": _PATIENCE}
        | {"one_hot_max_size": 255, "verbose": False, "allow_writing_files": False},
        takes_categories=True,
    ),
    "forest": Learner("sklearn.ensemble.RandomForestClassifier", {"min_samples_leaf": 3}),
    "tree": Learner("sklearn.tree.DecisionTreeClassifier", {"min_samples_leaf": 20}),
    "adaboost": Learner("sklearn.ensemble.AdaBoostClassifier"),
    "svm": Learner("sklearn.svm.SVC"),
    "mlp": Learner("sklearn.neural_network.MLPClassifier"),
    "logistic": Learner("sklearn.linear_model.LogisticRegression", {"max_iter": 1000}),
}


@dataclass
class Rival:
    """Not fitted until `fit`. Everything it learns comes from the training rows."""

    kind: str
    learner: Learner
    impute: str | None
    masked: bool

    @classmethod
    def named(cls, name: str, custom: Mapping[str, CustomRival] | None = None) -> "Rival":
        if custom and name in custom:
            own = custom[name]
            return cls("custom", Learner(own.estimator, own.settings), own.impute, own.masked)
        kind, impute, masked = parse_rival(name)
        return cls(kind, LEARNERS[kind], impute, masked)

    def fit(
        self, train: Labelled, validation: Labelled, classes: int, seed: int, threads: int
    ) -> "Rival":
        self.encoding = Encoding.learn(train.features, "quantile")
        self.classes, self.seen = classes, np.unique(train.labels)
        values = self.encoding.encode(train.features)
        self.usable = np.flatnonzero(~np.isnan(values).all(0)).tolist()
        self.by_frequency = {i: by_frequency(values[:, i]) for i in train.features.categories}
        validation = validation.rows(np.flatnonzero(np.isin(validation.labels, self.seen)))
        copies = min(_COPIES, max(1, _MOST_COPIED_CELLS // values.size)) if self.masked else 1
        rng = np.random.default_rng(seed)

        def examples(encoded: np.ndarray, labels: np.ndarray) -> tuple[Any, np.ndarray]:
            if self.masked:
                encoded = hide_at_random(np.tile(encoded, (copies, 1)), 0.5, rng)
            return self._prepare(encoded), np.tile(np.searchsorted(self.seen, labels), copies)

        with warnings.catch_warnings(action="ignore"):  # of iterations used up, mostly
            if self.impute:
                self.imputer = _imputer(self.impute, seed).fit(values[:, self.usable])
            learned_from = examples(values, train.labels)
            stopped_by = examples(self.encoding.encode(validation.features), validation.labels)
            self.model = self._fitted(learned_from, stopped_by, copies, seed, threads)
        return self

    def probabilities(self, features: Features) -> np.ndarray:
        """One column for each class, also for a class that training lacked."""
        inputs = self._prepare(self.encoding.encode(features))
        result = np.zeros((len(inputs), self.classes))
        result[:, self.seen] = self.model.predict_proba(inputs)
        return result

    def _prepare(self, values: np.ndarray) -> Any:
        values = values[:, self.usable]
        filled = self.imputer.transform(values) if self.impute else values
        columns = []
        for place, feature in enumerate(self.usable):
            if feature in self.by_frequency:
                columns += self._categorical(values[:, place], self.by_frequency[feature])
            else:
                columns.append(filled[:, place])
        if self.learner.takes_categories:
            return pd.DataFrame({f"x{i}": column for i, column in enumerate(columns)}, copy=False)
        return np.array(columns).T

    def _categorical(self, column: np.ndarray, commonest: np.ndarray) -> list[Any]:
        """The learner's columns for one feature. Any imputer fills in the commonest category."""
        count = min(len(commonest), _MOST_CATEGORIES)
        codes = np.argsort(commonest)[np.nan_to_num(column).astype(int)].clip(max=count - 1)
        codes[np.isnan(column)] = 0 if self.impute else -1
        if self.kind == "catboost":  # it wants a gap to be a category
            return [pd.Categorical.from_codes(codes + 1, pd.RangeIndex(count + 1))]
        if self.learner.takes_categories:
            return [pd.Categorical.from_codes(codes, pd.RangeIndex(count))]
        one_hot = codes == np.arange(min(count, _MOST_ONE_HOT))[:, None]
        return list(np.where(codes < 0, np.float32("nan"), one_hot))

    def _fitted(self, train: Any, validation: Any, copies: int, seed: int, threads: int) -> Any:
        module, _, name = self.learner.estimator.rpartition(".")
        model = getattr(importlib.import_module(module), name)(**self.learner.settings)
        for setting, value in ("random_state", seed), ("n_jobs", threads):
            if setting in model.get_params() and setting not in self.learner.settings:
                model.set_params(**{setting: value})
        leaf = copies * min(20, max(2, len(train[1]) // copies // 10))
        match self.kind:
            case "boosting":
                model.set_params(min_samples_leaf=leaf)
                return model.fit(*train, X_val=validation[0], y_val=validation[1])
            case "lightgbm":
                stop = importlib.import_module("lightgbm").early_stopping(_PATIENCE, verbose=False)
                model.set_params(min_child_samples=leaf)
                return model.fit(*train, eval_set=[validation], callbacks=[stop])
            case "xgboost":
                return model.fit(*train, eval_set=[validation], verbose=False)
            case "catboost":
                categorical = list(train[0].select_dtypes("category"))
                model.set_params(random_state=seed, thread_count=threads, cat_features=categorical)
                return model.fit(*train, eval_set=validation)
            case "svm":
                return _Platt(model.fit(*train), *validation)
        return model.fit(*train)


class _Platt:
    """Probabilities for a support vector machine, calibrated on validation rows."""

    def __init__(self, machine: Any, values: np.ndarray, labels: np.ndarray) -> None:
        from sklearn.linear_model import LogisticRegression

        self.machine = machine
        self.curve = LogisticRegression(C=100).fit(self._margins(values), labels)

    def _margins(self, values: np.ndarray) -> np.ndarray:
        return np.reshape(self.machine.decision_function(values), (len(values), -1))

    def predict_proba(self, values: np.ndarray) -> np.ndarray:
        result = np.zeros((len(values), len(self.machine.classes_)))
        result[:, self.curve.classes_] = self.curve.predict_proba(self._margins(values))
        return result


def _imputer(name: str, seed: int) -> Any:
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer

    if name == "mice":
        return IterativeImputer(random_state=seed, max_iter=5, min_value=-5, max_value=1e4)
    return KNNImputer() if name == "knn" else SimpleImputer()
