"""The report's part on classes."""

from collections.abc import Iterator

import numpy as np

from pipeline.report import plots
from pipeline.report.blocks import Block, Cell, Plot, Section, Table, Text
from pipeline.report.tasks import risks
from pipeline.report.tasks.base import TaskPage
from pipeline.report.wording import MECHANISMS, in_a_sentence, listed, number, percent, score_of
from pipeline.table.masks import AS_COLLECTED
from pipeline.task.calibration import Risks
from pipeline.task.classification import Classification
from pipeline.task.curves import Curve

_MOST_CURVES, _MOST_CONFUSED = 8, 12
_NOTABLE_FALL = 0.05
_AT_THRESHOLD = ["recall", "specificity", "precision", "negative_predictive_value"]
_CALIBRATION = ["calibration_slope", "observed_to_expected"]


class Page(TaskPage[Classification]):
    chance = "roc_auc", 0.5

    @property
    def is_binary(self) -> bool:
        return len(self.task.classes) == 2

    @property
    def event(self) -> str:
        target = self.evidence.dataset.schema.target or "the class"
        return f"{target} being {self._name(self.task.positive)}"

    def key_metrics(self) -> list[str]:
        if self.is_binary:
            return ["roc_auc", *_AT_THRESHOLD, *_CALIBRATION]
        return ["roc_auc", "accuracy", "balanced_accuracy", "log_loss", "calibration_slope"]

    def in_use(self) -> list[str]:
        if not self.is_binary:
            return []
        found, cleared = (
            in_a_sentence(score_of(self.task, self.evidence.scores, metric))
            for metric in _AT_THRESHOLD[:2]
        )
        return [
            f"It says {self._name(self.task.positive)} from a probability of {self._cut()}, with a "
            f"sensitivity of {found} and a specificity of {cleared}.{self._weakest()}"
        ]

    def _weakest(self) -> str:
        """A ranking can hold up as cells go missing while the threshold no longer finds anyone."""
        comparison, champion = self.evidence.comparison, self.evidence.champion
        scenarios = [
            s for mechanism in comparison.mechanisms for s in comparison.reached(mechanism)
        ]
        found = {scenario: comparison.score(champion, scenario)["recall"] for scenario in scenarios}
        worst = min(found, key=found.__getitem__)
        if found[worst] > found[AS_COLLECTED] - _NOTABLE_FALL:
            return ""
        return (
            f" Sensitivity falls to {number(found[worst])} with "
            f"{percent(comparison.missing(worst))} of cells missing, "
            f"hidden {MECHANISMS[worst.mechanism]}."
        )

    def about_scores(self) -> list[str]:
        if self.is_binary:
            return [f"The positive class is {self._name(self.task.positive)}.", self._about_cut()]
        notes = ["The prediction is the likeliest class. Scores are means over the classes."]
        absent = np.setdiff1d(np.arange(len(self.task.classes)), self.evidence.comparison.targets)
        if len(absent):
            notes.append(
                f"They skip {listed(self.task.classes[absent].tolist())}, as no row has it."
            )
        return notes

    def sections(self) -> Iterator[Section]:
        evidence, (targets, answers, _) = self.evidence, self.evidence.as_collected
        if not self.is_binary:
            shown = {
                self._name(c): Risks.of(targets == c, answers[:, c])
                for c in self._largest(_MOST_CURVES)
            }
            yield Section("Class by class", [*self._by_class(), *self._of_classes(shown)])
            return

        positive = self.task.positive
        actual = targets == positive
        each = {name: Risks.of(actual, own[:, positive]) for name, own in evidence.answers.items()}
        names = self._name(1 - positive), self._name(positive)
        yield Section(
            "Can the risks be taken at their word?",
            [
                Text(risks.calibration_in_words(evidence)),
                *risks.calibration_plot(evidence, each, "Calibration"),
                risks.spread_plot(each[evidence.champion], names, "Predicted risks by outcome"),
            ],
        )
        yield risks.decision_section(
            evidence,
            {name: own.risks for name, own in each.items()},
            lambda rows: float(actual[rows].mean()),
            self.event,
        )
        yield Section("At other thresholds", [*_curves(each), self._confusion()])

    def _name(self, place: int) -> str:
        return str(self.task.classes[place])

    def _largest(self, most: int) -> list[int]:
        counts = np.bincount(self.evidence.comparison.targets)
        return [c for c in sorted(np.argsort(-counts, kind="stable")[:most]) if counts[c]]

    def _of_positive(self, threshold: float) -> str:
        return number(threshold if self.task.positive == 1 else 1 - threshold)

    def _cut(self) -> str:
        threshold = self.evidence.model.choices.threshold
        return self._of_positive(0.5 if threshold is None else threshold)

    def _about_cut(self) -> str:
        evidence = self.evidence
        if evidence.model.choices.threshold is None:
            return "The prediction is the likelier class."
        text = f"The threshold of {evidence.champion} is {self._cut()}"
        text += f", {evidence.params.decision.purpose}." if evidence.params else "."
        cuts = np.unique(np.nan_to_num(evidence.as_collected[2], nan=0.5))
        if len(cuts) > 1:
            low, high = sorted(map(self._of_positive, cuts[[0, -1]]))
            text += f" The scores use each fold's own, from {low} to {high}."
        return text

    def _by_class(self) -> list[Block]:
        task, comparison = self.task, self.evidence.comparison
        targets, metrics = comparison.targets, ["roc_auc", *_AT_THRESHOLD[:3], *_CALIBRATION]
        rows: list[list[Cell]] = []
        for place in task.scored_classes(targets):
            estimates = task.class_estimates(place, *self.evidence.as_collected)
            sides = (targets == place).astype(int)
            scores = {metric: estimate.value for metric, estimate in estimates.items()}
            scores |= comparison.intervals(estimates, sides, comparison.design)
            name = f"{self._name(place)} ({sides.sum():,} rows)"
            rows.append([name, *(score_of(task, scores, metric) for metric in metrics)])
        return [Table(["Class", *(task.metrics[metric].title for metric in metrics)], rows)]

    def _of_classes(self, shown: dict[str, Risks]) -> list[Block]:
        targets, answers, _ = self.evidence.as_collected
        likeliest = Risks.of(answers.argmax(1) == targets, answers.max(1))
        blocks: list[Block] = [
            *risks.calibration_plot(self.evidence, shown, "Calibration"),
            risks.spread_plot(likeliest, ("wrong", "right"), "The likeliest class's probability"),
            *_curves(shown),
            self._confusion(),
        ]
        if len(self.task.classes) > _MOST_CURVES:
            text = f"Curves are of the {_MOST_CURVES} largest classes, and the confusion matrix"
            blocks.append(Text(f"{text} of up to {_MOST_CONFUSED}.", "aside"))
        return blocks

    def _confusion(self) -> Plot:
        shown = [0, 1] if self.is_binary else self._largest(_MOST_CONFUSED)
        counts = self.task.confusion(*self.evidence.as_collected)
        svg = plots.confusion(counts, shown, list(map(self._name, shown)))
        return Plot("confusion", f"What {self.evidence.champion} predicts", svg)


def _curves(each: dict[str, Risks]) -> list[Block]:
    roc, precision = {}, {}
    for name, (happened, scores, _) in each.items():
        if happened.any() and not happened.all():
            curve = Curve.of(happened, scores)
            found, alarms = (np.append(0, counts / counts[-1]) for counts in curve[1:])
            roc[name] = plots.Line(alarms, found)
            precision[name] = plots.Line(found[1:], curve.precision())
    if not roc:
        return []
    return [
        Plot("roc", "ROC", plots.in_unit_square(roc, "1 - specificity", "Sensitivity", True)),
        Plot(
            "precision_recall",
            "Precision and recall",
            plots.in_unit_square(precision, "Sensitivity", "PPV", False),
        ),
    ]
