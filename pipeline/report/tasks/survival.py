"""The report's part on the time to an event."""

from collections.abc import Iterator

import numpy as np

from pipeline.report import plots
from pipeline.report.blocks import Block, Cell, Plot, Section, Table, Text
from pipeline.report.tasks import risks
from pipeline.report.tasks.base import TaskPage
from pipeline.report.wording import listed, percent
from pipeline.task.censoring import KaplanMeier
from pipeline.task.survival import Survival

_GROUPS = {2: ["lower", "higher"], 4: ["lowest", "low", "high", "highest"]}
_FEWEST_FOLLOWED = 5  # a curve ends where fewer rows are left


class Page(TaskPage[Survival]):
    chance = "concordance", 0.5

    def key_metrics(self) -> list[str]:
        return [metric for metric in self.task.metrics if metric != "weighted_concordance"]

    def about_scores(self) -> list[str]:
        horizons = listed([f"{time:g}" for time in self.task.horizons])
        return [
            f"The horizons are {horizons}, in the unit of {self.task.duration or 'the durations'}. "
            f"Calibration is of the risk by {self.task.horizon:g}, weighted for censoring."
        ]

    def sections(self) -> Iterator[Section]:
        evidence, targets = self.evidence, self.evidence.comparison.targets
        yield Section("Outcomes by predicted risk", self._by_risk())

        by = f"by {self.task.horizon:g}"
        title = f"Can the risks {by} be taken at their word?"
        each = {name: self.task.by_horizon(targets, own) for name, own in evidence.answers.items()}
        own = each[evidence.champion]
        if not own.weights.any():
            yield Section(title, [Text("These rows were not followed long enough to tell.")])
            return
        names = f"no event {by}", f"event {by}"
        yield Section(
            title,
            [
                Text(risks.calibration_in_words(evidence)),
                *risks.calibration_plot(evidence, each, f"Calibration of the risk {by}"),
                risks.spread_plot(own, names, "Predicted risks by outcome"),
            ],
        )
        yield risks.decision_section(
            evidence,
            {name: one.risks for name, one in each.items()},
            lambda rows: 1 - float(KaplanMeier(targets[rows]).at(self.task.horizon)),
            f"the event {by}",
        )

    def _by_risk(self) -> list[Block]:
        targets, answers, _ = self.evidence.as_collected
        names = _GROUPS[4 if len(targets) >= 200 else 2]
        if len(targets) < 4 * _FEWEST_FOLLOWED:
            return [Text("The rows are too few to plot.")]
        groups = np.array_split(np.argsort(answers[:, 0], kind="stable"), len(names))
        times, horizons = np.linspace(0, self.task.times[-1], 101), self.task.horizons
        lines, table = {}, []
        for name, rows in zip(names, groups, strict=True):
            curve, end = KaplanMeier(targets[rows]), np.sort(targets[rows, 0])[-_FEWEST_FOLLOWED]
            lines[f"{name} risk"] = plots.Line(times[times <= end], curve.at(times[times <= end]))
            predicted = self.task.risks(answers[rows], horizons).mean(0)
            cells: list[Cell] = [
                f"{percent(risk)} / {percent(1 - float(curve.at(time))) if time <= end else 'n/a'}"
                for time, risk in zip(horizons, predicted, strict=True)
            ]
            table.append([f"{name} risk ({len(rows):,} rows)", *cells])
        svg = plots.kaplan_meier(lines, self.task.duration or "Time")
        return [
            Plot("kaplan_meier", "Kaplan-Meier curves", svg, "Equal groups, by the risk score."),
            Table(["Predicted / observed", *(f"Risk by {time:g}" for time in horizons)], table),
        ]
