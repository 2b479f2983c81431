"""Plots, as SVG text that is the same for the same numbers."""

import io
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pipeline.task.base import Metric
from pipeline.task.curves import Curve

P = ParamSpec("P")
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#8c564b"]
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # the browser's fonts cover every script
    "svg.hashsalt": "naim",
    "text.parse_math": False,  # a label such as $5-$10 stays text
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10.5,
    "axes.prop_cycle": cycler(color=_COLOURS * 3, linestyle=["-"] * 8 + ["--"] * 8 + [":"] * 8),
    "legend.frameon": False,
    "legend.fontsize": 9,
}
_MECHANISMS = {
    "mcar": "Missing at random (MCAR)",
    "mcar_feature": "MCAR, evenly over columns",
    "mcar_row": "MCAR, evenly over rows",
    "mar": "Driven by other columns (MAR)",
    "mnar": "Driven by the value itself (MNAR)",
}
_MOST_CLASSES = 20
Curves = Mapping[str, tuple[np.ndarray, np.ndarray]]  # a name -> which rows are positive, scores


def _svg(draw: Callable[P, Figure]) -> Callable[P, str]:
    @wraps(draw)
    def render(*args: P.args, **kwargs: P.kwargs) -> str:
        text = io.StringIO()
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")
            draw(*args, **kwargs).savefig(
                text, format="svg", metadata={"Date": None, "Creator": None}
            )
        return text.getvalue()

    return render


