"""NAIM, a network that skips missing cells, and the pipeline around it."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeline.estimators.classifier import NAIMClassifier
    from pipeline.estimators.regressor import NAIMRegressor
    from pipeline.estimators.survival import NAIMSurvival

__version__ = "0.2.0"
__all__ = ["NAIMClassifier", "NAIMRegressor", "NAIMSurvival"]
_MODULES = {
    "NAIMClassifier": "estimators.classifier",
    "NAIMRegressor": "estimators.regressor",
    "NAIMSurvival": "estimators.survival",
}


def __getattr__(name: str) -> Any:
    # On demand, because torch and scikit-learn cost seconds that most stages need not pay.
    if name not in _MODULES:
        raise AttributeError(f"module 'pipeline' has no attribute {name!r}")
    return getattr(importlib.import_module(f"pipeline.{_MODULES[name]}"), name)
