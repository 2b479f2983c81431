"""From encoded values to what a rival takes, by scikit-learn's transformers."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer, MissingIndicator, SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer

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
        self.is_frame = form in ("categories", "named_gaps")
        needs_matrix = impute or not self.is_frame
        self.matrix = self._matrix(values, seed).fit(values) if needs_matrix else None

    def __call__(self, values: np.ndarray) -> Any:
        values = np.where(np.isfinite(values), values, np.float32("nan"))
        numbers = self.matrix.transform(values) if self.matrix else values[:, self.numeric]
        if not self.is_frame:
            return numbers
        columns: dict[int, Any] = dict(zip(self.numeric, numbers.T, strict=False))
        columns |= {i: self._categorical(values[:, i], i) for i in self.commonest}
        return pd.DataFrame({f"x{i}": columns[i] for i in self.usable}, copy=False)

    def _matrix(self, values: np.ndarray, seed: int) -> Any:
        """Numeric features first. Categories are indicators, so no code passes for an amount."""
        has_flags = self.form in ("indicators", "splines")
        one_hot = OneHotEncoder(
            max_categories=_MOST_ONE_HOT,
            handle_unknown="ignore",
            sparse_output=False,
            dtype=np.float32,
        )
        if self.impute:  # otherwise a gap is one more category
            one_hot = make_pipeline(SimpleImputer(strategy="most_frequent"), one_hot)
        parts = [("passthrough", self.numeric), (one_hot, list(self.commonest))]
        if has_flags:
            parts.append((MissingIndicator(error_on_new=False), self.numeric))
        if self.form == "splines":
            curves = SplineTransformer(n_knots=4, extrapolation="constant")
            graded = [i for i in self.numeric if len(np.unique(values[:, i])) > 4]
            parts.append((make_pipeline(SimpleImputer(), curves), graded))
        imputer = _imputer(self.impute, seed) if self.impute or has_flags else "passthrough"
        return make_pipeline(make_column_transformer(*parts), imputer)

    def _categorical(self, column: np.ndarray, feature: int) -> pd.Categorical:
        commonest, has_named_gap = self.commonest[feature], self.form == "named_gaps"
        count = len(commonest) if has_named_gap else min(len(commonest), _MOST_CATEGORIES)
        codes = np.argsort(commonest)[
            np.nan_to_num(column).astype(int).clip(max=len(commonest) - 1)
        ]
        codes = np.where(np.isnan(column), 0 if self.impute else -1, codes.clip(max=count - 1))
        return pd.Categorical.from_codes(
            codes + has_named_gap, pd.RangeIndex(count + has_named_gap)
        )


def _imputer(name: str | None, seed: int) -> Any:
    if name == "mice":
        return IterativeImputer(random_state=seed, max_iter=5, min_value=-5, max_value=1e4)
    return KNNImputer() if name == "knn" else SimpleImputer()
