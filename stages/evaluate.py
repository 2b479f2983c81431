"""Score the stored predictions, pick the champion, and write the report."""

import json

import pandas as pd

from pipeline import __version__, paths
from pipeline.disk import read_json, write_json, write_text
from pipeline.files.writing import write_chunks
from pipeline.model.storage import load_model
from pipeline.provenance import git_commit, versions
from pipeline.report.build import build_report
from pipeline.table.splits import Plan
from pipeline.task.dataset import Dataset
from pipeline.trial.comparison import Comparison
from pipeline.trial.predictions import Predictions
from pipeline.trial.training import PREDICTIONS, tested_models
from stages.common import stage


def main() -> None:
    with stage("evaluate") as (params, run):
        dataset, plan = Dataset.load(paths.TABLE), Plan.load(paths.SPLIT)
        models = {name: load_model(paths.MODELS / name) for name in params.models}
        stored = {name: paths.TRIALS / name / PREDICTIONS for name in models}
        for name in dataset.task.rivals(params.baselines.models):
            stored.setdefault(name, paths.BASELINES / f"{name}.npz")
        predictions = {name: Predictions.load(path) for name, path in stored.items()}
        ids = pd.read_parquet(paths.IDS, dtype_backend="pyarrow")
        comparison = Comparison.of(dataset, predictions, params.evaluate)
        champion = comparison.champion(models)
        metrics = comparison.metrics(
            {name: each.choices.threshold for name, each in models.items()}
        )

        settings = params.model_dump(by_alias=True, exclude={"study", "tracking"})
        libraries = versions("torch", "numba", "scikit-learn", "numpy", "pandas")
        facts = {
            "metrics": metrics,
            "data": read_json(paths.VALIDATION),
            "threshold_metric": params.decision.metric,
            "commit": git_commit(),
            "versions": {"naim-pipeline": __version__, **libraries},
            "settings": json.dumps(settings, indent=1, ensure_ascii=False),
        }
        tested = tested_models(paths.MODELS / champion, paths.TRIALS / champion, plan)
        histories = {name: model.history for name, model in models.items()}
        page, plots = build_report(comparison, champion, dataset, plan, tested, histories, **facts)
        for name, svg in plots.items():
            write_text(paths.PLOTS / f"{name}.svg", svg)
        write_text(paths.REPORT, page)
        write_text(paths.SCORES, comparison.scores.to_csv(index=False, float_format="%.6g"))
        write_chunks(paths.PREDICTIONS, iter([comparison.table(champion, ids)]))
        validation = f"validation_{dataset.task.headline}"
        merits = {name: metrics[name][validation] for name in models}
        write_json(paths.CHAMPION, {"model": champion, validation: merits})
        write_json(paths.METRICS, metrics)
        for name, row in metrics.items():
            run.log_metrics({f"{name}/{key}": value for key, value in row.items()})
        run.log_files(paths.PLOTS, paths.SCORES)
        print_summary(comparison, champion, models[champion].choices.threshold)


def print_summary(comparison: Comparison, champion: str, threshold: float | None) -> None:
    task, table = comparison.task, comparison.by_rate().rename(columns="{:.0%}".format)
    mechanism = comparison.scores["mechanism"].iloc[0]
    print(f"Test {task.metrics[task.headline].title} by share of cells missing ({mechanism}):")
    print(table.rename_axis(index=None, columns=None).to_string(float_format="{:.3f}".format))
    cut = "" if threshold is None else f", with a threshold of {threshold:.3f}"
    print(f"Champion on validation rows: {champion}{cut}. The report: {paths.REPORT}")


if __name__ == "__main__":
    main()
