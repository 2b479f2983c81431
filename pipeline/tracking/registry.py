"""Packaging a model for MLflow, and registering it once."""

import os
import tempfile
import warnings
from pathlib import Path

import mlflow

from pipeline.disk import read_json
from pipeline.provenance import PACKAGE, git_commit, versions
from pipeline.tracking.runs import StageRun
from pipeline.tracking.store import project_lock

ALIAS = "champion"
_NEEDED_TO_SERVE = (
    *("mlflow", "torch", "numba", "numpy", "pandas", "pyarrow", "pydantic", "ruamel.yaml"),
    *("safetensors", "joblib", "platformdirs", "filelock", "tqdm"),
)


def register(run: StageRun, folder: Path, name: str) -> tuple[str, bool]:
    """The model's version, and whether `champion` now points at it: not after an experiment."""
    client, facts = run.store.client, read_json(folder / "model.json")
    with project_lock():
        known = client.search_model_versions(
            f"name = '{name}' and tags.checksum = '{facts['checksum']}'"
        )
        if known:
            version = str(known[0].version)
        else:
            tags = {
                "checksum": facts["checksum"],
                "model": folder.name,
                "data_md5": run.data_md5,
                "git_commit": git_commit(),
            }
            settings = {key: str(value) for key, value in facts["settings"].items()}
            logged = client.create_logged_model(
                run.store.experiment_id, folder.name, run.parent.id, tags, settings
            )
            with tempfile.TemporaryDirectory() as scratch:
                package(folder, Path(scratch, "model"))
                client.log_model_artifacts(logged.model_id, str(Path(scratch, "model")))
            client.finalize_logged_model(logged.model_id, "READY")
            if not client.search_registered_models(f"name = '{name}'"):
                client.create_registered_model(name)
            source = f"models:/{logged.model_id}"
            version = str(
                client.create_model_version(
                    name, source, run.parent.id, tags, model_id=logged.model_id
                ).version
            )
        is_experiment = bool(os.environ.get("DVC_EXP_BASELINE_REV"))
        if not is_experiment:
            client.set_registered_model_alias(name, ALIAS, version)
    return version, not is_experiment


def package(folder: Path, destination: Path) -> None:
    """An MLflow model that holds its preprocessing and this package's code, and no pickle.

    It has no signature: MLflow would use one to drop a misspelt column in silence.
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
            signature=False,
        )
