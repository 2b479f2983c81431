"""Score the stored predictions, pick the champion, and write the report."""

from pathlib import Path

import pandas as pd

from pipeline import paths
from pipeline.disk import read_json, write_json, write_text
from pipeline.files.layout import Reading
from pipeline.files.reader import read_table
from pipeline.files.writing import write_chunks
from pipeline.model.kernels.runtime import wait_for_kernels
from pipeline.model.storage import load_model
from pipeline.predictor.importance import Tested
from pipeline.report.build import build_report
from pipeline.report.evidence import Evidence
from pipeline.report.sections.missing import in_a_terminal
from pipeline.settings.params import Params
from pipeline.table.splits import Plan
from pipeline.table.subgroups import find_subgroups
from pipeline.task.dataset import Dataset
from pipeline.trial.comparison import Comparison
from pipeline.trial.predictions import Predictions
from pipeline.trial.training import PREDICTIONS, tested_models
from stages.common import stage


def main() -> None:
    with stage("evaluate") as (params, run):
        wait_for_kernels()  # or the last bits would depend on which are compiled already
        evidence = gather(params)
        comparison, champion, metrics = evidence.comparison, evidence.champion, evidence.metrics
        report = build_report(evidence)

        for name, svg in report.plots.items():
            write_text(paths.PLOTS / f"{name}.svg", svg)
        write_text(paths.REPORT, report.page)
        write_text(paths.SCORES, comparison.scores.to_csv(index=False, float_format="%.6g"))
        ids = pd.read_parquet(paths.IDS, dtype_backend="pyarrow")
        write_chunks(paths.PREDICTIONS, iter([comparison.table(champion, ids)]))
        validation = f"validation_{evidence.task.headline}"
        merits = {name: metrics[name][validation] for name in evidence.models}
        said = {"summary": report.answer.summary, "warnings": report.answer.warnings}
        write_json(paths.CHAMPION, {"model": champion, validation: merits})
        write_json(paths.ANSWER, {"model": champion, **said})
        write_json(paths.METRICS, metrics)
        for name, row in metrics.items():
            run.log_metrics({f"{name}/{key}": value for key, value in row.items()})
        run.log_files(paths.PLOTS, paths.SCORES)
        print(in_a_terminal(evidence))
        print(f"Champion on validation rows: {champion}. The report: {paths.REPORT}")


def gather(params: Params) -> Evidence:
    dataset, plan = Dataset.load(paths.TABLE), Plan.load(paths.SPLIT)
    models = {name: load_model(paths.MODELS / name) for name in params.models}
    stored = {name: paths.TRIALS / name / PREDICTIONS for name in models}
    for name in dataset.task.rivals(params.baselines.models):
        stored.setdefault(name, paths.BASELINES / f"{name}.npz")
    predictions = {name: Predictions.load(path) for name, path in stored.items()}
    comparison = Comparison.of(dataset, predictions, params.evaluate)
    champion = comparison.champion(models)
    of_folds = tested_models(paths.MODELS / champion, paths.TRIALS / champion, plan)
    return Evidence(
        dataset=dataset,
        profile=read_json(paths.VALIDATION),
        comparison=comparison,
        models=models,
        champion=champion,
        tested=[
            Tested(model, fold.train, fold.test)
            for model, fold in zip(of_folds, plan.folds, strict=True)
        ],
        how_tested=plan.description,
        params=params,
        folds_are_groups=plan.folds_are_groups,
        subgroups=read_subgroups(params, dataset),
    )


def read_subgroups(params: Params, dataset: Dataset) -> dict[str, pd.Categorical]:
    """From the raw file, which alone has every column. So naming one retrains nothing."""
    if not params.evaluate.subgroups:
        return {}
    cells = read_table(Path(params.data.path), Reading(params.data)).loc[dataset.lines]
    return find_subgroups(cells, params.evaluate.subgroups, dataset.schema, "evaluate.subgroups")


if __name__ == "__main__":
    main()
