"""Libraries' survival models, with the methods that a rival needs.

`y` is [rows, 2]: the duration, then 1 for an event.
"""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator


class _ProportionalHazards(BaseEstimator):
    def log_hazards(self, X: Any) -> np.ndarray:
        raise NotImplementedError

    def predict_risk(self, X: Any, times: np.ndarray) -> np.ndarray:
        baseline = self.baseline_[np.searchsorted(self.times_, times, "right")]
        return np.asarray(-np.expm1(-np.exp(self.log_hazards(X))[:, None] * baseline))

    def _learn_baseline(self, X: Any, y: np.ndarray) -> Self:
        """Breslow's cumulative hazard."""
        self.times_, places = np.unique(y[:, 0], return_inverse=True)
        at_risk = np.bincount(places, np.exp(self.log_hazards(X)))[::-1].cumsum()[::-1]
        self.baseline_ = np.append(0, np.cumsum(np.bincount(places, y[:, 1]) / at_risk))
        return self


class Cox(_ProportionalHazards):
    """lifelines' model, with a ridge penalty."""

    def __init__(self, penalizer: float = 0.01) -> None:
        self.penalizer = penalizer

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        from lifelines import CoxPHFitter

        varying = np.flatnonzero(np.ptp(X, axis=0) > 0)
        table = (
            pd.DataFrame(X[:, varying], dtype=float)
            .add_prefix("x")
            .assign(time=y[:, 0], event=y[:, 1])
        )
        self.mean_, self.coef_ = X.mean(0), np.zeros(X.shape[1])
        self.coef_[varying] = (
            CoxPHFitter(penalizer=self.penalizer).fit(table, "time", "event").params_
        )
        return self._learn_baseline(X, y)

    def log_hazards(self, X: np.ndarray) -> np.ndarray:
        return np.asarray((X - self.mean_) @ self.coef_)


class BoostedCox(_ProportionalHazards):
    """XGBoost with Cox's partial likelihood. Its trees are shallow, as suits that noisy signal."""

    def __init__(self, **settings: Any) -> None:
        from xgboost import XGBRegressor

        self.trees = XGBRegressor(objective="survival:cox", max_depth=3, **settings)

    def get_params(self, deep: bool = True) -> Any:
        return self.trees.get_params()

    def set_params(self, **settings: Any) -> Self:
        self.trees.set_params(**settings)
        return self

    @property
    def best_iteration(self) -> int:
        return int(self.trees.best_iteration)

    def fit(self, X: Any, y: np.ndarray, eval_set: Any = (), verbose: bool = False) -> Self:
        watched = [(inputs, _signed(targets)) for inputs, targets in eval_set]
        self.trees.fit(X, _signed(y), eval_set=watched or None, verbose=verbose)
        return self._learn_baseline(X, y)

    def log_hazards(self, X: Any) -> np.ndarray:
        return np.asarray(self.trees.predict(X, output_margin=True), float)


def _signed(y: np.ndarray) -> np.ndarray:
    """XGBoost marks censoring by a negative time, so no time may be 0."""
    return np.where(y[:, 1] > 0, 1, -1) * (np.unique(y[:, 0], return_inverse=True)[1] + 1.0)
