"""Opening the tracking store: mlflow.db at the project's root, or MLFLOW_TRACKING_URI."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import mlflow
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from pipeline.disk import atomic
from pipeline.errors import InputError

_LOCATIONS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}


@dataclass
class Store:
    client: MlflowClient
    experiment_id: str


def project_root() -> Path:
    """The user's project, also from inside the temporary copy of a DVC experiment."""
    return Path(os.environ.get("DVC_ROOT", ".")).resolve()


def is_own_store() -> bool:
    return not os.environ.get("MLFLOW_TRACKING_URI")


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or _sqlite_uri(project_root() / "mlflow.db")


def project_lock() -> FileLock:
    """For steps that two experiments must not take at once."""
    return FileLock(project_root() / ".naim" / "mlflow.lock")


@contextmanager
def tracking_errors() -> Iterator[None]:
    try:
        yield
    except (MlflowException, SQLAlchemyError, sqlite3.Error) as error:
        place = re.sub(r"//[^/]*@", "//", tracking_uri())  # without a password
        cause = re.sub(r"//[^/]*@", "//", str(error).splitlines()[0])[:300]
        raise InputError(
            f"MLflow could not use its store at {place}. Check that it is reachable and has space; "
            f"without MLFLOW_TRACKING_URI, runs go to mlflow.db. The cause: {cause}"
        ) from None


def open_store(experiment_name: str) -> Store:
    is_own = is_own_store()
    database, artifacts = project_root() / "mlflow.db", project_root() / "mlruns"
    with project_lock():
        if is_own and not database.exists():
            with atomic(database) as partial:  # an interrupted migration would be beyond repair
                MlflowClient(_sqlite_uri(partial))
        if is_own:
            _follow_move(database, artifacts)
        mlflow.set_tracking_uri(tracking_uri())
        client = MlflowClient()
        experiment = client.get_experiment_by_name(experiment_name)
        if experiment is None:
            location = _escaped(artifacts / "naim") if tracking_uri().startswith("sqlite") else None
            # Without this tag, the UI opens on its view for language models.
            tags = {"mlflow.experimentKind": "custom_model_development"}
            return Store(client, client.create_experiment(experiment_name, location, tags))
        if experiment.lifecycle_stage == "deleted":
            print(
                f"Restoring the deleted MLflow experiment {experiment_name!r}; "
                "to start afresh, rename tracking.experiment."
            )
            client.restore_experiment(experiment.experiment_id)
        return Store(client, experiment.experiment_id)


def _sqlite_uri(path: Path) -> str:
    return f"sqlite:///{_escaped(path)}"


def _escaped(path: Path) -> str:
    """SQLAlchemy and MLflow read a path as a URL: they unquote it, and cut it at `?`."""
    return re.sub(r"[%?#]", lambda mark: quote(mark[0]), str(path))


def _follow_move(database: Path, artifacts: Path) -> None:
    """MLflow stores absolute paths. After a move, it would go on writing to the old folder."""
    new = _escaped(artifacts / "naim")
    with closing(sqlite3.connect(database, timeout=30)) as connection, connection:
        places = connection.execute("SELECT DISTINCT artifact_location FROM experiments").fetchall()
        for old in (
            place
            for (place,) in places
            if Path(place).parts[-2:] == ("mlruns", "naim") and place != new
        ):
            for table, column in _LOCATIONS.items():
                connection.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column}, 1, length(:old)) = :old",
                    {"old": old, "new": new},
                )
