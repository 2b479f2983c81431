"""From encoded values to what a rival takes, by scikit-learn's transformers."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from pipeline.predictor.encoding import by_frequency
from pipeline.settings.rivals import Form

_MOST_CATEGORIES = 254  # what histogram boosting takes; the rarest beyond that become one
_MOST_ONE_HOT = 64


class Inputs:
    """Learns from the training rows alone. Columns that they lack altogether are left out."""

    def __init__(
        self,
        values: np.ndarray,
        counts: list[int | None],
        form: Form,
        impute: str | None,
        seed: int,
    ) -> None:
        self.form, self.impute = form, impute
        self.usable = np.flatnonzero(~np.isnan(values).all(0)).tolist()
        self.numeric = [i for i in self.usable if counts[i] is None]
        self.commonest = {
            i: by_frequency(values[:, i]) for i in self.usable if counts[i] is not None
        }
        self.one_hot = ColumnTransformer(
            [
                ("numbers", "passthrough", self.numeric),
                ("categories", _one_hot(impute), list(self.commonest)),
            ]
        ).fit(values)
        self.imputer = _imputer(impute, seed).fit(self._numbers(values)) if impute else None

    def __call__(self, values: np.ndarray) -> Any:
        values = np.where(np.isfinite(values), values, np.float32("nan"))
        if self.form == "one_hot":
            return self._filled(values)
        numbers = self._filled(values).T if self.imputer else values.T[self.numeric]
        columns: dict[int, Any] = dict(zip(self.numeric, numbers, strict=False))
        columns |= {i: self._categorical(values[:, i], i) for i in self.commonest}
        return pd.DataFrame({f"x{i}": columns[i] for i in self.usable}, copy=False)

    def _numbers(self, values: np.ndarray) -> np.ndarray:
        """The numeric features, then categories as indicators: no code passes for an amount."""
        return np.asarray(self.one_hot.transform(values))

    def _filled(self, values: np.ndarray) -> np.ndarray:
        return (
            self.imputer.transform(self._numbers(values)) if self.imputer else self._numbers(values)
        )

    def _categorical(self, column: np.ndarray, feature: int) -> pd.Categorical:
        commonest = self.commonest[feature]
        count = min(len(commonest), _MOST_CATEGORIES)
        codes = np.argsort(commonest)[np.nan_to_num(column).astype(int)].clip(max=count - 1)
        codes[np.isnan(column)] = 0 if self.impute else -1
        shift = int(self.form == "named_gaps")
        return pd.Categorical.from_codes(codes + shift, pd.RangeIndex(count + shift))


def _one_hot(impute: str | None) -> Any:
    """Any imputer fills in the commonest category. Without one, a gap gets an indicator."""
    encoder = OneHotEncoder(
        max_categories=_MOST_ONE_HOT, handle_unknown="ignore", sparse_output=False, dtype=np.float32
    )
    return make_pipeline(SimpleImputer(strategy="most_frequent"), encoder) if impute else encoder


def _imputer(name: str, seed: int) -> Any:
    if name == "mice":
        return IterativeImputer(random_state=seed, max_iter=5, min_value=-5, max_value=1e4)
    return KNNImputer() if name == "knn" else SimpleImputer()
