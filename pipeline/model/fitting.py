"""From labelled rows to a trained model."""

import dataclasses

import numpy as np
import torch

from pipeline.errors import InputError
from pipeline.model.checkpoints import Checkpoints
from pipeline.model.device import choose_device
from pipeline.model.encoding import Encoding
from pipeline.model.kernels.runtime import cores
from pipeline.model.network import NAIM, Architecture
from pipeline.model.sizing import held_out_share, sized
from pipeline.model.trained import TrainedModel
from pipeline.model.training import Examples, Training
from pipeline.settings.model import ModelSettings
from pipeline.table.cells import category_key
from pipeline.table.dataset import Labelled
from pipeline.table.schema import Schema
from pipeline.table.splits import stratify

_FEWEST_HELD_OUT = 10  # a choice made on fewer rows would be noise


def fit_model(
    settings: ModelSettings,
    schema: Schema,
    classes: np.ndarray,
    train: Labelled,
    validation: Labelled | None,
    checkpoints: Checkpoints | None = None,
    verbose: bool = False,
) -> TrainedModel:
    """Everything learned, scaling included, comes from the visible training cells."""
    device = choose_device(settings.device)
    seed = int(np.random.default_rng(settings.random_state).integers(2**62))
    if train.weights is not None and not train.weights.all():
        train = train.rows(np.flatnonzero(train.weights))
    if validation is None and (share := held_out_share(settings, len(train.labels))):
        train, validation = _hold_out(train, share, seed)

    encoding = Encoding.learn(train.features, settings.scaling)
    class_weights = _class_weights(settings, classes, train.labels)

    def examples(rows: Labelled) -> Examples:
        weights = class_weights[rows.labels] * (1 if rows.weights is None else rows.weights)
        if not weights.any():
            raise InputError("Every row's weight is zero.")
        return Examples(
            encoding.encode(rows.features),
            rows.labels,
            (weights / weights.mean()).astype(np.float32),
        )

    seen, chosen = examples(train), sized(settings, train.labels, len(schema.features))
    sizes = {
        f.name: getattr(chosen, f.name)
        for f in dataclasses.fields(Architecture)
        if hasattr(chosen, f.name)
    }
    with cores(settings.n_jobs), torch.enable_grad():
        network = NAIM(Architecture(encoding.categories, len(classes), **sizes))
        prior = np.bincount(seen.labels, seen.weights, len(classes)) + 1
        network.initialize(seen.values, prior, settings.init, torch.Generator().manual_seed(seed))
        training = Training(
            network.to(device), chosen, seen, validation and examples(validation), seed
        )
        network, history = training.run(checkpoints, verbose)
    return TrainedModel(settings, schema, encoding, network, classes, history)


def _hold_out(rows: Labelled, share: float, seed: int) -> tuple[Labelled, Labelled | None]:
    held = stratify(rows.labels, [1 - share, share], np.random.default_rng(seed)) == 1
    held &= np.isin(rows.labels, rows.labels[~held])  # no class may leave training
    if held.sum() < _FEWEST_HELD_OUT:
        return rows, None
    return rows.rows(np.flatnonzero(~held)), rows.rows(np.flatnonzero(held))


def _class_weights(settings: ModelSettings, classes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    if settings.class_weight == "balanced":
        return 1 / np.bincount(labels, minlength=len(classes)).clip(1)
    weights, keys = np.ones(len(classes)), [category_key(name) for name in classes.tolist()]
    for label, weight in (settings.class_weight or {}).items():
        if category_key(label) not in keys:
            raise InputError(
                f"class_weight names {label!r}, but the classes are {classes.tolist()}."
            )
        weights[keys.index(category_key(label))] = weight
    return weights
