"""NAIM as a learner: from a lesson to a predictor."""

import dataclasses
from dataclasses import dataclass

import numpy as np
import torch

from pipeline.disk import digest
from pipeline.errors import InputError
from pipeline.model.checkpoints import Checkpoints
from pipeline.model.device import choose_device
from pipeline.model.kernels.runtime import cores
from pipeline.model.network import NAIM, Architecture
from pipeline.model.predictor import NAIMPredictor
from pipeline.model.sizing import held_out_share, sized
from pipeline.model.training import Examples, Training
from pipeline.predictor.encoding import Encoding
from pipeline.predictor.held_out import Choices, HeldOut
from pipeline.predictor.learner import Fitted, Lesson
from pipeline.predictor.population import Population
from pipeline.provenance import versions
from pipeline.settings.model import ModelSettings
from pipeline.task.dataset import Labelled

_FEWEST_HELD_OUT = 10  # stopping by fewer rows would be noise


@dataclass(frozen=True)
class NAIMLearner:
    settings: ModelSettings

    def fingerprint(self) -> str:
        settings = dataclasses.replace(self.settings, n_jobs=None)  # threads change no result
        return digest(repr(dataclasses.asdict(settings)), versions("torch", "numpy"))

    def fit(self, lesson: Lesson) -> Fitted:
        """Everything learned, scaling included, comes from the visible training cells."""
        settings, task = self.settings, lesson.task
        device = choose_device(settings.device)
        seed = int(np.random.default_rng(settings.random_state).integers(2**62))
        train, validation, held_rows = self._parts(lesson)
        encoding, head = Encoding.learn(train.features, settings.scaling), task.head(train.targets)
        seen = self._examples(lesson, train, encoding)
        judged = validation and self._examples(lesson, validation, encoding)

        chosen = sized(
            settings, len(seen.targets), len(encoding.features), task.evidence(train.targets)
        )
        if lesson.precedent:
            chosen = dataclasses.replace(chosen, max_epochs=lesson.precedent.epochs)
        sizes = {
            f.name: getattr(chosen, f.name)
            for f in dataclasses.fields(Architecture)
            if hasattr(chosen, f.name)
        }
        with cores(lesson.threads or settings.n_jobs), torch.enable_grad():
            network = NAIM(Architecture(encoding.categories, head.width, **sizes))
            first_logits = head.first_logits(seen.targets, seen.weights)
            generator = torch.Generator().manual_seed(seed)
            network.initialize(seen.values, first_logits, settings.init, generator)
            can_stop = lesson.validation or len(held_rows) >= _FEWEST_HELD_OUT
            training = Training(
                network.to(device), task, head, chosen, seen, judged if can_stop else None, seed
            )
            checkpoints = Checkpoints(lesson.checkpoint) if lesson.checkpoint else None
            network, history, epochs = training.run(checkpoints, lesson.verbose)

            def answer(values: np.ndarray) -> np.ndarray:
                return head.answers(network.distribution(values, head))

            held_out = lesson.precedent.held_out if lesson.precedent else None
            if judged:
                held_out = HeldOut.of(answer, judged.values, judged.targets, held_rows, seed)
        predictor = NAIMPredictor(
            schema=lesson.schema,
            task=task,
            encoding=encoding,
            choices=Choices.make(task, held_out, lesson.decision),
            population=Population.learn(task, encoding, seen.values, seen.targets),
            settings=settings,
            network=network,
            head=head,
            history=history,
        )
        return Fitted(predictor, held_out, epochs)

    def _parts(self, lesson: Lesson) -> tuple[Labelled, Labelled | None, np.ndarray]:
        """The rows to learn from, those to judge by, and the positions of the latter."""
        rows, share = lesson.rows, lesson.validation_share
        if lesson.validation:
            return rows, lesson.validation, np.arange(len(lesson.validation.targets))
        if share is None:
            share = held_out_share(self.settings, len(rows.targets))
            if lesson.decision.metric != "none":  # a threshold needs rows too
                share = share or float(ModelSettings.validation_fraction)
        kept, held = lesson.hold_out(0 if lesson.precedent else float(share))
        if lesson.validation_share is None and len(held) < _FEWEST_HELD_OUT:
            held = held[:0]
        return (rows.rows(kept), rows.rows(held), held) if len(held) else (rows, None, held)

    def _examples(self, lesson: Lesson, rows: Labelled, encoding: Encoding) -> Examples:
        weights = lesson.task.row_weights(rows.targets, self.settings.class_weight)
        weights = weights * (1 if rows.weights is None else rows.weights)
        if not weights.any():
            raise InputError("Every row's weight is zero.")
        scaled = (weights / weights.mean()).astype(np.float32)
        return Examples(encoding.encode(rows.features), rows.targets, scaled)
