"""One parent run for each pipeline run, and a child for each stage.

Stages are separate processes, and DVC gives them no common id. So a parent is found by a hash of
the settings, data and code, for as long as it is open: until it is published or a stage fails.
"""

import json
import math
import os
import socket
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import psutil
from mlflow import entities

from pipeline.disk import digest, md5
from pipeline.provenance import code_hash, git_commit, uncommitted
from pipeline.settings.params import Params
from pipeline.tracking.store import Store, open_store, tracking_errors
from pipeline.tracking.view import name_run

NOTE = "mlflow.note.content"  # the UI shows it as the run's description


@cache
def _source() -> dict[str, str]:
    edited = bool(uncommitted())
    return {
        "mlflow.source.name": "naim, with uncommitted edits" if edited else "naim",
        "mlflow.source.git.commit": git_commit(),
        "mlflow.source.git.dirty": str(edited).lower(),
    }


@dataclass
class Run:
    store: Store
    id: str

    @classmethod
    def start(cls, store: Store, name: str | None, tags: Mapping[str, str]) -> "Run":
        tags = {**_source(), **tags}
        return cls(
            store,
            store.client.create_run(store.experiment_id, run_name=name, tags=tags).info.run_id,
        )

    def child(self, name: str, tags: Mapping[str, str]) -> "Run":
        return Run.start(self.store, name, {"mlflow.parentRunId": self.id, **tags})

    def log_params(self, values: Mapping[str, Any]) -> None:
        params = [entities.Param(key, text[:6000]) for key, text in _flatten(values)]
        self.store.client.log_batch(self.id, params=params)

    def log_metrics(self, values: Mapping[str, float | None]) -> None:
        known = {key: value for key, value in values.items() if value is not None}
        self.log_curves([{"epoch": 0, **known}])

    def log_curves(self, history: Sequence[Mapping[str, float]]) -> None:
        now = int(time.time() * 1000)
        points = [
            entities.Metric(key, float(value), now, int(epoch["epoch"]))
            for epoch in history
            for key, value in epoch.items()
            if key != "epoch" and math.isfinite(value)
        ]
        self.store.client.log_batch(self.id, metrics=points)

    def log_model_metrics(self, model_id: str, values: Mapping[str, float | None]) -> None:
        """For the run and for the model that it made, on the run's dataset."""
        client, now = self.store.client, int(time.time() * 1000)
        run = client.get_run(self.id)
        data = run.inputs.dataset_inputs[0].dataset
        about = {"model_id": model_id, "dataset_name": data.name, "dataset_digest": data.digest}
        known = {key: value for key, value in values.items() if value is not None}
        points = [entities.Metric(key, value, now, 0, **about) for key, value in known.items()]
        if model_id not in [output.model_id for output in run.outputs.model_outputs]:
            client.log_outputs(self.id, [entities.LoggedModelOutput(model_id, 0)])
        client.log_batch(self.id, metrics=points)

    def copy_results(self, origin: entities.Run) -> None:
        """Another run's settings and whole curves, and a link to it."""
        client, source = self.store.client, origin.info.run_id
        curves = (client.get_metric_history(source, key) for key in origin.data.metrics)
        points = [entities.Metric(p.key, p.value, p.timestamp, p.step) for c in curves for p in c]
        client.log_batch(self.id, metrics=points)
        self.log_params(origin.data.params)
        self.tag("naim.source_run", source)
        link = (
            f"#/experiments/{self.store.experiment_id}/runs/{source}?workflowType=machine_learning"
        )
        self.tag(NOTE, f"DVC reused the result of [an earlier run]({link}), which has its files.")

    def log_files(self, *paths: Path) -> None:
        for path in paths:
            if path.is_dir():
                self.store.client.log_artifacts(self.id, str(path), path.name)
            else:
                self.store.client.log_artifact(self.id, str(path))

    def log_dataset(self, path: str, data_md5: str) -> None:
        """The file's name and hash; none of its rows."""
        dataset = entities.Dataset(Path(path).name, data_md5, "local", json.dumps({"uri": path}))
        self.store.client.log_inputs(self.id, [entities.DatasetInput(dataset)])

    def tag(self, key: str, value: str) -> None:
        self.store.client.set_tag(self.id, key, value)

    def end(self, status: str = "FINISHED") -> None:
        self.store.client.set_terminated(self.id, status)

    @contextmanager
    def ending(self) -> Iterator["Run"]:
        """End the run with the status that the block earns."""
        self.tag("naim.process", f"{os.getpid()}@{socket.gethostname()}")
        try:
            yield self
        except BaseException as error:
            with suppress(Exception):  # the first error is the one to show
                self.tag("naim.error", type(error).__name__)  # its message may quote cells
                self.end("KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED")
            raise
        self.end()


