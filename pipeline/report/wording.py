"""Numbers, models and mechanisms in words."""

import math
from collections.abc import Collection, Mapping, Sequence

from pipeline.report.blocks import Scored
from pipeline.settings.rivals import parse_rival
from pipeline.task.base import Task
from pipeline.task.intervals import Interval

MECHANISMS = {
    "mcar": "completely at random (MCAR)",
    "mcar_feature": "evenly over the columns (MCAR)",
    "mcar_row": "evenly over the rows (MCAR)",
    "mar": "by other columns (MAR)",
    "mnar": "by their own values (MNAR)",
}
_LEARNERS = {
    "boosting": "gradient-boosted trees",
    "lightgbm": "LightGBM's boosted trees",
    "xgboost": "XGBoost's boosted trees",
    "catboost": "CatBoost's boosted trees",
    "catboost_defaults": "CatBoost with its default settings",
    "forest": "a random forest",
    "tree": "one decision tree",
    "adaboost": "AdaBoost",
    "svm": "a support vector machine",
    "mlp": "a plain neural network",
    "logistic": "logistic regression",
    "splines": "a penalized linear model with splines and a flag for each gap",
    "cox": "Cox's model, with gaps filled in and flagged",
}
_IMPUTERS = {"mean": "the mean", "knn": "similar rows", "mice": "chained equations"}


def number(value: float | None, like: float = 1, sign: str = "") -> str:
    """With as many decimals as suit a number of the size of `like`.

    >>> number(0.93371), number(-0.0001), number(24031.7, like=24000), number(3.2e-7, like=1e-6)
    ('0.934', '0.000', '24,032', '3.2e-07')
    """
    if value is None or not math.isfinite(value):
        return "n/a"
    size = abs(like) if like and math.isfinite(like) else 1
    if not 0.01 <= size < 1e9 or abs(value) >= 1e10:
        return f"{value:{sign}.3g}"
    decimals = min(3, max(0, 3 - math.floor(math.log10(size))))
    rounded = round(value, decimals) + 0
    return f"{rounded:{sign if rounded else ''},.{decimals}f}"


def percent(share: float) -> str:
    """Whole, unless that would hide that there is any."""
    return f"{share:.1%}" if 0.0005 < share < 0.0095 else f"{share:.0%}"


def scored(value: float, interval: Interval, like: float = 1, sign: str = "") -> Scored:
    if math.isnan(interval.low):
        return Scored(number(value, like, sign))
    ends = " to ".join(_end(end, like, sign) for end in interval)
    return Scored(number(value, like, sign), ends)


def _end(end: float, like: float, sign: str) -> str:
    """A verdict rests on which side of zero a difference's interval ends, so that must show.

    >>> _end(-0.0003, 1, "+"), _end(-0.0003, 1, "")
    ('-0.0003', '0.000')
    """
    text = number(end, like, sign)
    return f"{end:+.1g}" if sign and not text.strip("0.") and abs(end) >= 1e-4 else text


def score_of(task: Task, scores: Mapping[str, float], metric: str) -> Scored:
    """From scores as a comparison gives them. Only an error can be of any size."""
    value, low, high = (scores.get(metric + end, math.nan) for end in ("", "_low", "_high"))
    if value == 0 and f"{metric}_low" in scores and math.isnan(low):
        value = math.nan  # a share of no rows, which scikit-learn and the files give as 0
    like = value if task.metrics[metric].direction < 0 else 1
    return scored(value, Interval(low, high), like)


def in_a_sentence(score: Scored) -> str:
    return f"{score.value} (95% interval {score.interval})" if score.interval else score.value


def listed(names: Sequence[object], most: int = 12) -> str:
    """
    >>> listed(["a", "b", "c"]), listed(["a", "b", "c", "d"], most=2)
    ('a, b and c', 'a, b and 2 more')
    """
    words = list(map(str, names))
    if len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def about_model(name: str, networks: Collection[str]) -> str:
    if name in networks:
        return "a neural network (NAIM) that reads the cells a row has, and fills in none"
    kind, imputer, masked = parse_rival(name)
    text = _LEARNERS.get(kind, kind)
    if imputer:
        text += f", with gaps filled in from {_IMPUTERS[imputer]}"
    return text + ", trained on copies of the rows with cells hidden" * bool(masked)
