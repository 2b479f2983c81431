"""Sum the run up in MLflow, and register the champion."""

import tempfile
from pathlib import Path

from pipeline import paths
from pipeline.disk import read_json, write_text
from pipeline.report.pages import with_news
from pipeline.report.wording import number
from pipeline.task.base import Task
from pipeline.task.catalogue import TASKS
from pipeline.task.dataset import Dataset
from pipeline.tracking.registry import ALIAS, Registered, earlier_score, register
from pipeline.tracking.runs import NOTE, StageRun, close, link_reused_stages
from pipeline.tracking.view import show_columns
from stages.common import outputs, stage


def main() -> None:
    with stage("publish") as (params, run):
        answer, metrics = read_json(paths.ANSWER), read_json(paths.METRICS)
        champion, name = answer["model"], params.tracking.registered_model
        task = TASKS[Dataset.stored_facts(paths.TABLE)["task"]["name"]]
        link_reused_stages(run, outputs(params))
        main_scores = list(dict.fromkeys([task.headline, f"mean_{task.headline}", task.loss]))
        run.parent.log_metrics(
            {f"{model}/{key}": row[key] for model, row in metrics.items() for key in main_scores}
        )
        run.parent.tag("champion", champion)
        registered = register(run, paths.MODELS / champion, name, metrics[champion])
        run.parent.tag("model_version", registered.version)
        shown = [f"validation_{task.headline}", *main_scores]
        show_columns(run.store, shown, ["champion", "model_version"])

        news = change_of_champion(run, registered, task, metrics[champion][task.headline])
        with tempfile.TemporaryDirectory() as scratch:
            page, copy = paths.REPORT.read_text(encoding="utf-8"), Path(scratch, paths.REPORT.name)
            write_text(copy, with_news(page, news) if news else page)
            run.parent.log_files(copy, paths.PLOTS, paths.SCORES, paths.PARAMS)
        run.parent.tag(NOTE, "\n\n".join(answer["summary"]))
        close(run.parent)

        alias = f", now models:/{name}@{ALIAS}"
        if not registered.is_champion:
            alias = f"; experiments do not move {ALIAS}"
        print(f"{champion} is version {registered.version} of {name!r}{alias}.", end=" ")
        print("To see the runs: naim ui")
        warnings = [f"Warning: {each}" for each in answer["warnings"]]
        print(*answer["summary"], *warnings, *filter(None, [news]), sep="\n")


def change_of_champion(
    run: StageRun, registered: Registered, task: type[Task], score: float | None
) -> str | None:
    previous, metric = registered.previous, task.metrics[task.headline]
    if not previous or str(previous.version) == registered.version:
        return None
    before, like = earlier_score(run, previous, task.headline), score or 1
    data = "the same" if previous.tags.get("data_md5") == run.data_md5 else "other"
    news = (
        f"This model differs from the previous champion, version {previous.version} "
        f"({previous.tags.get('model', 'unnamed')}, on {data} data)."
    )
    if before is None or score is None:
        return news
    news += f" {metric.title} went from {number(before, like)} to {number(score, like)}"
    return f"{news}, which is worse." if metric.direction * (score - before) < 0 else f"{news}."


if __name__ == "__main__":
    main()
