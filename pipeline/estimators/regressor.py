"""NAIM as a scikit-learn regressor."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils import check_array, column_or_1d

from pipeline.errors import InputError
from pipeline.estimators.base import NAIMEstimator
from pipeline.task.base import Task
from pipeline.task.regression import Regression


@dataclass(kw_only=True, eq=False, repr=False)
class NAIMRegressor(RegressorMixin, NAIMEstimator):
    """Predicts a number from a table with gaps: the mean of a distribution that it learns.

    The target needs no transforming, however skewed or large. docs/settings.md lists the arguments.
    """

    task_type = Regression

    def predict_interval(
        self, X: Any, level: float = 0.9, *, absent: Collection[str] = ()
    ) -> np.ndarray:
        """[rows, 2]: an interval that holds the true number for `level` of the rows."""
        return self._plausible(X, level, absent)

    def _read_targets(self, y: Any) -> tuple[Task, np.ndarray]:
        y = np.asarray(y)
        if missing := np.count_nonzero(pd.isna(y)):
            raise InputError(f"y has {missing} missing values (NaN or None). Leave those rows out.")
        targets = check_array(
            column_or_1d(y, warn=True), ensure_2d=False, dtype=float, input_name="y"
        )
        return Regression.of(targets), targets
