"""Plots, as SVG text that is the same for the same numbers. One fits a phone's width."""

import io
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, NamedTuple, ParamSpec

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from pipeline.task.base import Metric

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
    "legend.fontsize": 9.5,
    "legend.columnspacing": 1,
    "legend.handlelength": 1.4,
}
_GUIDE: dict[str, Any] = {"color": "#888888", "linewidth": 0.8, "linestyle": "--"}
_MOST_POINTS = 400


class Line(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    band: tuple[np.ndarray, np.ndarray] | None = None


def span(lines: Sequence[Line]) -> tuple[float, float] | None:
    """Limits that show all of these lines and their bands."""
    values = np.concatenate([part for line in lines for part in (line.y, *(line.band or ()))])
    values = values[np.isfinite(values)]
    if not len(values) or not (margin := np.ptp(values) / 20):
        return None
    return values.min() - margin, values.max() + margin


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


def _panels(count: int = 1, width: float = 3.8, height: float = 3.2) -> tuple[Figure, list[Any]]:
    columns = min(count, 3)
    rows = math.ceil(count / columns)
    figure = Figure((width * columns, height * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False).flat)
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def _short(name: object) -> str:
    text = "".join(filter(str.isprintable, str(name)))
    return text if len(text) <= 24 else text[:23] + "…"


def _lines(lines: Mapping[str, Line], x: str, y: str, **style: Any) -> tuple[Figure, Any]:
    figure, (axis,) = _panels()
    drawn = []
    for line in lines.values():
        kept = np.unique(np.linspace(0, len(line.x) - 1, _MOST_POINTS).astype(int))
        stress = {"linewidth": 2, "zorder": 3} if line.band else {"linewidth": 1.3}
        drawn += axis.plot(line.x[kept], line.y[kept], markersize=3.5, **stress, **style)
        if line.band:
            axis.fill_between(line.x, *line.band, color=drawn[-1].get_color(), alpha=0.15, lw=0)
    axis.set(xlabel=x, ylabel=y)
    axis.grid(axis="y", alpha=0.25)
    _legend(figure, drawn, list(lines))
    return figure, axis


def _legend(figure: Figure, drawn: list[Any], names: list[str]) -> None:
    """Below the plot, which grows to hold it."""
    if any(names := list(map(_short, names))):
        columns = int(np.clip(46 // (max(map(len, names)) + 5), 1, 4))
        figure.legend(drawn, names, loc="outside lower center", ncols=columns)
        figure.set_figheight(3 + 0.22 * math.ceil(len(names) / columns))


def _in_percent(*axes: Any) -> None:
    for axis in axes:
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(PercentFormatter(1, decimals=0))


@_svg
def against_rate(
    lines: Mapping[str, Line], metric: str, scale: tuple[float, float] | None = None
) -> Figure:
    figure, axis = _lines(lines, "Cells missing", metric, marker="o")
    axis.set_ylim(scale)
    _in_percent(axis.xaxis)
    return figure


@_svg
def in_unit_square(lines: Mapping[str, Line], x: str, y: str, diagonal: bool) -> Figure:
    figure, axis = _lines(lines, x, y)
    if diagonal:
        axis.axline((0, 0), slope=1, **_GUIDE)
    axis.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return figure


@_svg
def calibration(lines: Mapping[str, Line]) -> Figure:
    figure, axis = _lines(lines, "Predicted risk", "Observed share")
    top = min(1, max(0.05, *(max(line.x.max(), line.y.max()) * 1.1 for line in lines.values())))
    axis.axline((0, 0), slope=1, **_GUIDE)
    axis.set(xlim=(0, top), ylim=(0, top))
    _in_percent(axis.xaxis, axis.yaxis)
    return figure


@_svg
def decision_curve(
    cuts: np.ndarray, benefits: Mapping[str, np.ndarray], treating_all: np.ndarray
) -> Figure:
    policies = {**benefits, "treat all": treating_all, "treat none": np.zeros(len(cuts))}
    figure, axis = _lines(
        {k: Line(cuts, v) for k, v in policies.items()}, "Threshold", "Net benefit"
    )
    for lines in axis.lines, figure.legends[0].get_lines():
        lines[-2].set(color="#888888", linestyle="--")
        lines[-1].set(color="black", linestyle=":")
    top = max(0.01, *(benefit.max() for benefit in policies.values()))
    axis.set(xlim=(0, cuts[-1]), ylim=(-0.15 * top, 1.05 * top))
    _in_percent(axis.xaxis)
    return figure


@_svg
def histograms(
    shares: Mapping[str, np.ndarray], edges: np.ndarray, x: str, in_percent: bool
) -> Figure:
    figure, (axis,) = _panels()
    drawn = [axis.stairs(each, edges, fill=True, alpha=0.5) for each in shares.values()]
    axis.set(xlabel=x, ylabel="Share of rows")
    axis.xaxis.set_major_locator(MaxNLocator(5))
    _in_percent(axis.yaxis, *[axis.xaxis] * in_percent)
    _legend(figure, drawn, list(shares))
    return figure


@_svg
def against_predicted(line: Line, y: str, slope: float) -> Figure:
    figure, axis = _lines({"": line}, "Predicted", y, marker="o")
    axis.plot(line.x, slope * line.x, **_GUIDE)
    axis.xaxis.set_major_locator(MaxNLocator(4))
    return figure


@_svg
def kaplan_meier(lines: Mapping[str, Line], duration: str) -> Figure:
    figure, axis = _lines(lines, _short(duration), "Without the event", drawstyle="steps-post")
    axis.set(xlim=(0, None), ylim=(0, 1.02))
    axis.xaxis.set_major_locator(MaxNLocator(5))
    _in_percent(axis.yaxis)
    return figure


@_svg
def learning_curves(history: Sequence[Mapping[str, float]]) -> Figure:
    table, lines = pd.DataFrame(history).set_index("epoch"), {}
    for column, label in ("train_loss", "training, masked"), ("validation_loss", "validation"):
        if column in table and len(known := table[column].dropna()):
            lines[label] = Line(known.index.to_numpy(), known.to_numpy())
    figure, axis = _lines(lines, "Epoch", "Loss", marker=".")
    axis.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return figure


@_svg
def dropping(line: Line, metric: str) -> Figure:
    figure, axis = _lines({"": line}, "Features kept", metric, marker="o")
    if line.x.max() > 20:
        axis.set_xscale("log", subs=[])
        axis.set_xticks([n for n in (1, 3, 10, 30, 100, 300, 1000) if n <= line.x.max()])
        axis.xaxis.set_major_formatter(StrMethodFormatter("{x:.0f}"))
    else:
        axis.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axis.invert_xaxis()
    return figure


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
def confusion(counts: np.ndarray, shown: list[int], names: list[str]) -> Figure:
    shade = (counts / counts.sum(1, keepdims=True).clip(1))[np.ix_(shown, shown)]
    figure, (axis,) = _panels(height=3.4)
    _heat(axis, shade, counts[np.ix_(shown, shown)].astype(str), names, names)
    if sum(len(_short(name)) for name in names) > 24:
        axis.tick_params(axis="x", labelrotation=90)
    axis.set(xlabel="Predicted", ylabel="Actual")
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


@_svg
def share_against_rate(lines: Mapping[str, Line], y: str, aim: float | None = None) -> Figure:
    figure, axis = _lines(lines, "Cells missing", y, marker="o")
    if aim:
        axis.axhline(aim, **_GUIDE)
    axis.set_ylim(min(axis.get_ylim()[0], aim - 0.2) if aim else 0, 1)
    _in_percent(axis.xaxis, axis.yaxis)
    return figure


@_svg
def by_picks(lines: Mapping[str, Line], metric: str) -> Figure:
    figure, axis = _lines(lines, "Values measured", metric, marker="o")
    axis.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure
