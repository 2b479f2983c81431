"""The report's plots and tables, from a finished comparison."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pipeline.evaluation import plots
from pipeline.evaluation.comparison import Comparison, auc_by_rate, by_missing_cells
from pipeline.evaluation.importance import drop_curve, importance
from pipeline.evaluation.metrics import confusion
from pipeline.evaluation.pages import render_page
from pipeline.model.scoring import decide
from pipeline.model.trained import TrainedModel
from pipeline.table.dataset import Labelled

_MOST_CURVES = 8


def build_report(
    comparison: Comparison,
    models: Mapping[str, TrainedModel],
    champion: str,
    validation: Labelled,
    test: Labelled,
    **facts: Any,
) -> tuple[str, dict[str, str]]:
    """The page, and its plots by name. `facts` go to the template as they are."""
    model = models[champion]
    probabilities = comparison.unmasked[champion]
    scores = comparison.scores()
    classes, labels = model.classes.tolist(), test.labels
    counts = np.bincount(labels, minlength=len(classes))
    if len(classes) == 2:
        c = comparison.positive
        curves = reliability = {
            name: (labels == c, p[:, c]) for name, p in comparison.unmasked.items()
        }
    else:
        largest = sorted(np.argsort(-counts, kind="stable")[:_MOST_CURVES])
        curves = {str(classes[c]): (labels == c, probabilities[:, c]) for c in largest if counts[c]}
        reliability = {
            name: (p.argmax(1) == labels, p.max(1)) for name, p in comparison.unmasked.items()
        }

    dropped = drop_curve(model, validation, test)
    drawn = {
        "auc_by_missing_rate": plots.auc_against_rate(scores),
        "roc": plots.roc(curves),
        "precision_recall": plots.precision_recall(curves),
        "calibration": plots.calibration(reliability),
        "confusion": plots.confusion(
            confusion(labels, decide(probabilities, model.threshold), len(classes)), classes
        ),
        "learning_curves": plots.learning_curves(
            {name: each.history for name, each in models.items()}
        ),
        "dropping_features": plots.dropping(dropped),
    }
    gaps = np.isnan(test.features.values).sum(1)
    page = render_page(
        "report.html",
        champion=champion,
        baselines=[name for name in comparison.unmasked if name not in models],
        classes=classes,
        positive=classes[comparison.positive],
        unscored=[name for name, count in zip(classes, counts, strict=True) if not count],
        mechanism=scores["mechanism"].iloc[0],
        reached=scores[scores["mechanism"] == scores["mechanism"].iloc[0]]
        .groupby("test_rate")["rate_reached"]
        .first()
        .to_dict(),
        by_rate=auc_by_rate(scores).to_dict("index"),
        by_gaps=by_missing_cells(labels, probabilities, gaps, model.threshold),
        importance=importance(model, test).to_dict("records"),
        dropped=dropped.to_dict("records"),
        plots=drawn,
        **facts,
    )
    return page, drawn
