"""Packaging a model for MLflow, and registering it once."""

import json
import os
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, cast

import mlflow
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.types import ParamSchema, ParamSpec

from pipeline.disk import read_json
from pipeline.errors import InputError
from pipeline.provenance import PACKAGE, first_commit, git_commit, has_commit, uncommitted, versions
from pipeline.tracking.runs import StageRun
from pipeline.tracking.store import is_own_store, project_lock

ALIAS = "champion"
_NEEDED_TO_SERVE = (
    *("mlflow", "torch", "numba", "numpy", "pandas", "pyarrow", "pydantic", "ruamel.yaml"),
    *("safetensors", "scipy", "joblib", "platformdirs", "filelock", "tqdm"),
)
# What a request may ask for besides predictions. A default cannot be null, so level 0 is none.
_PARAMS = ParamSchema(
    [
        ParamSpec("level", "double", 0.0),
        ParamSpec("suggest", "boolean", False),
        ParamSpec("costs", "string", [], (-1,)),
        ParamSpec("panels", "string", [], (-1,)),
    ]
)


class Registered(NamedTuple):
    version: str
    is_champion: bool  # not after an experiment
    previous: Any  # the version that was the champion before, if any


def register(
    run: StageRun, folder: Path, name: str, scores: Mapping[str, float | None]
) -> Registered:
    """Find or make the model's version, log its scores, and move `champion` to it."""
    client, facts = run.store.client, read_json(folder / "model.json")
    with project_lock():
        _check_owner(client, name)
        same = client.search_model_versions(
            f"name = '{name}' and tags.checksum = '{facts['checksum']}'"
        )
        version = next((each for each in same if _make_whole(client, each, folder)), None)
        version = version or _new_version(run, folder, name, facts)
        model_id = version.source.removeprefix("models:/")
        # MLflow's page of the model says "Not registered" without this tag.
        entry = json.dumps([{"name": name, "version": version.version}])
        client.set_logged_model_tags(model_id, {"mlflow.modelVersions": entry})
        run.parent.log_model_metrics(model_id, scores)

        before = client.get_registered_model(name).aliases.get(ALIAS)
        previous = before and client.get_model_version(name, before)
        is_experiment = bool(os.environ.get("DVC_EXP_BASELINE_REV"))
        if not is_experiment:
            client.set_registered_model_alias(name, ALIAS, version.version)
    return Registered(str(version.version), not is_experiment, previous)


def earlier_score(run: StageRun, version: Any, metric: str) -> float | None:
    """What a version scored in the run that registered it, unless that run is gone."""
    try:
        return cast(float | None, run.store.client.get_run(version.run_id).data.metrics.get(metric))
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None


def _check_owner(client: Any, name: str) -> None:
    """On a shared store, a registered model belongs to the project that published it last."""
    latest = client.search_model_versions(f"name = '{name}'", 1, ["version_number DESC"])
    if is_own_store() or not latest:
        return
    tags = latest[0].tags
    if tags.get("project") != first_commit() and not has_commit(tags.get("git_commit", "")):
        raise InputError(
            f"The registered model {name!r} belongs to another project, so nothing was published. "
            "Give tracking.registered_model a name of its own in params.yaml, and run again. "
            "If this is that project, fetch its whole git history."
        )


def _make_whole(client: Any, version: Any, folder: Path) -> bool:
    """Put back the files of a version that has lost any. False if it is beyond repair."""
    model_id = version.source.removeprefix("models:/")
    try:
        client.get_logged_model(model_id)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return False
    places = (
        None,
        "artifacts",
        "code",
        *(f"artifacts/{name}" for name in {folder.name, version.tags["model"]}),
    )
    found = {
        Path(file.path).name
        for place in places
        for file in client.list_logged_model_artifacts(model_id, place)
    }
    if not found >= {"MLmodel", "served.py", "pipeline", *(file.name for file in folder.iterdir())}:
        _upload(client, model_id, folder)
    return True


def _new_version(run: StageRun, folder: Path, name: str, facts: dict[str, Any]) -> Any:
    client = run.store.client
    tags = {"checksum": facts["checksum"], "model": folder.name, "data_md5": run.data_md5}
    tags |= {"git_commit": git_commit(), "project": first_commit()}
    if edited := uncommitted():
        tags["git_uncommitted"] = ", ".join(edited)[:250]
    settings = {key: str(value) for key, value in facts["settings"].items()}
    logged = client.create_logged_model(
        run.store.experiment_id, folder.name, run.parent.id, tags, settings
    )
    _upload(client, logged.model_id, folder)
    client.finalize_logged_model(logged.model_id, "READY")
    if not client.search_registered_models(f"name = '{name}'"):
        client.create_registered_model(name)
    source = f"models:/{logged.model_id}"
    return client.create_model_version(name, source, run.parent.id, tags, model_id=logged.model_id)


def _upload(client: Any, model_id: str, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        package(folder, Path(scratch, "model"))
        client.log_model_artifacts(model_id, str(Path(scratch, "model")))


def package(folder: Path, destination: Path) -> None:
    """An MLflow model that holds its preprocessing and this package's code, and no pickle.

    Its signature lists no columns: MLflow would use them to drop a misspelt column in silence.
    """
    # A local label such as +cpu is on no package index.
    pins = [
        f"{name}=={version.partition('+')[0]}"
        for name, version in versions(*_NEEDED_TO_SERVE).items()
    ]
    with warnings.catch_warnings(record=True):  # its advice to add type hints ignores filters
        mlflow.pyfunc.save_model(
            str(destination),
            python_model=str(Path(__file__).with_name("served.py")),
            artifacts={"model": str(folder)},
            code_paths=[str(PACKAGE)],
            pip_requirements=pins,
            signature=ModelSignature(params=_PARAMS),
        )
