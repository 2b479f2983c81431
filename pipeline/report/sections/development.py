"""For a saved model on new rows: how they and its scores differ from those at development."""

import math
from collections.abc import Iterator

from pipeline.report.blocks import Block, Cell, Heading, Section, Table, Text
from pipeline.report.evidence import Evidence
from pipeline.report.wording import in_a_sentence, score_of

_TOO_OLD = (
    "This model is from an earlier release (format 1). It holds no scores from development and no "
    "spread of its training rows, so neither can be compared. Train it again to get both."
)
_NO_SCORES = "This model held no rows out in training, so it has no scores from development."


def sections(evidence: Evidence) -> Iterator[Section]:
    if evidence.params:
        return
    task, reference = evidence.task, evidence.model.reference
    blocks: list[Block] = []
    if before := reference and reference.scores:
        rows: list[list[Cell]] = [
            [metric.title, score_of(task, evidence.scores, key), score_of(task, before.values, key)]
            for key, metric in task.metrics.items()
        ]
        blocks += [
            Table(
                ["Metric", "These rows", "At development"], rows, task.metrics[task.headline].title
            ),
            Text(f"At development: {before.rows} Small figures are 95% intervals.", "aside"),
        ]
    else:
        blocks.append(Text(_NO_SCORES if reference else _TOO_OLD))
    blocks.append(Heading("How these rows differ from the training rows"))
    if reference and not evidence.shifts:
        blocks.append(Text("Neither a feature nor the predictions have shifted."))
    blocks += [Text(f"{finding}.", "warning") for finding in evidence.shifts]
    blocks += [Text(f"{finding}.", "aside") for finding in evidence.unusual]
    yield Section("Compared with development", blocks)


def in_words(evidence: Evidence) -> tuple[list[str], list[str]]:
    """Sentences for the answer, and warnings."""
    if evidence.params:
        return [], []
    task, reference = evidence.task, evidence.model.reference
    warnings = list(evidence.doubts)
    if evidence.shifts:
        warnings.append(f"These rows differ from the training rows: {'; '.join(evidence.shifts)}.")
    if not reference or not reference.scores:
        return [_NO_SCORES if reference else _TOO_OLD], warnings
    before, headline = reference.scores.values, task.headline
    metric = task.metrics[headline]
    if _is_clearly_worse(evidence.scores, before, headline, metric.direction):
        warnings.append(f"Its {metric.title} is clearly worse here than at development.")
    then = in_a_sentence(score_of(task, before, headline))
    return [f"At development, it scored {then}."], warnings


def _is_clearly_worse(
    now: dict[str, float], before: dict[str, float], metric: str, direction: int
) -> bool:
    """The two are of different rows, so the sides of their intervals add in squares."""
    better, worse = ("_high", "_low")[::direction]
    then = before.get(metric, math.nan)
    reach = math.hypot(now[metric + better] - now[metric], before.get(metric + worse, then) - then)
    return direction * (then - now[metric]) > reach
