"""NAIM as a scikit-learn classifier."""

import dataclasses
import os
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted

from pipeline.errors import InputError
from pipeline.files.layout import checked_names
from pipeline.model.checkpoints import Checkpoints
from pipeline.model.fitting import fit_model
from pipeline.model.scoring import choose_threshold
from pipeline.model.storage import load_model, save_model
from pipeline.model.trained import TrainedModel
from pipeline.settings.checking import checked
from pipeline.settings.data import Column
from pipeline.settings.model import PLUS, ModelSettings
from pipeline.settings.params import ThresholdMetric, check_model_settings
from pipeline.table.dataset import Labelled
from pipeline.table.inference import infer_schema
from pipeline.table.labels import check_classes
from pipeline.table.schema import Features, Schema


@dataclass(kw_only=True, eq=False, repr=False)
class NAIMClassifier(ClassifierMixin, BaseEstimator, ModelSettings):
    """A transformer for tables that skips missing cells and never fills them in.

    It takes a DataFrame as it comes, or an array with NaN. docs/settings.md lists the arguments.
    `columns` overrides inferred types as `data.columns` does, and `verbose` shows progress.

    >>> X = pd.DataFrame({"dose": [1, 2, None, 8, 9, 7], "arm": ["a", "a", "a", "b", None, "b"]})
    >>> model = NAIMClassifier(patience=None).fit(X, ["no", "no", "no", "yes", "yes", "yes"])
    >>> model.predict(pd.DataFrame({"dose": [8.5, None], "arm": ["b", "a"]})).tolist()
    ['yes', 'no']
    """

    columns: Mapping[Any, Any] | None = None
    verbose: bool = False

    @classmethod
    def plus(cls, **overrides: Any) -> Self:
        """The most accurate configuration."""
        return cls(**{**PLUS, **overrides})

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, X_val: Any = None, y_val: Any = None
    ) -> Self:
        """Without `X_val`, early stopping holds out `validation_fraction` of the rows."""
        check_model_settings(self)
        if (X_val is None) != (y_val is None):
            raise InputError("Give both X_val and y_val, or neither.")
        frame, named = _as_frame(X, fitting=True), _has_names(X)
        labels = _as_labels(y)
        weights = _check_sample_weight(sample_weight, frame, ensure_non_negative=True)
        check_consistent_length(frame, labels)
        classes, codes = np.unique(labels, return_inverse=True)
        check_classes(classes.tolist(), "y")

        frame = frame.set_axis(checked_names(frame.columns), axis=1)
        declared = {str(name): column for name, column in (self.columns or {}).items()}
        declared = checked(dict[str, Column], declared)
        schema = infer_schema(frame, declared, find_ids=named)
        if inferred := {name: why for name, why in schema.left_out.items() if name not in declared}:
            warnings.warn(
                f"Left out of the features: {inferred}. `columns` overrides this.", stacklevel=2
            )

        validation = None
        if X_val is not None:
            known = _as_labels(y_val)
            check_consistent_length(X_val, known)
            if len(unknown := known[~np.isin(known, classes)]):
                raise InputError(f"y_val has the label {unknown.tolist()[0]!r}, which y lacks.")
            features = schema.parse(_with_names(X_val, schema, named))
            validation = Labelled(features, np.searchsorted(classes, known))
        train = Labelled(schema.parse(frame), codes, weights)
        self.fit_parsed(schema, classes, train, validation).model_.named_columns = named
        return self._adopt(self.model_)

    def fit_parsed(
        self,
        schema: Schema,
        classes: np.ndarray,
        train: Labelled,
        validation: Labelled | None,
        checkpoints: Checkpoints | None = None,
    ) -> Self:
        """`fit` for rows that a schema has already read, as the pipeline's are."""
        settings = check_model_settings(self)
        model = fit_model(settings, schema, classes, train, validation, checkpoints, self.verbose)
        return self._adopt(model)

    def choose_threshold(
        self, validation: Labelled, metric: ThresholdMetric, positive: int
    ) -> Self:
        """Make `predict` use the cut that is best for `metric` on these rows."""
        probabilities = self.model_.probabilities(validation.features)
        self.model_.threshold = choose_threshold(validation.labels, probabilities, metric, positive)
        return self._adopt(self.model_)

    def predict_proba(self, X: Any, *, absent: Collection[str] = ()) -> np.ndarray:
        """One column for each of `classes_`. `absent` names features that X lacks on purpose."""
        features = self._parse(X, absent)
        return self._current().probabilities(features)

    def predict(self, X: Any, *, absent: Collection[str] = ()) -> np.ndarray:
        """The likeliest class or, for a model that the pipeline trained, its threshold's choice."""
        probabilities = self.predict_proba(X, absent=absent)
        return self.model_.labels(probabilities)

    def explain(
        self, X: Any, label: Any = None, *, orders: int = 32, absent: Collection[str] = ()
    ) -> pd.DataFrame:
        """Each cell's Shapley value for the probability of `label`, by default the predicted one.

        A row sums to that probability less an empty row's. Missing cells get 0.
        """
        features, classes = self._parse(X, absent), self.classes_.tolist()
        if label is not None and label not in classes:
            raise InputError(f"label is {label!r}, but the classes are {classes}.")
        _, values = self._current().explain(
            features, None if label is None else classes.index(label), orders
        )
        return pd.DataFrame(
            values, X.index if isinstance(X, pd.DataFrame) else None, self.model_.schema.features
        )

    def save(self, directory: str | os.PathLike[str]) -> None:
        check_is_fitted(self)
        save_model(self.model_, Path(directory))

    @classmethod
    def load(cls, directory: str | os.PathLike[str]) -> Self:
        model = load_model(Path(directory))
        columns = {
            name: column.model_dump(exclude_defaults=True)
            for name, column in model.schema.columns.items()
        }
        return cls(**dataclasses.asdict(model.settings), columns=columns)._adopt(model)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _adopt(self, model: TrainedModel) -> Self:
        self.model_, self.classes_, self.threshold_ = model, model.classes, model.threshold
        self.history_, self.left_out_ = pd.DataFrame(model.history), model.schema.left_out
        self.n_features_in_ = len(model.schema.columns)
        self.__dict__.pop("feature_names_in_", None)
        if model.named_columns:
            self.feature_names_in_ = np.array(list(model.schema.columns), object)
        return self

    def _current(self) -> TrainedModel:
        """The model with today's `n_jobs`, which `set_params` may change after fitting."""
        if self.n_jobs == self.model_.settings.n_jobs:
            return self.model_
        settings = dataclasses.replace(self.model_.settings, n_jobs=self.n_jobs)
        return dataclasses.replace(self.model_, settings=settings)

    def _parse(self, X: Any, absent: Collection[str]) -> Features:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        schema = self.model_.schema
        return schema.parse(_with_names(X, schema, self.model_.named_columns), absent)


