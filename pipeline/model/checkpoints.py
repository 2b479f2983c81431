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


class Checkpoints:
    """Keeps one checkpoint. Its path must stand for one table, one set of settings and one code."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._due = time.monotonic() + SECONDS_BETWEEN

    def save_if_due(self, progress: Progress, tensors: dict[str, Tensor]) -> None:
        if time.monotonic() >= self._due:
            facts = {"progress": json.dumps(dataclasses.asdict(progress))}
            with atomic(self.path) as partial:
                partial.write_bytes(safetensors.torch.save(tensors, facts))
            self._due = time.monotonic() + SECONDS_BETWEEN

    def restore(self, tensors: dict[str, Tensor]) -> Progress:
        """Fill `tensors` from the checkpoint, if there is a valid one."""
        try:
            with safetensors.safe_open(self.path, "pt") as stored:
                for name, tensor in tensors.items():
                    tensor.copy_(stored.get_tensor(name))
                return Progress(**json.loads(stored.metadata()["progress"]))
        except (FileNotFoundError, safetensors.SafetensorError):
            return Progress()
