"""The training loop."""

import copy
import math
from typing import NamedTuple

import numpy as np
import torch

from pipeline.errors import InputError
from pipeline.model.checkpoints import Checkpoints, Progress
from pipeline.model.network import NAIM
from pipeline.model.objective import Batch, Objective
from pipeline.model.optimizer import Optimizer
from pipeline.predictor.hiding import hide_at_random
from pipeline.progress import ProgressBar
from pipeline.settings.model import ModelSettings
from pipeline.task.base import Head, Task

_MOST_VALIDATION_ROWS = 5000
_STANDARD_ERRORS = 3
_PHASES = 6


class Examples(NamedTuple):
    values: np.ndarray  # encoded, [rows, features]
    targets: np.ndarray
    weights: np.ndarray  # with a mean of 1


class Training:
    """Each epoch's randomness comes from the seed and its number, so a resumed run repeats it."""

    def __init__(
        self,
        network: NAIM,
        task: Task,
        head: Head,
        settings: ModelSettings,
        train: Examples,
        validation: Examples | None,
        seed: int,
    ) -> None:
        self.settings, self.train, self.seed = settings, train, seed
        self.task, self.head = task, head
        self.epochs = int(settings.max_epochs)
        self.batches = math.ceil(len(train.targets) / int(settings.batch_size))
        self.validation = validation and self._whole_and_masked(validation)
        self.whole_rows = min(len(validation.targets), _MOST_VALIDATION_ROWS) if validation else 0
        self.device = network.head.weight.device
        self.objective = Objective(network, head, train.values, settings, seed + 1)
        self.objective.to(self.device)
        self.optimizer = Optimizer(self.objective, settings, self.epochs * self.batches)
        self.best_weights = self.optimizer.average.clone()
        # What the model says about each whole training row, which masked views learn from.
        taught_rows = len(train.targets) if settings.distillation else 0
        self.teacher = torch.zeros(taught_rows, head.width)

    def run(
        self, checkpoints: Checkpoints | None, verbose: bool
    ) -> tuple[NAIM, list[dict[str, float]], int]:
        """The network at its best epoch (or its last), the history, and that epoch's number."""
        state = {
            "optimizer": self.optimizer.state,
            "best": self.best_weights,
            "teacher": self.teacher,
        }
        progress = checkpoints.restore(state) if checkpoints else Progress()
        done = len(progress.history)
        if done and verbose:
            print(f"Resuming after epoch {done}.", flush=True)
        bar = ProgressBar("training", self.epochs, "epoch", done) if verbose else None
        for epoch in range(done + 1, self.epochs + 1):
            scores = {"train_loss": self._train_epoch(epoch, progress.slowdown)} | self._validate()
            progress.history.append(record := {"epoch": epoch, **scores})
            if bar:
                bar.advance(", ".join(f"{key} {value:.4f}" for key, value in scores.items()))
            if self._should_stop(progress, record):
                break
            if checkpoints:
                checkpoints.save_if_due(progress, state)
        if bar:
            bar.close()
        kept = len(progress.history)
        may_return = progress.best_epoch and self.settings.patience is not None
        if self.validation and may_return and self._return_to_best(self.validation, kept):
            kept = progress.best_epoch
        return copy.deepcopy(self.optimizer.averaged.network), progress.history, kept

    def _train_epoch(self, epoch: int, slowdown: float) -> float:
        settings = self.settings
        network = self.objective.network
        values, targets, weights = self.train
        rng = np.random.default_rng([self.seed, epoch])
        noise = torch.Generator(self.device).manual_seed(int(rng.integers(2**62)))
        teacher = self._teacher_for(epoch)
        total = torch.zeros((), device=self.device)
        batches = np.array_split(rng.permutation(len(targets)), self.batches)
        for number, rows in enumerate(batches, 1):
            whole, taught = values[rows], None if teacher is None else teacher[rows]
            shown = hide_at_random(whole, settings.mask_probability, rng)
            batch = Batch(shown, whole, self.head.wanted(targets[rows]), taught, weights[rows])
            loss, cross_entropy = self.objective(batch, noise)
            (loss / len(rows)).backward()
            self.optimizer.step((epoch - 1) * self.batches + number, slowdown)
            if settings.max_embedding_norm:
                for each in network, self.optimizer.averaged.network:
                    each.embedding.cap_norms(settings.max_embedding_norm)
            total += cross_entropy  # stays on the device until the epoch ends

        if not (total.isfinite() and self.optimizer.average.isfinite().all()):
            raise InputError(
                f"The loss stopped being finite in epoch {epoch}, so no model was made. "
                f"Lower learning_rate (now {settings.learning_rate:g}), l1, l2 or extreme weights."
            )
        return total.item() / len(targets) / network.size.members

    def _teacher_for(self, epoch: int) -> np.ndarray | None:
        """Training has phases. The first has no teacher; each later one starts by renewing it."""
        phase, before = (_PHASES * max(0, e - 1) // self.epochs for e in (epoch, epoch - 1))
        if not self.settings.distillation or phase == 0:
            return None
        if phase > before:
            self.teacher.numpy()[:] = self._distribution(self.train.values)
        return self.teacher.numpy()

    def _whole_and_masked(self, validation: Examples) -> Examples:
        """The rows as they are and as training masks them. Few rows are masked several ways."""
        rng = np.random.default_rng([self.seed, 0])
        rows = rng.permutation(len(validation.targets))[:_MOST_VALIDATION_ROWS]
        values, targets, weights = (part[rows] for part in validation)
        copies = min(4, math.ceil(1000 / len(rows))) if self.settings.mask_probability else 0
        views = [values, *(hide_at_random(values, 1, rng) for _ in range(copies))]
        shares = np.concatenate([weights, *(weights / copies for _ in range(copies))])
        return Examples(np.concatenate(views), np.concatenate([targets] * (copies + 1)), shares)

    def _distribution(self, values: np.ndarray) -> np.ndarray:
        return self.optimizer.averaged.network.distribution(values, self.head)

    def _validate(self) -> dict[str, float]:
        if self.validation is None:
            return {}
        values, targets, weights = self.validation
        probabilities = self._distribution(values)
        whole = slice(self.whole_rows)
        merit = self.task.merit(targets[whole], self.head.answers(probabilities[whole]))
        scores = {
            "validation_loss": float(
                np.average(self.head.losses(targets, probabilities), weights=weights)
            ),
            f"validation_{self.task.headline}": merit,
        }
        return {name: score for name, score in scores.items() if math.isfinite(score)}

    def _return_to_best(self, validation: Examples, last_epoch: int) -> bool:
        """Go back to the best epoch, unless a whole cycle ended within noise of it.

        On few rows the best score is mostly luck, and the annealed end does better on new rows.
        """

        def losses() -> np.ndarray:
            probabilities = self._distribution(validation.values)
            weighted = self.head.losses(validation.targets, probabilities) * validation.weights
            return weighted.reshape(-1, self.whole_rows).sum(0)  # each row's views together

        last_weights, last_losses = self.optimizer.average.clone(), losses()
        self.optimizer.average.copy_(self.best_weights)
        excess = last_losses - losses()
        is_noise = excess.mean() <= _STANDARD_ERRORS * excess.std() / math.sqrt(len(excess))
        if (
            last_epoch == self.epochs
            and is_noise
            and (self.settings.schedule, self.settings.monitor) == ("one_cycle", "log_loss")
        ):
            self.optimizer.average.copy_(last_weights)
            return False
        return True

    def _should_stop(self, progress: Progress, record: dict[str, float]) -> bool:
        """Note a new best epoch, and slow down on a plateau."""
        settings, epoch = self.settings, int(record["epoch"])
        if "validation_loss" not in record or epoch < settings.min_epochs:
            return False
        score, headline = -record["validation_loss"], self.task.headline
        if settings.monitor != "log_loss" and f"validation_{headline}" in record:
            score = record[f"validation_{headline}"] * self.task.metrics[headline].direction
        if progress.best_score is None or score > progress.best_score:
            progress.best_score, progress.best_epoch = score, epoch
            self.best_weights.copy_(self.optimizer.average)
        waited = epoch - max(progress.best_epoch, progress.slowed_at)
        if settings.schedule == "plateau" and waited >= settings.plateau_epochs:
            progress.slowdown, progress.slowed_at = progress.slowdown / 10, epoch
        return settings.patience is not None and epoch - progress.best_epoch >= settings.patience
