"""Which model a command is about."""

from pathlib import Path

from pipeline import paths
from pipeline.disk import read_json
from pipeline.errors import InputError


def model_folder(named: Path | None) -> Path:
    """The folder that --model names, or else that of the project's champion."""
    if named:
        return named
    if not paths.CHAMPION.is_file():
        raise InputError(
            f"There is no champion here ({paths.CHAMPION}). In a project, run `dvc repro` or "
            "`dvc pull` first; elsewhere, name a model's folder with --model."
        )
    return paths.MODELS / str(read_json(paths.CHAMPION)["model"])
