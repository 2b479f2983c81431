"""Which measurements matter, and which need not be collected."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from pipeline.predictor.importance import Change, Worth, worth_of_features
from pipeline.report import plots
from pipeline.report.blocks import Bar, Block, Cell, Heading, Plot, Section, Table, Text
from pipeline.report.evidence import Evidence
from pipeline.report.sections.answer import beats_chance, why_no_interval
from pipeline.report.tasks.base import page_of
from pipeline.report.wording import in_a_sentence, listed, number, scored

_LEAST_EVIDENCE = 20  # below it, an interval of a small difference cannot be trusted


def sections(evidence: Evidence) -> Iterator[Section]:
    if len(evidence.dataset.schema.features) < 2:
        return
    worth = worth_of_features(
        evidence.dataset, evidence.tested, evidence.model, evidence.comparison.design
    )
    sample = "" if worth.rows == len(evidence.rows) else f"a sample of {worth.rows:,} "
    blocks: list[Block] = [
        Text(advice(evidence, worth), "answer"),
        _curve(evidence, worth),
        _steps(evidence, worth),
        Text(
            "Features are ranked by how far predictions move without them, on rows other than "
            f"those that judge the ranking. Changes are measured on {sample or 'the '}test rows, "
            "by hiding features without retraining. Each fold ranks for itself, and the names are "
            "from the published model's ranking.",
            "aside",
        ),
        Heading("What is lost when one feature is hidden"),
        *_importance(evidence, worth),
    ]
    yield Section("Which measurements can we stop collecting?", blocks)


def advice(evidence: Evidence, worth: Worth) -> str:
    """Steps are judged from the smallest cut on, and the first doubtful one ends the search. So
    trying many steps gives luck no more chances than trying one."""
    task, everything = evidence.task, len(worth.ranking)
    metric, tolerance = task.metrics[task.headline], page_of(evidence).tolerance()
    like = evidence.scores[task.headline]
    if math.isnan(evidence.scores[f"{task.headline}_low"]):
        return f"These rows cannot tell, so keep collecting all: {why_no_interval(evidence)}."
    if not beats_chance(evidence) or task.evidence(evidence.comparison.targets) < _LEAST_EVIDENCE:
        return "The rows are too few, or the model too weak, to tell. Keep collecting all."

    def fewest(losses: Sequence[float]) -> int:
        kept = everything
        for count, loss in zip(worth.by_kept, losses, strict=True):
            if not loss <= tolerance:
                break
            kept = count
        return kept

    changes = worth.by_kept.values()
    sure = fewest([_largest_loss(change, metric.direction) for change in changes])
    likely = fewest([-metric.direction * change.score for change in changes])
    limit = f"{number(tolerance, like)} in {metric.title}"
    least = everything - max(worth.by_kept)
    if sure == everything and likely == everything:
        return f"Keep all: dropping even the {least:,} least useful costs more than {limit}."
    if sure == everything:
        return f"The rows are too few to tell whether dropping any costs under {limit}. Keep all."
    change = in_a_sentence(scored(*worth.by_kept[sure][:2], like, sign="+"))
    text = (
        f"You can stop collecting {everything - sure:,} of the {everything:,} features and lose "
        f"less than {limit}: it changes by {change}. Keep {listed(worth.ranking[:sure], 60)}."
    )
    if likely < sure:
        text += f" As few as {likely:,} may do, but the rows are too few to tell."
    return text


def _largest_loss(change: Change, direction: int) -> float:
    if math.isnan(change.interval.low) and change.score == 0:
        return 0  # no row moved
    return max(-direction * end for end in change.interval)


def _curve(evidence: Evidence, worth: Worth) -> Plot:
    task = evidence.task
    full = evidence.scores[task.headline]
    changes = [(0, 0, 0), *((change.score, *change.interval) for change in worth.by_kept.values())]
    y, low, high = full + np.array(changes).T
    line = plots.Line(np.array([len(worth.ranking), *worth.by_kept]), y, (low, high))
    return Plot(
        "dropping_features",
        "As features are dropped",
        plots.dropping(line, task.metrics[task.headline].title),
        "The band is the 95% interval of the change from keeping all.",
    )


def _steps(evidence: Evidence, worth: Worth) -> Table:
    task, before = evidence.task, len(worth.ranking)
    full = evidence.scores[task.headline]
    rows: list[list[Cell]] = [[f"All {before:,}", "", number(full, full), ""]]
    for kept, change in worth.by_kept.items():
        dropped = listed(worth.ranking[kept:before][::-1], 6)
        difference = scored(change.score, change.interval, full, sign="+")
        rows.append([f"{kept:,}", dropped, number(full + change.score, full), difference])
        before = kept
    header = ["Kept", "Also dropped", task.metrics[task.headline].title, "Change"]
    return Table(header, rows, text_columns=[1])


def _importance(evidence: Evidence, worth: Worth) -> list[Block]:
    task = evidence.task
    full, top = evidence.scores[task.headline], max(c.loss for c in worth.by_feature.values())
    rows: list[list[Cell]] = [
        [name, scored(*change[:2], full, sign="+"), Bar(change.loss / top if top > 0 else 0)]
        for name, change in worth.by_feature.items()
    ]
    header = [
        "Feature",
        f"Change in {task.metrics[task.headline].title}",
        "Rise in loss",
    ]
    note = "Two features that say the same thing both look unimportant here."
    if others := len(worth.ranking) - len(rows):
        note += f" The other {others:,} matter less, or go too little with the predictions to try."
    return [Table(header, rows), Text(note, "aside")]
