"""What every stage does around its own work."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pipeline import paths
from pipeline.commands.links import link_package
from pipeline.disk import md5
from pipeline.errors import plain_errors
from pipeline.settings.params import Params, load_params
from pipeline.table.masks import load_masks
from pipeline.task.dataset import Dataset
from pipeline.tracking.runs import StageRun, track_stage
from pipeline.trial.trial import Trial


@contextmanager
def stage(name: str) -> Iterator[tuple[Params, StageRun]]:
    """Check all settings and reach MLflow before any work; end on a plain message if it fails."""
    with plain_errors():
        params = load_params()
        if paths.PACKAGE_LINKS.exists():
            link_package()  # DVC must record the code that runs, also after a change of environment
        if name == "validate":
            source = Path(params.data.path)
            data_md5 = md5(source) if source.is_file() else "none"
        else:
            data_md5 = Dataset.stored_facts(paths.TABLE)["md5"]
        with track_stage(name, params, data_md5, outputs(params).get(name, [])) as run:
            yield params, run


def outputs(params: Params) -> dict[str, list[Path]]:
    """The files by which each stage's result is recognised later."""
    return {
        "validate": [paths.VALIDATION],
        "mask": [paths.TRAIN_MASK, paths.TEST_MASKS],
        "split": [paths.SPLIT],
        **{f"train@{name}": [paths.MODELS / name] for name in params.models},
        "baselines": [paths.BASELINES],
        "evaluate": [paths.METRICS, paths.SCORES],
    }


def load_trial(params: Params) -> Trial:
    (training,) = load_masks(paths.TRAIN_MASK).values()
    return Trial(
        Dataset.load(paths.TABLE),
        training.hidden(training.rates[0]),
        load_masks(paths.TEST_MASKS),
        params.decision,
        params.split.validation_share,
    )
