"""A training's state on disk, so that a killed run carries on to the same weights."""

import dataclasses
import json
import time
from dataclasses import dataclass, field
from pathlib import Path

import safetensors
import safetensors.torch
from torch import Tensor

from pipeline.disk import atomic

SECONDS_BETWEEN = 20


@dataclass
class Progress:
    """Where a training stands between two epochs."""

    history: list[dict[str, float]] = field(default_factory=list)
    best_score: float | None = None
    best_epoch: int = 0
    slowed_at: int = 0
    slowdown: float = 1.0
    kept_epoch: int = 0  # set when the training is over


class Checkpoints:
    """Keeps one checkpoint. Its path must stand for one table, one set of settings and one code.

    A fit may be several trainings in turn. Each has a name, and the file holds all that began.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._due = time.monotonic() + SECONDS_BETWEEN
        self._progress: dict[str, Progress] = {}
        self._tensors: dict[str, Tensor] = {}

    def follow(self, name: str, tensors: list[Tensor]) -> Progress:
        """Fill `tensors` from a valid checkpoint, and save them and the progress from now on."""
        named = {f"{name}.{i}": tensor for i, tensor in enumerate(tensors)}
        self._progress[name] = self._restore(name, named)
        self._tensors |= named
        return self._progress[name]

    def save_if_due(self) -> None:
        if time.monotonic() >= self._due:
            facts = {
                name: json.dumps(dataclasses.asdict(each)) for name, each in self._progress.items()
            }
            with atomic(self.path) as partial:
                partial.write_bytes(safetensors.torch.save(self._tensors, facts))
            self._due = time.monotonic() + SECONDS_BETWEEN

    def _restore(self, name: str, tensors: dict[str, Tensor]) -> Progress:
        try:
            with safetensors.safe_open(self.path, "pt") as stored:
                if name not in stored.metadata():
                    return Progress()
                for key, tensor in tensors.items():
                    tensor.copy_(stored.get_tensor(key))
                return Progress(**json.loads(stored.metadata()[name]))
        except (FileNotFoundError, safetensors.SafetensorError):
            return Progress()
