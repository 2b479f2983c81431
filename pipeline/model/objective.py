"""What training minimizes: cross-entropy, and optionally the error in guessing hidden values."""

import numpy as np
import torch
from torch import Generator, Tensor, nn

from pipeline.model.encoding import by_frequency
from pipeline.model.network import NAIM, Linear
from pipeline.model.operations import to_device

_CATEGORIES_TO_GUESS = 6
_SAMPLE = 20_000


class Objective(nn.Module):
    def __init__(self, network: NAIM, values: np.ndarray, reconstruction: float, seed: int) -> None:
        super().__init__()
        self.network = network
        self.reconstruction = None
        if reconstruction:
            generator = torch.Generator().manual_seed(seed)
            self.reconstruction = Reconstruction(network, values, reconstruction, generator)

    def forward(
        self, shown: np.ndarray, whole: np.ndarray, targets: np.ndarray, noise: Generator
    ) -> tuple[Tensor, Tensor]:
        """The loss and its cross-entropy part, summed over rows and members.

        `shown` is `whole` with values hidden; `targets` [rows, classes] carry the rows' weights.
        """
        summary = self.network.summarize(shown, noise)
        log_probabilities = self.network.head(summary).log_softmax(1)
        cross_entropy = (log_probabilities * to_device(-targets.T, summary.device)).sum()
        if self.reconstruction is None:
            return cross_entropy, cross_entropy.detach()
        return cross_entropy + self.reconstruction(summary, shown, whole), cross_entropy.detach()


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
        self.categories = np.array(categories, np.float32)[:, None]
        self.weight = weight / values.shape[1]

        sample = np.ma.masked_invalid(self._raw_targets(values[:: 1 + len(values) // _SAMPLE]))
        variance = np.bincount(self.features, sample.var(1).filled(0))[self.features]
        self.mean = sample.mean(1).filled(0).astype(np.float32)[:, None]
        self.scale = (1 / np.sqrt(variance).clip(0.3)).astype(np.float32)[:, None]
        self.decoder = Linear(network.size.members, network.head.weight.shape[2], len(features))
        self.decoder.weight.data.normal_(0, 0.05, generator=generator)

    def _raw_targets(self, values: np.ndarray) -> np.ndarray:
        """[targets, rows], NaN where the value is missing."""
        own = values.T[self.features]
        return np.where(np.isnan(self.categories) | np.isnan(own), own, own == self.categories)

    def forward(self, summary: Tensor, shown: np.ndarray, whole: np.ndarray) -> Tensor:
        targets = (
            self._raw_targets(np.where(np.isnan(shown), whole, np.nan)) - self.mean
        ) * self.scale
        hidden = ~np.isnan(targets)
        wanted = to_device(np.where(hidden, targets, 0).clip(-3, 3), summary.device)
        errors = (
            self.decoder(summary) * to_device(hidden.astype(np.float32), summary.device) - wanted
        ).flatten()
        return self.weight * torch.dot(errors, errors)
