"""NAIM as a scikit-learn classifier."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from pipeline.errors import InputError
from pipeline.estimators.base import NAIMEstimator
from pipeline.settings.checking import checked
from pipeline.settings.data import Column
from pipeline.settings.params import Decision
from pipeline.table.labels import check_classes, target_kind
from pipeline.task.base import Task
from pipeline.task.classification import Classification


@dataclass(kw_only=True, eq=False, repr=False)
class NAIMClassifier(ClassifierMixin, NAIMEstimator):
    """A transformer for tables that skips missing cells and never fills them in.

    It takes a DataFrame as it comes, or an array with NaN. docs/settings.md lists the arguments.
    `decision` chooses a threshold as the section of params.yaml does; a text is its `metric`, and
    a number its `threshold`. `positive` names the class to detect, of two.

    >>> X = pd.DataFrame({"dose": [1, 2, None, 8, 9, 7], "arm": ["a", "a", "a", "b", None, "b"]})
    >>> model = NAIMClassifier(patience=None).fit(X, ["no", "no", "no", "yes", "yes", "yes"])
    >>> model.predict(pd.DataFrame({"dose": [8.5, None], "arm": ["b", "a"]})).tolist()
    ['yes', 'no']
    """

    decision: str | float | Mapping[str, Any] = "none"
    positive: Any = None

    task_type = Classification

    @property
    def classes_(self) -> np.ndarray:
        return cast(Classification, self.model_.task).classes

    @property
    def threshold_(self) -> float | None:
        return self.model_.choices.threshold

    def predict_proba(self, X: Any, *, absent: Collection[str] = ()) -> np.ndarray:
        """One column for each of `classes_`. `absent` names features that X lacks on purpose."""
        return self._answers(X, absent)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, for any labels that `fit` takes."""
        return float(super().score(X, _as_labels(y), sample_weight))

    def predict_set(
        self, X: Any, level: float = 0.9, *, absent: Collection[str] = ()
    ) -> np.ndarray:
        """Booleans [rows, classes]: a set that holds the true class for `level` of its rows."""
        return self._plausible(X, level, absent)

    def _decision(self) -> Decision:
        if isinstance(self.decision, Mapping):
            return checked(Decision, self.decision)
        key = "metric" if isinstance(self.decision, str) else "threshold"
        return checked(Decision, {key: self.decision})

    def _read_targets(self, y: Any) -> tuple[Task, np.ndarray]:
        classes, codes = np.unique(_as_labels(y), return_inverse=True)
        stated = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
        if classes.dtype.kind in "iuf" and not stated and _are_amounts(classes):
            raise InputError(
                f"y looks continuous: it has {len(classes):,} different numbers. Use NAIMRegressor "
                "or, if they are classes, say so: pass pd.Categorical(y)."
            )
        check_classes(classes.tolist(), "y")
        return Classification.of(classes, codes, self.positive, "positive"), codes

    def _more_targets(self, y: Any, task: Task) -> np.ndarray:
        labels, classes = _as_labels(y), cast(Classification, task).classes
        if len(unknown := labels[~np.isin(labels, classes)]):
            raise InputError(f"The label {unknown.tolist()[0]!r} is in none of the training rows.")
        return np.asarray(np.searchsorted(classes, labels))


def _are_amounts(numbers: np.ndarray) -> bool:
    return target_kind(pd.Series(numbers), Column()) == "amounts"


def _as_labels(y: Any) -> np.ndarray:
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
        # The intervals of pd.cut become their text, which a saved model can hold.
        are_intervals = isinstance(labels[0], pd.Interval)
        labels = labels.astype(str) if are_intervals else np.array(labels.tolist())
    check_classification_targets(labels)
    return labels
