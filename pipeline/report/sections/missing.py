"""How the scores fall as cells go missing."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pipeline.report import plots
from pipeline.report.blocks import Block, Cell, Heading, Plot, Section, Table, Text
from pipeline.report.evidence import Evidence
from pipeline.report.tasks.base import page_of
from pipeline.report.wording import MECHANISMS, percent, score_of
from pipeline.table.masks import AS_COLLECTED, Scenario


def sections(evidence: Evidence) -> Iterator[Section]:
    comparison, task = evidence.comparison, evidence.task
    hiding = [name for name in comparison.mechanisms if len(comparison.reached(name)) > 1]
    if not hiding:
        gaps = percent(comparison.missing(AS_COLLECTED))
        text = f"No cell was hidden: the rows' own gaps, {gaps}, reach every one of the test rates."
        yield Section("As cells go missing", [Text(text)])
        return

    title = task.metrics[task.headline].title
    blocks: list[Block] = [*_plots(evidence, hiding)]
    if len(comparison.predictions) > 1:
        blocks += [Heading(f"{title}, with cells hidden {MECHANISMS[hiding[0]]}")]
        blocks += [_models_by_rate(evidence, hiding[0])]
    draws = len(comparison.predictions[evidence.champion].answers[comparison.reached(hiding[0])[1]])
    blocks.append(
        Text(
            "Cells of the test rows were hidden until the share shown was missing, the rows' own "
            f"gaps included. Scores are over {draws} draw(s) of the hidden cells. Bands and small "
            "figures are 95% intervals, where an honest one exists.",
            "aside",
        )
    )
    for mechanism in hiding:
        blocks += [Heading(f"{evidence.champion}, with cells hidden {MECHANISMS[mechanism]}")]
        blocks += [_metrics_by_rate(evidence, mechanism)]
    yield Section("As cells go missing", blocks)


def in_a_terminal(evidence: Evidence) -> str:
    """Each model's headline metric by missing rate, under the first mechanism."""
    task, mechanism = evidence.task, evidence.comparison.mechanisms[0]
    table = _models_by_rate(evidence, mechanism)
    values = {name: [score[0] for score in scores] for name, *scores in table.rows}
    frame = pd.DataFrame.from_dict(values, orient="index", columns=table.header[1:])
    title = task.metrics[task.headline].title
    return f"Test {title}, with cells hidden {MECHANISMS[mechanism]}:\n{frame.to_string()}"


def rate_title(evidence: Evidence, scenario: Scenario) -> str:
    missing = f"{percent(evidence.comparison.missing(scenario))} missing"
    return f"As collected ({missing})" if scenario == AS_COLLECTED else missing


def _plots(evidence: Evidence, mechanisms: list[str]) -> Iterator[Plot]:
    """One for each mechanism, all on one scale."""
    comparison, headline = evidence.comparison, evidence.task.headline

    def line(model: str, mechanism: str) -> plots.Line:
        scenarios = comparison.reached(mechanism)
        each = [comparison.score(model, scenario) for scenario in scenarios]
        y, low, high = np.array(
            [[s[headline + end] for s in each] for end in ("", "_low", "_high")]
        )
        x = np.array([comparison.missing(scenario) for scenario in scenarios])
        return plots.Line(x, y, (low, high) if model == evidence.champion else None)

    lines = {
        mechanism: {model: line(model, mechanism) for model in evidence.answers}
        for mechanism in mechanisms
    }
    scale = plots.span([line for own in lines.values() for line in own.values()])
    for mechanism, own in lines.items():
        suffix = "" if mechanism == mechanisms[0] else f"_{mechanism}"
        yield Plot(
            f"{headline.removeprefix('roc_')}_by_missing_rate{suffix}",
            f"Hidden {MECHANISMS[mechanism]}",
            plots.against_rate(own, evidence.task.metrics[headline].title, scale),
        )


def _models_by_rate(evidence: Evidence, mechanism: str) -> Table:
    comparison, task = evidence.comparison, evidence.task
    scenarios = comparison.reached(mechanism)
    rows: list[list[Cell]] = [
        [model, *(score_of(task, comparison.score(model, s), task.headline) for s in scenarios)]
        for model in comparison.predictions
    ]
    return Table(["Model", *(rate_title(evidence, s) for s in scenarios)], rows, evidence.champion)


def _metrics_by_rate(evidence: Evidence, mechanism: str) -> Table:
    comparison, task, metrics = evidence.comparison, evidence.task, page_of(evidence).key_metrics()
    rows: list[list[Cell]] = []
    for scenario in comparison.reached(mechanism):
        scores = comparison.score(evidence.champion, scenario)
        rows.append([rate_title(evidence, scenario), *(score_of(task, scores, m) for m in metrics)])
    return Table(["Cells", *(task.metrics[metric].title for metric in metrics)], rows)
