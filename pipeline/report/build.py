"""The report's plots and tables, from a finished comparison."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from pipeline.predictor.base import Predictor
from pipeline.predictor.importance import drop_curve, importance
from pipeline.report import plots
from pipeline.report.pages import render_page
from pipeline.table.masks import AS_COLLECTED
from pipeline.table.splits import Plan, lowest_lots
from pipeline.task.classification import Classification
from pipeline.task.dataset import Dataset
from pipeline.trial.comparison import Comparison

_MOST_CURVES = 8


def build_report(
    comparison: Comparison,
    champion: str,
    dataset: Dataset,
    plan: Plan,
    tested: Sequence[Predictor],
    histories: Mapping[str, list[dict[str, float]]],
    **facts: Any,
) -> tuple[str, dict[str, str]]:
    """The page, and its plots by name. `tested` has the champion's model of each fold."""
    task, scores = cast(Classification, comparison.task), comparison.scores
    unmasked = {name: own.as_collected for name, own in comparison.predictions.items()}
    classes, labels, probabilities = task.classes.tolist(), comparison.targets, unmasked[champion]
    model, fold = tested[0], plan.folds[0]
    validation = dataset.labelled(fold.train[lowest_lots(fold.lots, 0.2)])
    test = dataset.labelled(fold.test)
    counts = np.bincount(labels, minlength=len(classes))
    if len(classes) == 2:
        c = task.positive
        curves = reliability = {name: (labels == c, p[:, c]) for name, p in unmasked.items()}
    else:
        largest = sorted(np.argsort(-counts, kind="stable")[:_MOST_CURVES])
        curves = {str(classes[c]): (labels == c, probabilities[:, c]) for c in largest if counts[c]}
        reliability = {name: (p.argmax(1) == labels, p.max(1)) for name, p in unmasked.items()}

    dropped = drop_curve(model, validation, test)
    drawn = {
        "auc_by_missing_rate": plots.auc_against_rate(scores),
        "roc": plots.roc(curves),
        "precision_recall": plots.precision_recall(curves),
        "calibration": plots.calibration(reliability),
        "confusion": plots.confusion(
            task.confusion(*comparison.stacked(champion, AS_COLLECTED)), classes
        ),
        "learning_curves": plots.learning_curves(histories),
        "dropping_features": plots.dropping(dropped),
    }
    gaps = np.isnan(dataset.features.values[comparison.predictions[champion].rows]).sum(1)
    page = render_page(
        "report.html",
        champion=champion,
        baselines=[name for name in unmasked if name not in histories],
        classes=classes,
        positive=classes[task.positive],
        unscored=[name for name, count in zip(classes, counts, strict=True) if not count],
        mechanism=scores["mechanism"].iloc[0],
        reached=scores[scores["mechanism"] == scores["mechanism"].iloc[0]]
        .groupby("test_rate")["rate_reached"]
        .first()
        .to_dict(),
        by_rate=comparison.by_rate().to_dict("index"),
        by_gaps=comparison.by_missing_cells(champion, gaps),
        importance=importance(model, test).to_dict("records"),
        dropped=dropped.to_dict("records"),
        plots=drawn,
        plan=plan.description,
        sizes=plan.sizes(),
        **facts,
    )
    return page, drawn
