"""The training loop."""

import copy
import math
from typing import NamedTuple

import numpy as np
import torch

from pipeline.errors import InputError
from pipeline.model.checkpoints import Checkpoints, Progress
from pipeline.model.folds import Examples, Folds
from pipeline.model.gaps import leave_unasked
from pipeline.model.network import NAIM
from pipeline.model.objective import Batch, Objective, sample_of
from pipeline.model.optimizer import Optimizer
from pipeline.model.validation import Validation
from pipeline.predictor.hiding import hide_at_random
from pipeline.progress import ProgressBar
from pipeline.settings.model import ModelSettings
from pipeline.task.base import Head

_STANDARD_ERRORS = 3
_PHASES = 6
_CHECKS = 8  # in a cross-fitted cycle, where each takes as long as half an epoch


class Trained(NamedTuple):
    network: NAIM  # at its best epoch, or its last
    history: list[dict[str, float]]
    epoch: int


class Training:
    """Each epoch's randomness comes from the seed and its number, so a resumed run repeats it."""

    def __init__(
        self,
        network: NAIM,
        head: Head,
        settings: ModelSettings,
        train: Examples,
        folds: Folds,
        validation: Validation | None,
        seed: int,
    ) -> None:
        self.head, self.settings, self.seed = head, settings, seed
        self.train, self.folds, self.validation = train, folds, validation
        self.epochs, self.patience = int(settings.max_epochs), int(settings.patience or 0)
        self.batches = math.ceil(len(train.targets) / int(settings.batch_size))
        self.device = network.head.weight.device
        self.objective = Objective(network, head, train.values, settings, seed + 1)
        self.objective.to(self.device)
        self.optimizer = Optimizer(self.objective, settings, self.epochs * self.batches)
        self.averaged = self.optimizer.averaged.network
        self.best_weights = [average.clone() for average in self.optimizer.averages]
        self.judged = validation and validation.watching(self.averaged)
        # What each member says about each whole training row, which its masked views learn from.
        # A teacher that they shared would pass on the labels of a member's own fold.
        taught_rows = len(train.targets) if settings.distillation else 0
        self.teacher = torch.zeros(taught_rows, folds.members, head.width)
        self.noise_sizes = _noise_sizes(network, train.values, float(settings.noise))

    def run(self, name: str, checkpoints: Checkpoints | None, verbose: bool) -> Trained:
        state = [*self.optimizer.states, *self.best_weights, self.teacher]
        progress = checkpoints.follow(name, state) if checkpoints else Progress()
        if not progress.kept_epoch:
            self._train(name, progress, checkpoints, verbose)
            went_back = self._return_to_best(progress)
            progress.kept_epoch = progress.best_epoch if went_back else len(progress.history)
        return Trained(copy.deepcopy(self.averaged), progress.history, progress.kept_epoch)

    def _train(
        self, name: str, progress: Progress, checkpoints: Checkpoints | None, verbose: bool
    ) -> None:
        done = len(progress.history)
        if done and verbose:
            print(f"Resuming after epoch {done}.", flush=True)
        bar = ProgressBar(name, self.epochs, "epoch", done) if verbose else None
        for epoch in range(done + 1, self.epochs + 1):
            scores = {"train_loss": self._train_epoch(epoch, progress.slowdown)}
            if self.validation and self.judged and self._is_checked(epoch):
                scores |= self.validation.scores(self.judged())
            progress.history.append(record := {"epoch": epoch, **scores})
            if bar:
                bar.advance(", ".join(f"{key} {value:.4f}" for key, value in scores.items()))
            if self._should_stop(progress, record):
                break
            if checkpoints:
                checkpoints.save_if_due()
        if bar:
            bar.close()

    def _is_checked(self, epoch: int) -> bool:
        if not self.settings.recipes or self.settings.schedule != "one_cycle":
            return True
        longest_wait = min(self.epochs // _CHECKS, (self.patience or self.epochs) // 3)
        return (self.epochs - epoch) % max(1, longest_wait) == 0

    def _train_epoch(self, epoch: int, slowdown: float) -> float:
        settings, network = self.settings, self.objective.network
        rng = np.random.default_rng([self.seed, epoch])
        noise = torch.Generator(self.device).manual_seed(int(rng.integers(2**62)))
        is_taught = self._renew_teacher(epoch)
        total, learned = torch.zeros((), device=self.device), 0.0
        batches = np.array_split(rng.permutation(len(self.train.targets)), self.batches)
        for number, rows in enumerate(batches, 1):
            batch = self._batch(rows, is_taught, rng)
            loss, cross_entropy = self.objective(batch, noise)
            (loss / len(rows)).backward()
            self.optimizer.step((epoch - 1) * self.batches + number, slowdown)
            if settings.max_embedding_norm:
                for each in network, self.averaged:
                    each.embedding.cap_norms(settings.max_embedding_norm)
            total += cross_entropy  # stays on the device until the epoch ends
            learned += float(batch.learners.sum())

        if not all(each.sum().isfinite() for each in (total, *self.optimizer.averages)):
            raise InputError(
                f"The loss stopped being finite in epoch {epoch}, so no model was made. "
                f"Lower learning_rate (now {settings.learning_rate:g}), l1, l2 or extreme weights."
            )
        return total.item() / max(1, learned)

    def _batch(self, rows: np.ndarray, is_taught: bool, rng: np.random.Generator) -> Batch:
        whole, targets, weights, folds = self.train.rows(rows)
        hide = leave_unasked if self.settings.read_blanks else hide_at_random
        shown = hide(whole, self.settings.mask_probability, rng)
        if self.settings.noise:
            shown += self.noise_sizes * (rng.random(shown.shape, np.float32) - 0.5)
        taught = (
            torch.from_numpy(self.teacher.numpy()[rows]).permute(1, 2, 0) if is_taught else None
        )
        learners = self.folds.learners(folds).astype(np.float32)
        return Batch(shown, whole, self.head.wanted(targets), taught, weights, learners)

    @torch.inference_mode()
    def _renew_teacher(self, epoch: int) -> bool:
        """Training has phases. The first has no teacher; each later one starts by renewing it."""
        phase, before = (_PHASES * max(0, e - 1) // self.epochs for e in (epoch, epoch - 1))
        if self.settings.distillation and phase > before:
            for rows in self.averaged.batches(len(self.teacher)):
                logits = self.averaged(self.train.values[rows])
                self.teacher[rows] = self.head.log_distribution(logits).exp().permute(2, 0, 1)
        return bool(self.settings.distillation) and phase > 0

    def _return_to_best(self, progress: Progress) -> bool:
        """Go back to the best epoch, unless a whole cycle ended within noise of it.

        On few rows the best score is mostly luck, and the annealed end does better on new rows.
        """
        if not (self.validation and self.judged and progress.best_epoch and self.patience):
            return False
        averages = self.optimizer.averages
        last_weights = [average.clone() for average in averages]
        last_losses = self.validation.losses(self.judged())
        _copy(self.best_weights, into=averages)
        excess = (last_losses - self.validation.losses(self.judged())).sum(0)  # by row
        is_noise = excess.mean() <= _STANDARD_ERRORS * excess.std() / math.sqrt(len(excess))
        if (
            len(progress.history) == self.epochs
            and is_noise
            and (self.settings.schedule, self.settings.monitor) == ("one_cycle", "log_loss")
        ):
            _copy(last_weights, into=averages)
            return False
        return True

    def _should_stop(self, progress: Progress, record: dict[str, float]) -> bool:
        """Note a new best epoch, and slow down on a plateau."""
        settings, epoch = self.settings, int(record["epoch"])
        if not self.validation or "validation_loss" not in record or epoch < settings.min_epochs:
            return False
        score, task = -record["validation_loss"], self.validation.task
        if settings.monitor != "log_loss" and f"validation_{task.headline}" in record:
            score = record[f"validation_{task.headline}"] * task.metrics[task.headline].direction
        if progress.best_score is None or score > progress.best_score:
            progress.best_score, progress.best_epoch = score, epoch
            _copy(self.optimizer.averages, into=self.best_weights)
        waited = epoch - max(progress.best_epoch, progress.slowed_at)
        if settings.schedule == "plateau" and waited >= settings.plateau_epochs:
            progress.slowdown, progress.slowed_at = progress.slowdown / 10, epoch
        return 0 < self.patience <= epoch - progress.best_epoch


def _noise_sizes(network: NAIM, values: np.ndarray, noise: float) -> np.ndarray:
    """For each feature, the width of uniform noise that has so many of its standard deviations."""
    spreads = np.ma.masked_invalid(sample_of(values)).std(0).filled(0)
    return np.asarray(noise * math.sqrt(12) * spreads * network.embedding.numeric, np.float32)


def _copy(tensors: list[torch.Tensor], into: list[torch.Tensor]) -> None:
    for source, target in zip(tensors, into, strict=True):
        target.copy_(source)