@dataclass
class StageRun(Run):
    parent: Run
    data_md5: str


@contextmanager
def track_stage(
    stage: str, params: Params, data_md5: str, outputs: Sequence[Path]
) -> Iterator[StageRun]:
    with tracking_errors():
        store = open_store(params.tracking.experiment)
        _end_killed_runs(store)
        parent = _open_parent(store, params, data_md5)
        child = parent.child(stage, {"naim.stage": stage, "naim.data_md5": data_md5})
        run = StageRun(store, child.id, parent, data_md5)
        try:
            with run.ending():
                run.log_dataset(params.data.path, data_md5)
                yield run
                run.tag("naim.outputs", _outputs_hash(outputs))
        except BaseException as error:
            with suppress(Exception):
                close(parent, "KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED")
            raise
        parent.end()


def close(parent: Run, status: str = "FINISHED") -> None:
    parent.tag("naim.open", "no")
    parent.end(status)


def link_reused_stages(run: StageRun, outputs: Mapping[str, Sequence[Path]]) -> None:
    """Give the parent a child for each stage that DVC skipped or restored, with its results."""
    own = search(run.store, {"mlflow.parentRunId": run.parent.id})
    for stage in (name for name in outputs if name not in {child.info.run_name for child in own}):
        tags = {"naim.stage": stage, "naim.outputs": _outputs_hash(outputs[stage])}
        origins = [each for each in search(run.store, tags) if "naim.reused" not in each.data.tags]
        child = run.parent.child(
            stage, {**tags, "naim.reused": "yes", "naim.data_md5": run.data_md5}
        )
        if origins:
            child.copy_results(origins[0])
        child.end()


def search(store: Store, tags: Mapping[str, str], also: str | None = None) -> list[entities.Run]:
    """Runs with these tags, newest first. Values are names and hashes of our own making."""
    terms = [f"tags.`{key}` = '{value}'" for key, value in tags.items()] + ([also] if also else [])
    return list(store.client.search_runs([store.experiment_id], " and ".join(terms)))


def _open_parent(store: Store, params: Params, data_md5: str) -> Run:
    settings = params.model_dump(by_alias=True, exclude={"study"})
    experiment = os.environ.get("DVC_EXP_NAME")
    code = code_hash()
    key = digest(
        json.dumps(settings, default=str),
        data_md5,
        code,
        experiment,
        str(Path.cwd()),
        socket.gethostname(),
    )
    if found := search(store, {"naim.open": key}):
        return Run(store, found[0].info.run_id)
    tags = {"naim.data_md5": data_md5, "naim.code": code}
    earlier = store.client.search_runs(
        [store.experiment_id], "tags.`naim.open` != ''", max_results=1
    )
    number, name = name_run(earlier[0] if earlier else None, dict(_flatten(settings)), tags)
    tags |= {"naim.open": key, "naim.number": str(number)}
    parent = Run.start(store, experiment or name, tags)
    parent.log_params(settings)
    parent.log_dataset(params.data.path, data_md5)
    return parent


def _end_killed_runs(store: Store) -> None:
    """A process that was killed outright could not say so itself."""
    for run in search(store, {}, "attributes.status = 'RUNNING'"):
        pid, _, host = run.data.tags.get("naim.process", "").partition("@")
        if host == socket.gethostname() and not psutil.pid_exists(int(pid)):
            Run(store, run.info.run_id).end("KILLED")
            parent = run.data.tags.get("mlflow.parentRunId")
            if parent and store.client.get_run(parent).info.lifecycle_stage == "active":
                close(Run(store, parent), "KILLED")


def _outputs_hash(outputs: Sequence[Path]) -> str:
    files = [file for path in outputs for file in (path, *sorted(path.glob("*"))) if file.is_file()]
    return digest([md5(file) for file in files])


def _flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in values.items():
        # Column and class names may hold characters that MLflow refuses in a key.
        if isinstance(value, dict) and key not in ("columns", "class_weight", "settings"):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield (
                prefix + key,
                value if isinstance(value, str) else json.dumps(value, ensure_ascii=False),
            )
