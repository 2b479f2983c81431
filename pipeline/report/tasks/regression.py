"""The report's part on numbers. Plots show bands of rows, as a point would be one row's value."""

from collections.abc import Iterator

import numpy as np

from pipeline.report import plots
from pipeline.report.blocks import Block, Plot, Section, Text
from pipeline.report.tasks.base import TaskPage
from pipeline.report.wording import in_a_sentence, score_of
from pipeline.task.regression import Regression

_ROWS_A_BIN, _MOST_BINS = 20, 12
_LEVELS = [0.1, 0.9]


class Page(TaskPage[Regression]):
    chance = "r2", 0

    def key_metrics(self) -> list[str]:
        return list(self.task.metrics)

    def tolerance(self) -> float:
        return 0.02 * self.evidence.scores["rmse"]

    def in_use(self) -> list[str]:
        error, share = (score_of(self.task, self.evidence.scores, m) for m in ("mae", "r2"))
        return [
            f"It is off by {in_a_sentence(error)} on average, and its R² is {in_a_sentence(share)}."
        ]

    def sections(self) -> Iterator[Section]:
        observed, answers, _ = self.evidence.as_collected
        slope = in_a_sentence(score_of(self.task, self.evidence.scores, "calibration_slope"))
        blocks: list[Block] = [Text(f"The calibration slope is {slope}; it is ideally 1.")]
        if len(observed) >= 2 * _ROWS_A_BIN:
            blocks += _plots(answers[:, 0].astype(float), observed)
        else:
            blocks.append(Text("The rows are too few to plot."))
        yield Section("Can the predictions be taken at their word?", blocks)


def _plots(predicted: np.ndarray, observed: np.ndarray) -> list[Block]:
    residuals = observed - predicted
    count = min(_MOST_BINS, len(observed) // _ROWS_A_BIN)
    bins = np.array_split(np.argsort(predicted, kind="stable"), count)

    def band(values: np.ndarray) -> plots.Line:
        means = np.array([[predicted[rows].mean(), values[rows].mean()] for rows in bins])
        low, high = np.array([np.quantile(values[rows], _LEVELS) for rows in bins]).T
        return plots.Line(means[:, 0], means[:, 1], (low, high))

    reach = float(f"{np.quantile(np.abs(residuals), 0.98):.2g}") or 1
    edges = np.linspace(-reach, reach, 22)
    shares = np.histogram(residuals.clip(-reach, reach), edges)[0] / len(residuals)
    return [
        Plot(
            "predicted_and_observed",
            "Observed against predicted",
            plots.against_predicted(band(observed), "Observed", slope=1),
            f"A point is the mean of one of {count} equal groups of rows. The band holds 80% of "
            "a group's values.",
        ),
        Plot(
            "residuals",
            "Residuals",
            plots.against_predicted(band(residuals), "Observed less predicted", slope=0),
            "Where the band is wider, errors are larger.",
        ),
        Plot(
            "spread",
            "The spread of the residuals",
            plots.histograms({"": shares}, edges, "Observed less predicted", in_percent=False),
            "The outer bars include all errors beyond them.",
        ),
    ]
