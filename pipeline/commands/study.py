"""`naim study`: plan the grid, compute what is not stored yet, and sum it all up."""

import shutil
import sys
from argparse import Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from pipeline import paths
from pipeline.disk import write_text
from pipeline.errors import InputError
from pipeline.files.writing import write_chunks
from pipeline.progress import ProgressBar
from pipeline.report.plots import heat_maps
from pipeline.settings.params import Params, load_params
from pipeline.task.base import Task
from pipeline.task.dataset import Dataset
from pipeline.task.loading import read_dataset
from pipeline.tracking.runs import Run
from pipeline.tracking.store import open_store, tracking_errors
from pipeline.trial.study import Job, plan_study, tables_of
from pipeline.trial.study_summary import mean_ranks, mean_times, paired_differences
from pipeline.trial.workers import run_jobs


def run(_: Namespace) -> None:
    sys.path.append(str(Path.cwd()))  # a custom rival may live in the project
    run_study(load_params())


def run_study(params: Params) -> pd.DataFrame:
    """Run the study in the working directory, and return its results."""
    datasets = {
        name: read_dataset(data, params.split)[0] for name, data in tables_of(params).items()
    }
    task, *others = (dataset.task for dataset in datasets.values())
    if any(other.name != task.name for other in others):
        raise InputError("study.datasets mixes tasks, whose scores cannot be ranked together.")
    jobs = list(plan_study(params, datasets, paths.STUDY_FITS))
    with tracking_errors():
        parent = Run.start(open_store(params.tracking.experiment), "study", {"naim.study": "yes"})
        with parent.ending():
            parent.log_params(params.model_dump(include={"models", "mask", "split", "decision"}))
            parent.log_params({"study": params.study.model_dump(exclude={"datasets", "scheduler"})})
            for name, data in tables_of(params).items():
                parent.log_dataset(data.path, datasets[name].md5)
            failures = _compute(jobs, datasets, params)
            done = [job for job in jobs if job.is_done()]
            results = pd.DataFrame(
                [row for job in done for row in job.results(datasets[job.dataset])]
            )
            if len(results):
                _write_summary(results, {name for name, _ in failures}, task, params, parent)
            if failures:
                first_of_each = dict(reversed(failures)).values()
                raise InputError(
                    "\n  ".join(
                        [
                            f"{len(failures)} of {len(jobs)} fits failed; the others are kept.",
                            *first_of_each,
                        ]
                    )
                )
    return results


def _compute(
    jobs: Sequence[Job], datasets: Mapping[str, Dataset], params: Params
) -> list[tuple[str, str]]:
    """Returns the model and the message of each failed job."""
    todo, study = [job for job in jobs if not job.is_done()], params.study
    print(f"{len(jobs)} fits: {len(jobs) - len(todo)} stored, {len(todo)} to do.", flush=True)
    if not todo:
        return []
    todo.sort(key=lambda job: (job.fold, job.train_rate))  # an even pace, for the time left
    finished = run_jobs([(job, job.run) for job in todo], datasets, study)
    bar, failures = ProgressBar("study", len(todo), "fit"), []
    for job, outcome in finished:
        if isinstance(outcome, BaseException):
            failures.append((job.model, f"{job}: {type(outcome).__name__}: {outcome}"))
        else:
            job.store(outcome)
        bar.advance(f"{len(failures)} failed" if failures else "")
    bar.close()
    return failures


def _write_summary(
    results: pd.DataFrame, failed: set[str], task: Task, params: Params, parent: Run
) -> None:
    # Times are kept apart, so that results.csv is the same wherever it was computed.
    tables = {
        "results": results.drop(columns=["fit_seconds", "predict_seconds"]),
        "times": mean_times(results),
    }
    metric = task.metrics[task.headline]
    whole = results[~results["model"].isin(failed)]
    if len(whole):
        models = list(whole["model"].unique())
        own = [name for name in models if name in params.models]
        tables["ranks"] = mean_ranks(whole, task.headline, metric.direction)
        tables["differences"] = paired_differences(whole, task.headline, (own or models[:1])[-1])
    shutil.rmtree(paths.STUDY / "heat_maps", ignore_errors=True)
    for name in "results", "times", "ranks", "differences":
        if name in tables:
            write_chunks(paths.STUDY / f"{name}.csv", iter([tables[name]]))
        else:
            (paths.STUDY / f"{name}.csv").unlink(missing_ok=True)
    for (dataset, mechanism), part in results.groupby(["dataset", "mechanism"], sort=False):
        write_text(
            paths.STUDY / "heat_maps" / f"{dataset}_{mechanism}.svg",
            heat_maps(part, task.headline, metric),
        )

    parent.log_files(paths.STUDY)
    for (dataset, model), part in results.groupby(["dataset", "model"], sort=False):
        child = parent.child(
            f"{model} on {dataset}", {"model": str(model), "dataset": str(dataset)}
        )
        child.log_metrics(part[[*task.metrics, "fit_seconds", "predict_seconds"]].mean().to_dict())
        child.end()
    if "ranks" in tables:
        parent.log_metrics(
            {f"{row.model}/mean_rank": row.mean_rank for row in tables["ranks"].itertuples()}
        )
        print(tables["ranks"].to_string(index=False, float_format="{:.3f}".format))
    print(f"Results, differences and heat maps are in {paths.STUDY}")
