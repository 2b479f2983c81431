"""NAIM, a classifier that skips missing cells, and the pipeline around it."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeline.model.estimator import NAIMClassifier

__version__ = "0.1.0"
__all__ = ["NAIMClassifier"]


def __getattr__(name: str) -> Any:
    # On demand, because torch and scikit-learn cost seconds that most stages need not pay.
    if name == "NAIMClassifier":
        from pipeline.model.estimator import NAIMClassifier

        return NAIMClassifier
    raise AttributeError(f"module 'pipeline' has no attribute {name!r}")
