"""Every metric of every model, on the rows as collected."""

from collections.abc import Iterator

from pipeline.report.blocks import Block, Cell, Facts, Heading, Section, Table, Text
from pipeline.report.evidence import Evidence
from pipeline.report.tasks.base import page_of
from pipeline.report.wording import about_model, score_of, scored
from pipeline.table.masks import AS_COLLECTED


def sections(evidence: Evidence) -> Iterator[Section]:
    task, scores = evidence.task, evidence.comparison.as_collected
    rows: list[list[Cell]] = [
        [metric.title, *(score_of(task, own, key) for own in scores.values())]
        for key, metric in task.metrics.items()
    ]
    notes = page_of(evidence).about_scores()
    if len(scores) > 1:
        rows.insert(1, [f"{evidence.champion} minus this", *(_gap(evidence, m) for m in scores)])
        notes.append("The second line is the difference in the first, paired on the same rows.")
    if len(evidence.models) > 1:
        notes.append(
            f"{evidence.champion} was chosen among the NAIM models on validation rows. Test rows "
            "played no part."
        )
    models = {name: about_model(name, evidence.models) for name in scores}
    blocks: list[Block] = [
        Table(["Metric", *scores], rows, marked=task.metrics[task.headline].title),
        Text(" ".join([*notes, "Small figures are 95% intervals."]), "aside"),
        Heading("What the names mean"),
        Facts(models | {metric.title: metric.meaning for metric in task.metrics.values()}),
    ]
    yield Section("Results as collected", blocks)


def _gap(evidence: Evidence, model: str) -> Cell:
    if model == evidence.champion:
        return ""
    difference = evidence.comparison.difference(evidence.champion, model, AS_COLLECTED)
    return scored(*difference, like=evidence.scores[evidence.task.headline], sign="+")
