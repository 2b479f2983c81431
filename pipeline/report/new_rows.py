"""A saved model on new labelled rows: the same trial and the same page as in the pipeline."""

import html
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from pipeline import paths
from pipeline.disk import write_json, write_text
from pipeline.errors import InputError
from pipeline.model.predictor import NAIMPredictor
from pipeline.predictor.drift import Drift
from pipeline.predictor.importance import Tested
from pipeline.predictor.shift import Shift
from pipeline.report.build import build_report
from pipeline.report.evidence import Evidence
from pipeline.settings.params import Evaluate, Mask
from pipeline.table.masks import masks_for_testing
from pipeline.table.splits import Fold, Keys, Plan, draw_lots
from pipeline.task.dataset import Dataset
from pipeline.task.intervals import FEWEST_GROUPS
from pipeline.task.planning import mask_draws
from pipeline.task.profile import profile
from pipeline.trial.comparison import Comparison
from pipeline.trial.trial import predict_scenarios

_FEWEST_ROWS = 10


@dataclass(frozen=True, repr=False)
class Evaluation:
    """A notebook shows the page. Printed, it is the answer in a few lines."""

    metrics: dict[str, dict[str, float | None]]  # as metrics.json
    html: str
    summary: list[str]
    warnings: list[str]

    def save(self, directory: str | os.PathLike[str]) -> None:
        """Writes metrics.json and report.html."""
        write_json(Path(directory, paths.METRICS.name), self.metrics)
        write_text(Path(directory, paths.REPORT.name), self.html)

    def __repr__(self) -> str:
        return "\n".join([*self.summary, *(f"Warning: {each}" for each in self.warnings)])

    def _repr_html_(self) -> str:
        # In a frame, so that the page's styles leave the notebook's alone.
        style = "width:100%;height:50em;border:0;background:#fff"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


def evaluate_on(
    dataset: Dataset,
    name: str,
    model: NAIMPredictor,
    subgroups: Mapping[str, pd.Categorical],
    mask: Mask,
    settings: Evaluate,
    doubts: tuple[str, ...] = (),
) -> Evaluation:
    """`doubts` are warnings that the caller has about these rows."""
    rows = np.arange(len(dataset.targets))
    if len(rows) < _FEWEST_ROWS:
        raise InputError(
            f"It takes {_FEWEST_ROWS} labelled rows to score a model, not {len(rows)}."
        )
    how_tested = f"The saved model was scored on {len(rows):,} rows, without any training."
    keys = dataset.keys
    if keys.groups is not None and len(np.unique(keys.groups)) < FEWEST_GROUPS:
        how_tested += (
            f" Intervals are about more rows of the same {keys.group_column}, not another."
        )
        dataset = replace(dataset, keys=Keys())

    fold = Fold(0, "0", rows[:0], np.empty(0), rows)
    draws = mask_draws(dataset, Plan([fold], None, how_tested), mask)
    masks = masks_for_testing(
        dataset.features, mask.test_mechanisms, mask.test_rates, mask.seed, draws
    )
    predictions = predict_scenarios(model, dataset.features, masks, fold)[0]
    drift, shift = Drift(model, model.reference), Shift(model, model.reference)
    drift.count(dataset.features)
    shift.count(dataset.features, model.predictions(dataset.features))
    # Each half ranks the features for the other to judge.
    is_first = draw_lots(dataset.task.strata(dataset.targets), dataset.keys, 0) < 0.5
    if is_first.all() or not is_first.any():
        is_first = rows % 2 == 0
    evidence = Evidence(
        dataset=dataset,
        profile=profile(dataset),
        comparison=Comparison.of(dataset, {name: predictions}, settings),
        models={name: model},
        champion=name,
        tested=[Tested(model, rows[half], rows[~half]) for half in (is_first, ~is_first)],
        how_tested=how_tested,
        params=None,
        subgroups=subgroups,
        doubts=doubts,
        shifts=shift.findings(),
        unusual=drift.findings(),
    )
    report, metrics = build_report(evidence), evidence.metrics
    headline, before = dataset.task.headline, model.reference and model.reference.scores
    del metrics[name][f"validation_{headline}"]
    metrics[name][f"development_{headline}"] = before.values.get(headline) if before else None
    return Evaluation(metrics, report.page, report.answer.summary, report.answer.warnings)
