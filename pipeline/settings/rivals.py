"""The rivals that settings can name: `[masked_][mean_|knn_|mice_]<learner>`."""

import importlib.util
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from pipeline.errors import InputError, suggestion

# What a learner is given.
# - one_hot: numbers only. indicators: the same, imputed, with a flag for each gap. splines: the
#   same, with a few curves of each numeric feature.
# - categories: a frame with categorical columns. named_gaps: the same, with a gap as a category.
Form = Literal["one_hot", "indicators", "splines", "categories", "named_gaps"]
MASKING = 0.8  # `masked50_` names another chance, in percent
PATIENCE = 50
_ROUNDS = 3000
_SURVIVAL = "pipeline.trial.survival_rivals"
_QUIET = {"verbose": False, "allow_writing_files": False}
_OPTIONAL = ("lightgbm", "xgboost", "catboost")


@dataclass(frozen=True)
class Recipe:
    estimators: dict[str, str]  # an import path for each task that it can learn
    settings: dict[str, Any] = field(default_factory=dict)
    form: Form = "one_hot"
    takes_gaps: bool = True
    # For each task, settings that validation rows choose among. A large table gets the last.
    tried: dict[str, list[dict[str, Any]]] = field(default_factory=dict)


def _both(stem: str) -> dict[str, str]:
    return {"classification": f"{stem}Classifier", "regression": f"{stem}Regressor"}


_SLOW_TREES = {"n_estimators": _ROUNDS, "learning_rate": 0.05, "colsample_bytree": 0.5}
RECIPES = {
    "boosting": Recipe(
        _both("sklearn.ensemble.HistGradientBoosting"),
        {"max_iter": _ROUNDS, "early_stopping": True, "n_iter_no_change": 20, "max_features": 0.5},
        "categories",
    ),
    "lightgbm": Recipe(_both("lightgbm.LGBM"), _SLOW_TREES | {"verbose": -1}, "categories"),
    "xgboost": Recipe(
        _both("xgboost.XGB") | {"survival": f"{_SURVIVAL}.BoostedCox"},
        _SLOW_TREES | {"enable_categorical": True},
        "categories",
    ),
    "catboost": Recipe(
        _both("catboost.CatBoost"),
        {"iterations": _ROUNDS, "learning_rate": 0.08} | _QUIET,
        "named_gaps",
    ),
    "catboost_defaults": Recipe(_both("catboost.CatBoost"), _QUIET, "named_gaps"),
    "forest": Recipe(_both("sklearn.ensemble.RandomForest"), {"min_samples_leaf": 3}),
    "tree": Recipe(_both("sklearn.tree.DecisionTree"), {"min_samples_leaf": 20}),
    "adaboost": Recipe(_both("sklearn.ensemble.AdaBoost"), takes_gaps=False),
    "svm": Recipe(
        {"classification": "sklearn.svm.SVC", "regression": "sklearn.svm.SVR"}, takes_gaps=False
    ),
    "mlp": Recipe(_both("sklearn.neural_network.MLP"), takes_gaps=False),
    "logistic": Recipe(
        {"classification": "sklearn.linear_model.LogisticRegression"},
        {"max_iter": 1000},
        takes_gaps=False,
    ),
    "splines": Recipe(
        {
            "classification": "sklearn.linear_model.LogisticRegression",
            "regression": "sklearn.linear_model.Ridge",
        },
        {"max_iter": 1000},
        "splines",
        tried={
            "classification": [{"C": c} for c in (0.03, 0.2, 1)],
            "regression": [{"alpha": alpha} for alpha in (100, 10, 1)],
        },
    ),
    "cox": Recipe(
        {"survival": f"{_SURVIVAL}.Cox"},
        form="indicators",
        tried={"survival": [{"penalizer": size} for size in (0.1, 0.01)]},
    ),
}


def parse_rival(name: str) -> tuple[str, str | None, float]:
    """The learner and imputer that a name stands for, and the chance that a row is masked."""
    masked, percent, impute, learner = re.findall(
        r"(masked(\d\d)?_)?(?:(mean|knn|mice)_)?(.*)", name
    )[0]
    if learner not in RECIPES:
        raise InputError(
            f"there is no rival {name!r}.{suggestion(learner, RECIPES)} Names are "
            f"[masked_][mean_|knn_|mice_] and one of: {', '.join(RECIPES)}."
        )
    if not RECIPES[learner].takes_gaps and not impute:
        raise InputError(f"{name!r} cannot take gaps. Name an imputer, as in mean_{learner}.")
    if (library := learner.partition("_")[0]) in _OPTIONAL and not importlib.util.find_spec(
        library
    ):
        raise InputError(f"{name!r} needs {library}: install the `trees` extra.")
    return learner, impute or None, int(percent) / 100 if percent else MASKING * bool(masked)