def _has_names(X: Any) -> bool:
    columns = getattr(X, "columns", ())
    return len(columns) > 0 and any(isinstance(name, str) for name in columns)


def _as_frame(X: Any, fitting: bool = False) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "to_pandas"):
        return pd.DataFrame(X.to_pandas())
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        X = np.array(X, object)
    array = check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=int(fitting))
    return pd.DataFrame(array, copy=False)


def _with_names(X: Any, schema: Schema, by_name: bool) -> pd.DataFrame:
    """Columns are matched by name if both tables have names, or else by position."""
    frame = _as_frame(X)
    if by_name and _has_names(frame):
        return frame
    names = schema.features if frame.shape[1] == len(schema.features) else list(schema.columns)
    if frame.shape[1] != len(names):
        raise InputError(
            f"X has {frame.shape[1]} features, but NAIMClassifier is expecting "
            f"{len(names)} features as input."
        )
    if set(map(str, frame.columns)) == set(names):  # numbered columns, perhaps reordered
        return frame
    return frame.set_axis(names, axis=1)


def _as_labels(y: Any) -> np.ndarray:
    if y is None:
        raise InputError("NAIMClassifier requires y to be passed, but the target y is None.")
    if missing := np.count_nonzero(pd.isna(np.asarray(y, object))):
        raise InputError(f"y has {missing} missing labels (NaN or None). Leave those rows out.")
    if isinstance(y, pd.Series) and y.dtype.kind in "biu":  # nullable dtypes would become floats
        y = np.array(y.tolist())
    labels: np.ndarray = column_or_1d(y, warn=True)
    if (
        labels.dtype == object
        and len({type(label) for label in labels}) == 1
        and not isinstance(labels[0], str)
    ):
        labels = np.array(labels.tolist())
    check_classification_targets(labels)
    return labels