def _panels(
    count: int = 1, width: float = 4.8, height: float = 3.8, **shared: Any
) -> tuple[Figure, list[Any]]:
    columns = min(count, 3)
    rows = math.ceil(count / columns)
    figure = Figure((width * columns, height * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def _short(name: object) -> str:
    text = "".join(filter(str.isprintable, str(name)))
    return text if len(text) <= 24 else text[:23] + "…"


@_svg
def auc_against_rate(scores: pd.DataFrame) -> Figure:
    mechanisms = scores.groupby("mechanism", sort=False)
    figure, axes = _panels(len(mechanisms), max(3.3, 6 / len(mechanisms)), 3.6, sharey=True)
    for axis, (mechanism, part) in zip(axes, mechanisms, strict=True):
        for name, rows in part.groupby("model", sort=False):
            axis.plot(rows["rate_reached"], rows["roc_auc"], marker="o", markersize=3.5, label=name)
        axis.set(title=_MECHANISMS[str(mechanism)], xlabel="Test cells missing")
        axis.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axis.grid(axis="y", alpha=0.25)
    axes[0].set_ylabel("ROC AUC")
    axes[0].legend()
    return figure


def _lines(lines: Mapping[str, Any], x: str, y: str, diagonal: bool, **style: Any) -> Figure:
    figure, (axis,) = _panels(height=4.3)
    drawn = []
    for xs, ys in lines.values():
        kept = np.unique(np.linspace(0, len(xs) - 1, 400).astype(int))
        drawn += axis.plot(xs[kept], ys[kept], linewidth=1.3, **style)
    if diagonal:
        axis.plot([0, 1], [0, 1], color="#aaaaaa", linewidth=0.8, linestyle="--")
    axis.set(xlabel=x, ylabel=y, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    names = list(map(_short, lines))
    columns = 44 // (max(map(len, names)) + 5)
    figure.legend(drawn, names, loc="outside lower center", ncols=min(4, max(2, columns)))
    return figure


@_svg
def roc(curves: Curves) -> Figure:
    lines = {}
    for name, (positive, scores) in curves.items():
        _, hits, alarms = Curve.of(positive, scores)
        lines[name] = np.append(0, alarms / alarms[-1]), np.append(0, hits / hits[-1])
    return _lines(lines, "False positive rate", "True positive rate", diagonal=True)


@_svg
def precision_recall(curves: Curves) -> Figure:
    lines = {}
    for name, (positive, scores) in curves.items():
        curve = Curve.of(positive, scores)
        precision, recall = curve.precision(), curve.true_positives / positive.sum()
        lines[name] = np.append(0, recall), np.append(precision[0], precision)
    return _lines(lines, "Recall", "Precision", diagonal=False, drawstyle="steps-pre")


@_svg
def calibration(curves: Curves) -> Figure:
    lines = {}
    for name, (positive, scores) in curves.items():
        bins = np.array_split(np.argsort(scores, kind="stable"), np.clip(len(scores) // 25, 2, 10))
        lines[name] = np.array([[scores[rows].mean(), positive[rows].mean()] for rows in bins]).T
    return _lines(
        lines, "Predicted probability", "Observed share", True, marker="o", markersize=3.5
    )


def _heat(
    axis: Any, shade: np.ndarray, text: np.ndarray, rows: Sequence[Any], columns: Sequence[Any]
) -> None:
    """`shade` runs from 0 to 1."""
    axis.pcolormesh(shade, cmap="Blues", vmin=0, vmax=1.15)
    for (row, column), cell in np.ndenumerate(text):
        colour = "white" if shade[row, column] > 0.65 else "black"
        axis.text(
            column + 0.5,
            row + 0.5,
            cell,
            ha="center",
            va="center",
            color=colour,
            fontsize=min(9, 90 / len(columns)),
        )
    axis.set_xticks(np.arange(len(columns)) + 0.5, list(map(_short, columns)))
    axis.set_yticks(np.arange(len(rows)) + 0.5, list(map(_short, rows)))
    axis.invert_yaxis()
    axis.tick_params(length=0)
    axis.spines[:].set_visible(False)


@_svg
def confusion(counts: np.ndarray, classes: Sequence[Any]) -> Figure:
    shown = np.sort(np.argsort(-counts.sum(1), kind="stable")[:_MOST_CLASSES])
    shade = (counts / counts.sum(1, keepdims=True).clip(1))[np.ix_(shown, shown)]
    figure, (axis,) = _panels()
    names = [classes[i] for i in shown]
    _heat(axis, shade, counts[np.ix_(shown, shown)].astype(str), names, names)
    if sum(len(_short(name)) for name in names) > 36:
        axis.tick_params(axis="x", labelrotation=90)
    axis.set(xlabel="Predicted", ylabel="Actual")
    return figure


@_svg
def learning_curves(histories: Mapping[str, list[dict[str, float]]]) -> Figure:
    figure, axes = _panels(len(histories), height=3.2, sharey=True)
    for axis, (name, history) in zip(axes, histories.items(), strict=True):
        table = pd.DataFrame(history)
        for column, label in (
            ("train_loss", "training, masked"),
            ("validation_loss", "validation, whole and masked"),
        ):
            if column in table:
                axis.plot(
                    table.set_index("epoch")[column].dropna(), label=label, marker=".", markersize=3
                )
        axis.set(title=name, xlabel="Epoch")
        axis.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes[0].set_ylabel("Log loss")
    axes[0].legend()
    return figure


@_svg
def dropping(curve: pd.DataFrame) -> Figure:
    figure, (axis,) = _panels()
    axis.plot(curve["kept"], curve["score"], marker="o", markersize=3.5)
    axis.set(xlabel="Features kept", ylabel="ROC AUC")
    axis.xaxis.set_major_locator(MaxNLocator(integer=True))
    axis.grid(axis="y", alpha=0.25)
    axis.invert_xaxis()
    return figure


@_svg
def heat_maps(results: pd.DataFrame, key: str, metric: Metric) -> Figure:
    """For one dataset and mechanism: each model's mean score by training rate and test rate."""
    means = results.pivot_table(
        index=["model", "train_rate"], columns="test_rate", values=key, sort=False
    )
    low, high = np.nanmin(means), np.nanmax(means)
    models = means.groupby("model", sort=False)
    figure, axes = _panels(len(models), 3.9, 1.1 + 0.33 * results["train_rate"].nunique())
    for axis, (name, grid) in zip(axes, models, strict=True):
        values = grid.to_numpy()
        rates = [
            [f"{rate:.0%}" for rate in index]
            for index in (grid.index.get_level_values(1), grid.columns)
        ]
        shade = np.nan_to_num(
            (values - low if metric.direction > 0 else high - values) / (high - low or 1)
        )
        _heat(axis, shade, np.char.mod("%#.3g", values), *rates)
        axis.set(title=name, xlabel="Missing in test", ylabel="Missing in training")
    figure.suptitle(f"{metric.title}: {results['dataset'].iloc[0]}, {results['mechanism'].iloc[0]}")
    return figure
