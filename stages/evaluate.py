"""Score every model on the same test cells, pick the champion, and write the report."""

import json

import numpy as np

from pipeline import __version__, paths
from pipeline.disk import read_json, write_json, write_text
from pipeline.evaluation.comparison import Comparison, auc_by_rate, choose_champion
from pipeline.evaluation.report import build_report
from pipeline.model.storage import load_model
from pipeline.model.trained import TrainedModel
from pipeline.provenance import git_commit, versions
from pipeline.settings.data import Cell
from pipeline.settings.params import Params
from pipeline.table.dataset import Dataset
from pipeline.table.masks import load_masks, scenarios
from stages.common import load_rows, rows_to_learn_from, stage


def main() -> None:
    with stage("evaluate") as (params, run):
        dataset, rows = Dataset.load(paths.TABLE), load_rows()
        validation, test = rows_to_learn_from(dataset)[1], dataset.labelled(rows.test)
        models = {name: load_model(paths.MODELS / name) for name in params.models}
        champion, merits = choose_champion(models, validation, params.evaluate.seed)

        comparison = compare(models, dataset, rows.test, params)
        groups = dataset.split_key[rows.test] if params.split.group else None
        metrics, scores = comparison.headline(groups, params.evaluate), comparison.scores()

        settings = params.model_dump(by_alias=True, exclude={"study", "tracking"})
        libraries = versions("torch", "numba", "scikit-learn", "numpy", "pandas")
        facts = {
            "metrics": metrics,
            "data": read_json(paths.VALIDATION),
            "sizes": rows.sizes(),
            "threshold_metric": params.decision.metric,
            "commit": git_commit(),
            "versions": {"naim-pipeline": __version__, **libraries},
            "settings": json.dumps(settings, indent=1, ensure_ascii=False),
        }
        page, plots = build_report(comparison, models, champion, validation, test, **facts)
        for name, svg in plots.items():
            write_text(paths.PLOTS / f"{name}.svg", svg)
        write_text(paths.REPORT, page)
        write_text(paths.SCORES, scores.round(6).to_csv(index=False))
        write_json(paths.CHAMPION, {"model": champion, "validation_roc_auc": merits})
        write_json(paths.METRICS, metrics)
        for name, row in metrics.items():
            run.log_metrics({f"{name}/{key}": value for key, value in row.items()})
        run.log_files(paths.PLOTS, paths.SCORES)
        print_summary(comparison, champion, dataset.schema.classes)


def compare(
    models: dict[str, TrainedModel], dataset: Dataset, rows: np.ndarray, params: Params
) -> Comparison:
    stored, baselines = dict(np.load(paths.BASELINES)), params.baselines.models
    thresholds = {name: model.threshold for name, model in models.items()}
    for name in baselines:
        thresholds[name] = next(iter(stored[f"{name}.threshold"].tolist()), None)
    positive = dataset.positive_class(params.data.positive)
    comparison = Comparison(dataset.labels[rows], thresholds, positive)
    views = scenarios(dataset.features, load_masks(paths.TEST_MASKS), rows)
    for i, (cases, view) in enumerate(views):
        predictions = {name: model.probabilities(view) for name, model in models.items()}
        predictions |= {name: stored[name][i] for name in baselines}
        comparison.add(cases, float(np.isnan(view.values).mean()), predictions)
    return comparison


def print_summary(comparison: Comparison, champion: str, classes: list[Cell]) -> None:
    scores = comparison.scores()
    table = auc_by_rate(scores).rename(columns="{:.0%}".format)
    print(f"Test ROC AUC by share of cells missing ({scores['mechanism'].iloc[0]}):")
    print(table.rename_axis(index=None, columns=None).to_string(float_format="{:.3f}".format))
    if lacking := [name for i, name in enumerate(classes) if i not in comparison.labels]:
        print(f"Means over classes skip those that the test rows lack: {lacking}.")
    threshold = comparison.thresholds[champion]
    cut = "" if threshold is None else f", with a threshold of {threshold:.3f}"
    print(f"Champion on validation rows: {champion}{cut}. The report: {paths.REPORT}")


if __name__ == "__main__":
    main()
