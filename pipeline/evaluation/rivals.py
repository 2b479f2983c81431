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

from pipeline.model.encoding import Encoding
from pipeline.model.hiding import hide_at_random
from pipeline.params import CustomRival, parse_rival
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
        self.usable = np.flatnonzero(~np.isnan(values).all(0))
        self.common = {
            i: np.argsort(
                -np.bincount(values[~np.isnan(values[:, i]), i].astype(int)), kind="stable"
            )
            for i in self.usable
            if i in train.features.categories
        }
        known = np.isin(validation.labels, self.seen)
        sets = [
            (values, train.labels),
            (self.encoding.encode(validation.features)[known], validation.labels[known]),
        ]
        copies = min(_COPIES, max(1, _MOST_COPIED_CELLS // values.size)) if self.masked else 1
        if self.masked:
            rng = np.random.default_rng(seed)
            sets = [
                (hide_at_random(np.tile(x, (copies, 1)), 0.5, rng), np.tile(y, copies))
                for x, y in sets
            ]
        with warnings.catch_warnings(action="ignore"):  # of iterations used up, mostly
            self.imputer = (
                _imputer(self.impute, seed).fit(values[:, self.usable]) if self.impute else None
            )
            prepared = [(self._prepare(x), np.searchsorted(self.seen, y)) for x, y in sets]
            self.model = self._fitted(prepared[0], prepared[1], copies, seed, threads)
        return self

    def probabilities(self, features: Features) -> np.ndarray:
        """One column for each class, also for a class that training lacked."""
        result = np.zeros((len(features.values), self.classes))
        result[:, self.seen] = self.model.predict_proba(
            self._prepare(self.encoding.encode(features))
        )
        return result

    def _prepare(self, values: np.ndarray) -> Any:
        values = values[:, self.usable]
        filled = self.imputer.transform(values) if self.imputer else values
        columns = []
        for place, feature in enumerate(self.usable):
            if feature not in self.common:
                columns.append(filled[:, place])
                continue
            # Categories by frequency. Any imputer fills a gap with the most frequent.
            common, gaps = self.common[feature], np.isnan(values[:, place])
            codes = np.argsort(common)[np.nan_to_num(values[:, place]).astype(int)].clip(
                max=_MOST_CATEGORIES - 1
            )
            codes[gaps] = 0 if self.imputer else -1
            if self.kind == "catboost":
                columns.append(
                    pd.Categorical.from_codes(codes + 1, pd.RangeIndex(_MOST_CATEGORIES + 1))
                )
            elif self.learner.takes_categories:
                columns.append(
                    pd.Categorical.from_codes(
                        codes, pd.RangeIndex(min(len(common), _MOST_CATEGORIES))
                    )
                )
            else:
                one_hot = (codes == np.arange(min(len(common), _MOST_ONE_HOT))[:, None]).astype(
                    np.float32
                )
                one_hot[:, codes < 0] = np.nan
                columns.extend(one_hot)
        if self.learner.takes_categories:
            return pd.DataFrame({f"x{i}": column for i, column in enumerate(columns)}, copy=False)
        return np.array(columns).T

    def _fitted(self, train: Any, validation: Any, copies: int, seed: int, threads: int) -> Any:
        module, _, name = self.learner.estimator.rpartition(".")
        model = getattr(importlib.import_module(module), name)(**self.learner.settings)
        for setting, value in ("random_state", seed), ("n_jobs", threads):
            if setting in model.get_params() and setting not in self.learner.settings:
                model.set_params(**{setting: value})
        leaf = copies * min(20, max(2, len(train[1]) // copies // 10))
        match self.kind:
            case "boosting":
                return model.set_params(min_samples_leaf=leaf).fit(
                    *train, X_val=validation[0], y_val=validation[1]
                )
            case "lightgbm":
                stop = importlib.import_module("lightgbm").early_stopping(_PATIENCE, verbose=False)
                return model.set_params(min_child_samples=leaf).fit(
                    *train, eval_set=[validation], callbacks=[stop]
                )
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
