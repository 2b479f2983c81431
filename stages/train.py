"""Fit the entry of `models` that the command line names."""

import dataclasses
import sys

import numpy as np

from pipeline import paths
from pipeline.disk import digest, md5
from pipeline.model.checkpoints import Checkpoints
from pipeline.model.estimator import NAIMClassifier
from pipeline.provenance import code_hash
from pipeline.table.dataset import Dataset
from stages.common import rows_to_learn_from, stage


def main(name: str) -> None:
    with stage(f"train@{name}") as (params, run):
        dataset, settings = Dataset.load(paths.TABLE), dataclasses.asdict(params.models[name])
        train, validation = rows_to_learn_from(dataset)
        schema, positive = dataset.schema, dataset.positive_class(params.data.positive)
        del dataset
        run.log_params(settings)

        inputs = [md5(path) for path in (paths.TABLE, paths.TRAIN_MASK, paths.SPLIT)]
        key = digest(repr(settings), inputs, code_hash("stages.train"))
        checkpoints = Checkpoints(paths.CHECKPOINTS / f"{name}.safetensors", key)
        model = NAIMClassifier(**settings, verbose=True)
        model.fit_parsed(schema, np.array(schema.classes), train, validation, checkpoints)
        model.choose_threshold(validation, params.decision.metric, positive)
        model.save(paths.MODELS / name)
        run.log_curves(model.model_.history)
        checkpoints.discard()


if __name__ == "__main__":
    main(sys.argv[1])
