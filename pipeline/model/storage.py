"""A model on disk: model.json and weights.safetensors in one folder. No pickles."""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch

import pipeline
from pipeline.disk import atomic, digest, read_json
from pipeline.errors import InputError
from pipeline.model.device import device_for_loading
from pipeline.model.network import NAIM, Architecture
from pipeline.model.predictor import NAIMPredictor
from pipeline.predictor.encoding import Encoding, Scale
from pipeline.predictor.held_out import Choices
from pipeline.predictor.population import Population
from pipeline.predictor.reference import Reference
from pipeline.settings.checking import checked
from pipeline.settings.model import ModelSettings
from pipeline.table.schema import Schema
from pipeline.task.catalogue import task_from_json

FORMAT_VERSION = 2
_FACTS, _WEIGHTS = "model.json", "weights.safetensors"


def save_model(model: NAIMPredictor, folder: Path) -> None:
    """Replaces a model that is already there, and no other file."""
    tensors = {name: weight.cpu().clone() for name, weight in model.network.state_dict().items()}
    tensors["quantiles"] = torch.from_numpy(model.network.embedding.quantiles)
    for i, known in enumerate(model.encoding.features):
        if isinstance(known, Scale):
            tensors[f"scale.{i}"] = torch.from_numpy(np.stack([known.inputs, known.outputs]))
    weights = safetensors.torch.save(tensors)

    settings = dataclasses.asdict(model.settings)
    if isinstance(model.settings.class_weight, dict):  # JSON's keys could only be text
        settings["class_weight"] = [*model.settings.class_weight.items()]
    facts = {
        "format_version": FORMAT_VERSION,
        "made_with": {"naim-pipeline": pipeline.__version__, "torch": str(torch.__version__)},
        "task": model.task.to_json(),
        "head": dataclasses.asdict(model.head),
        "choices": dataclasses.asdict(model.choices),
        "population": model.population and dataclasses.asdict(model.population),
        "reference": model.reference and dataclasses.asdict(model.reference),
        "chosen": model.chosen,
        "named_columns": model.named_columns,
        "settings": settings,
        "architecture": dataclasses.asdict(model.network.size),
        "schema": model.schema.model_dump(exclude_defaults=True),
        "categories": [
            None if isinstance(known, Scale) else known for known in model.encoding.features
        ],
        "missing_rates": model.encoding.missing_rates,
        "ranges": model.encoding.ranges,
        "history": model.history,
    }
    facts = json.loads(json.dumps(facts, default=np.generic.item))
    facts["checksum"] = _checksum(facts, weights)
    files = {_WEIGHTS: weights, _FACTS: json.dumps(facts, indent=1, ensure_ascii=False).encode()}
    if folder.exists():
        with atomic(folder / _FACTS) as new_facts, atomic(folder / _WEIGHTS) as new_weights:
            new_facts.write_bytes(files[_FACTS])
            new_weights.write_bytes(files[_WEIGHTS])
        return
    with atomic(folder) as partial:
        partial.mkdir()
        for name, content in files.items():
            (partial / name).write_bytes(content)


def load_model(folder: Path) -> NAIMPredictor:
    facts, weights = _read_whole(folder)
    tensors = safetensors.torch.load(weights)
    if facts["format_version"] == 1:  # it had one hidden layer at most
        facts = _from_format_1(facts)
        tensors = {name.replace("hidden.", "hidden.0."): each for name, each in tensors.items()}
    task = task_from_json(facts["task"])
    features = [
        Scale(*tensors.pop(f"scale.{i}").numpy()) if known is None else known
        for i, known in enumerate(facts["categories"])
    ]
    quantiles = tensors.pop("quantiles").numpy()
    network = NAIM.of(checked(Architecture, facts["architecture"]), tensors, quantiles)
    if isinstance(pairs := facts["settings"]["class_weight"], list):
        facts["settings"]["class_weight"] = dict(pairs)
    settings = checked(ModelSettings, facts["settings"])
    return NAIMPredictor(
        settings=settings,
        schema=Schema(**facts["schema"]),
        encoding=Encoding(features, facts["missing_rates"], facts["ranges"]),
        network=network.to(device_for_loading(settings.device)),
        task=task,
        head=task.head_type(**facts["head"]),
        history=facts["history"],
        choices=checked(Choices, facts["choices"]),
        population=checked(Population, facts["population"]) if facts.get("population") else None,
        reference=checked(Reference, facts["reference"]) if facts.get("reference") else None,
        chosen=facts.get("chosen", {}),
        named_columns=facts["named_columns"],
    )


def _from_format_1(facts: dict[str, Any]) -> dict[str, Any]:
    """Format 1 held classifiers only."""
    classes = {key: facts[key] for key in ("classes", "class_dtype")}
    width = facts["architecture"].pop("classes")
    facts["schema"].pop("classes", None)
    return facts | {
        "task": {"name": "classification", **classes, "positive": 1},
        "head": {"classes": width},
        "choices": {"threshold": facts["threshold"]},
        "architecture": facts["architecture"] | {"outputs": width},
    }


def _checksum(facts: dict[str, Any], weights: bytes) -> str:
    return digest(facts, hashlib.sha256(weights).hexdigest())


def _read_whole(folder: Path) -> tuple[dict[str, Any], bytes]:
    way_out = "In a project, `dvc checkout --force` or `dvc pull` brings it back."
    if not (folder / _FACTS).is_file():
        raise InputError(f"There is no model in {folder}: it has no {_FACTS}. {way_out}")
    damaged = InputError(f"The model in {folder} is damaged or was edited. {way_out}")
    try:
        facts = read_json(folder / _FACTS)
        is_newer = facts["format_version"] > FORMAT_VERSION
        weights = b"" if is_newer else (folder / _WEIGHTS).read_bytes()
    except (ValueError, KeyError, TypeError, FileNotFoundError):
        raise damaged from None
    if is_newer:
        raise InputError(
            f"The model in {folder} has format version {facts['format_version']}, and this release "
            f"reads up to {FORMAT_VERSION}. Upgrade naim-pipeline."
        )
    if facts.pop("checksum", None) != _checksum(facts, weights):
        raise damaged
    return facts, weights
