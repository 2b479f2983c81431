"""Test the entry of `models` that the command line names, and fit the model to publish."""

import dataclasses
import shutil
import sys

from pipeline import paths
from pipeline.disk import digest, md5
from pipeline.model.learner import NAIMLearner
from pipeline.model.storage import save_model
from pipeline.provenance import fitting_code
from pipeline.table.splits import Plan
from pipeline.trial.training import train_and_test
from stages.common import load_trial, stage


def main(name: str) -> None:
    with stage(f"train@{name}") as (params, run):
        learner = NAIMLearner(params.models[name])
        run.log_params(dataclasses.asdict(learner.settings))
        inputs = (paths.TABLE, paths.TRAIN_MASK, paths.TEST_MASKS, paths.SPLIT)
        settings = params.model_dump(include={"decision", "split"})
        key = digest(learner.fingerprint(), settings, list(map(md5, inputs)), fitting_code())

        trial, plan = load_trial(params), Plan.load(paths.SPLIT)
        unfinished = paths.CHECKPOINTS / name
        model = train_and_test(name, learner, trial, plan, params.study, unfinished / key)
        save_model(model, paths.MODELS / name)
        shutil.rmtree(paths.TRIALS / name, ignore_errors=True)
        paths.TRIALS.mkdir(exist_ok=True)
        shutil.move(unfinished / key / "tested", paths.TRIALS / name)
        shutil.rmtree(unfinished)
        run.log_curves(model.history)


if __name__ == "__main__":
    main(sys.argv[1])
