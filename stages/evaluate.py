"""Score every model on the same test cells, pick the champion, and write the report."""

import json

import numpy as np

from pipeline import __version__, paths
from pipeline.evaluation.comparison import Comparison, auc_by_rate, choose_champion
from pipeline.evaluation.report import build_report
from pipeline.files import read_json, write_json, write_text
from pipeline.model.storage import load_model
from pipeline.provenance import git_commit, versions
from pipeline.table.dataset import Dataset
from pipeline.table.masks import load_masks, scenarios
from stages.common import load_rows, rows_to_learn_from, stage


def main() -> None:
    with stage("evaluate") as (params, run):
        dataset, rows = Dataset.load(paths.TABLE), load_rows()
        validation, test = rows_to_learn_from(dataset)[1], dataset.labelled(rows.test)
        models = {name: load_model(paths.MODELS / name) for name in params.models}
        champion, merits = choose_champion(models, validation, params.evaluate.seed)

        stored, baselines = dict(np.load(paths.BASELINES)), params.baselines.models
        thresholds = {name: model.threshold for name, model in models.items()}
        thresholds |= {
            name: next(iter(stored[f"{name}.threshold"].tolist()), None) for name in baselines
        }
        comparison = Comparison(
            test.labels, thresholds, dataset.positive_class(params.data.positive)
        )
        for i, (cases, view) in enumerate(
            scenarios(dataset.features, load_masks(paths.TEST_MASKS), rows.test)
        ):
            predictions = {name: model.probabilities(view) for name, model in models.items()}
            predictions |= {name: stored[name][i] for name in baselines}
            comparison.add(cases, float(np.isnan(view.values).mean()), predictions)
        groups = dataset.split_key[rows.test] if params.split.group else None
        metrics, scores = comparison.headline(groups, params.evaluate), comparison.scores()

        page, plots = build_report(
            *(comparison, models, champion, validation, test),
            metrics=metrics,
            data=read_json(paths.VALIDATION),
            sizes=rows.sizes(),
            threshold_metric=params.decision.metric,
            commit=git_commit(),
            versions={"naim-pipeline": __version__}
            | versions("torch", "numba", "scikit-learn", "numpy", "pandas"),
            settings=json.dumps(
                params.model_dump(by_alias=True, exclude={"study", "tracking"}),
                indent=1,
                ensure_ascii=False,
            ),
        )
        for name, svg in plots.items():
            write_text(paths.PLOTS / f"{name}.svg", svg)
        write_text(paths.REPORT, page)
        write_text(paths.SCORES, scores.round(6).to_csv(index=False))
        write_json(paths.CHAMPION, {"model": champion, "validation_roc_auc": merits})
        write_json(paths.METRICS, metrics)
        run.log_metrics(
            {f"{name}/{key}": value for name, row in metrics.items() for key, value in row.items()}
        )
        run.log_files(paths.PLOTS, paths.SCORES)

        table = (
            auc_by_rate(scores)
            .rename(columns="{:.0%}".format)
            .rename_axis(index=None, columns=None)
        )
        print(f"Test ROC AUC by share of cells missing ({scores['mechanism'].iloc[0]}):")
        print(table.to_string(float_format="{:.3f}".format))
        if lacking := [c for i, c in enumerate(dataset.schema.classes) if i not in test.labels]:
            print(f"Means over classes skip those that the test rows lack: {lacking}.")
        cut = (
            ""
            if thresholds[champion] is None
            else f", with a threshold of {thresholds[champion]:.3f}"
        )
        print(f"Champion on validation rows: {champion}{cut}. The report: {paths.REPORT}")


if __name__ == "__main__":
    main()
