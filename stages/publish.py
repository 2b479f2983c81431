"""Sum the run up in MLflow, and register the champion."""

from pipeline import paths
from pipeline.disk import read_json
from pipeline.task.catalogue import TASKS
from pipeline.task.dataset import Dataset
from pipeline.tracking.registry import ALIAS, register
from pipeline.tracking.runs import close, link_reused_stages
from stages.common import outputs, stage


def main() -> None:
    with stage("publish") as (params, run):
        verdict, metrics = read_json(paths.ANSWER), read_json(paths.METRICS)
        champion = verdict["model"]
        link_reused_stages(run, outputs(params))
        task = TASKS[Dataset.stored_facts(paths.TABLE)["task"]["name"]]
        main_scores = (task.headline, f"mean_{task.headline}", task.loss)
        others = {f"{name}/{key}": row[key] for name, row in metrics.items() for key in main_scores}
        run.parent.log_metrics(metrics[champion] | others)
        run.parent.log_files(paths.REPORT, paths.PLOTS, paths.SCORES, paths.PARAMS)
        run.parent.tag("champion", champion)

        name = params.tracking.registered_model
        version, is_champion = register(run, paths.MODELS / champion, name)
        run.parent.tag("model_version", version)
        close(run.parent)
        alias = (
            f", now models:/{name}@{ALIAS}" if is_champion else f"; experiments do not move {ALIAS}"
        )
        print(f"{champion} is version {version} of {name!r}{alias}. To see the runs: naim ui")
        print(*verdict["summary"], *(f"Warning: {each}" for each in verdict["warnings"]), sep="\n")


if __name__ == "__main__":
    main()
