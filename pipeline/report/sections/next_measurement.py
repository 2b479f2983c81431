"""Whether following the champion's suggestions gets to a good answer sooner."""

from collections.abc import Iterator

import numpy as np

from pipeline.report import plots
from pipeline.report.blocks import Plot, Section, Text
from pipeline.report.evidence import Evidence
from pipeline.report.wording import number
from pipeline.trial.picks import FIXED, RANDOM, SUGGESTED, Effort, pick_curves

_CANDIDATES = 12
_ROWS, _MOST_CELLS = (100, 600), 100_000
_FEWEST_TO_ORDER_BY = 300
_TRAINING_ROWS_A_TEST_ROW = 8  # so that this section stays a small part of training's time


def sections(evidence: Evidence) -> Iterator[Section]:
    task, features = evidence.task, len(evidence.dataset.schema.features)
    if features < 2 or evidence.model.population is None:
        return
    trained_on = sum(len(fold.ranking_rows) for fold in evidence.tested)
    rows = int(np.clip(trained_on // _TRAINING_ROWS_A_TEST_ROW, *_ROWS))
    effort = Effort(
        test_rows=min(rows, _MOST_CELLS // features),
        training_rows=min(max(rows, _FEWEST_TO_ORDER_BY), 2 * _MOST_CELLS // features),
        candidates=_CANDIDATES,
    )
    scores, judged = pick_curves(evidence.dataset, evidence.tested, effort)
    if scores.isna().any(axis=None):
        return

    title, full = task.metrics[task.headline].title, evidence.scores[task.headline]
    means = {way: number(mean, full) for way, mean in scores.mean().items()}
    summary = (
        f"Over the first {len(scores)} values measured, {title} averages {means[SUGGESTED]} if "
        f"each row's next value is the suggested one, {means[FIXED]} in the best order for all "
        f"rows, and {means[RANDOM]} in a random order."
    )
    lines = {way: plots.Line(scores.index.to_numpy(), scores[way].to_numpy()) for way in scores}
    method = (
        f"{judged:,} test rows start empty, and their values are revealed one at a time. The "
        f"fixed order was chosen on up to {effort.training_rows} other rows."
    )
    if features > _CANDIDATES:
        method += f" It and the suggestions pick among the {_CANDIDATES} most promising features."
    plot = Plot("picks", "As values are measured", plots.by_picks(lines, title))
    yield Section(
        "What should be measured next?",
        [Text(summary, "answer"), plot, Text(f"{method} Small differences are noise.", "aside")],
    )
