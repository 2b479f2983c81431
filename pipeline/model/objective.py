"""What training minimizes: cross-entropy, and optionally the error in guessing hidden values."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Generator, Tensor, nn

from pipeline.model.network import NAIM, Linear
from pipeline.model.operations import to_device
from pipeline.predictor.encoding import by_frequency
from pipeline.settings.model import ModelSettings
from pipeline.task.base import Head

_CATEGORIES_TO_GUESS = 6
_SAMPLE = 20_000


def sample_of(values: np.ndarray) -> np.ndarray:
    """Enough rows for a mean and a spread."""
    return values[:: 1 + len(values) // _SAMPLE]


class Batch(NamedTuple):
    shown: np.ndarray  # `whole`, with values hidden
    whole: np.ndarray
    wanted: np.ndarray  # [rows, outputs], from the head
    taught: Tensor | None  # [members, outputs, rows]: each member's own view of the whole rows
    weights: np.ndarray
    learners: np.ndarray  # [members, rows]: 1 where the member may learn from the row, or else 0


class Objective(nn.Module):
    def __init__(
        self, network: NAIM, head: Head, values: np.ndarray, settings: ModelSettings, seed: int
    ) -> None:
        super().__init__()
        self.network, self.head, self.distillation = network, head, float(settings.distillation)
        self.reconstruction = None
        if settings.reconstruction:
            generator = torch.Generator().manual_seed(seed)
            self.reconstruction = Reconstruction(
                network, values, settings.reconstruction, generator
            )

    def forward(self, batch: Batch, noise: Generator) -> tuple[Tensor, Tensor]:
        """The loss and its cross-entropy part, summed over rows and members."""
        summary = self.network.summarize(batch.shown, noise)
        device = summary.device
        log_distribution = self.head.log_distribution(self.network.head(summary).mT)
        wanted = self.head.completed(to_device(batch.wanted.T, device), log_distribution.detach())
        if batch.taught is not None:
            wanted = wanted + self.distillation * (batch.taught.to(device) - wanted)
        weights = to_device(-batch.weights * batch.learners[:, None], device)
        cross_entropy = (log_distribution * (wanted * weights)).sum()
        if self.reconstruction is None:
            return cross_entropy, cross_entropy.detach()
        return cross_entropy + self.reconstruction(summary, batch), cross_entropy.detach()


class Reconstruction(nn.Module):
    """A second output, used in training only, that guesses the values which masking hid.

    It teaches how features depend on each other, which one label a row does slowly. No guess is
    ever fed back in. Targets are standardized numbers, and indicators of the commonest categories.
    """

    def __init__(
        self, network: NAIM, values: np.ndarray, weight: float, generator: Generator
    ) -> None:
        super().__init__()
        features: list[int] = []
        categories: list[float] = []  # NaN stands for the number itself
        for feature, count in enumerate(network.size.categories):
            if np.isnan(values[:, feature]).all():
                continue
            common = [np.nan] if count is None else by_frequency(values[:, feature]).tolist()
            common = common[: min(max(1, len(common) - 1), _CATEGORIES_TO_GUESS)]
            features += [feature] * len(common)
            categories += common
        self.features = np.array(features, int)
        self.categories = np.array(categories, np.float32)
        self.weight = weight / values.shape[1]

        sample = np.ma.masked_invalid(self._raw_targets(sample_of(values)))
        variance = np.bincount(self.features, sample.var(0).filled(0))[self.features]
        self.mean = sample.mean(0).filled(0).astype(np.float32)
        self.scale = (1 / np.sqrt(variance).clip(0.3)).astype(np.float32)
        self.decoder = Linear(network.size.members, network.head.weight.shape[2], len(features))
        self.decoder.weight.data.normal_(0, 0.05, generator=generator)

    def _raw_targets(self, values: np.ndarray) -> np.ndarray:
        """[rows, targets], NaN where the value is missing."""
        own = values.take(self.features, axis=1)
        return np.where(np.isnan(self.categories) | np.isnan(own), own, own == self.categories)

    def forward(self, summary: Tensor, batch: Batch) -> Tensor:
        lost = np.where(np.isfinite(batch.shown), np.nan, batch.whole)
        targets = (self._raw_targets(lost) - self.mean) * self.scale
        hidden = ~np.isnan(targets)
        wanted = to_device(np.where(hidden, targets, 0).clip(-3, 3), summary.device)
        counted = to_device(hidden * batch.learners[..., None], summary.device)
        errors = ((self.decoder(summary) - wanted) * counted).flatten()
        return self.weight * torch.dot(errors, errors)
