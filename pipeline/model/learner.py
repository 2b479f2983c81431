"""NAIM as a learner: from a lesson to a predictor."""

import dataclasses
from dataclasses import dataclass

import numpy as np
import torch

from pipeline.disk import digest
from pipeline.errors import InputError
from pipeline.model.balancing import balanced
from pipeline.model.checkpoints import Checkpoints
from pipeline.model.device import choose_device
from pipeline.model.ensemble import thinned, train_ensemble
from pipeline.model.folds import NO_FOLD, Examples, Folds
from pipeline.model.gaps import Gaps
from pipeline.model.kernels.runtime import cores
from pipeline.model.network import NAIM, Architecture
from pipeline.model.predictor import NAIMPredictor
from pipeline.model.recipes import RECIPES
from pipeline.model.sizing import fold_count, held_out_share, sized
from pipeline.model.training import Trained, Training
from pipeline.model.validation import Validation
from pipeline.predictor.encoding import Encoding
from pipeline.predictor.held_out import Choices, HeldOut
from pipeline.predictor.learner import Fitted, Lesson
from pipeline.predictor.population import Population
from pipeline.predictor.reference import Reference
from pipeline.provenance import versions
from pipeline.settings.model import ModelSettings, RecipeName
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
        settings = self.settings
        with cores(lesson.threads or settings.n_jobs), torch.enable_grad():
            if settings.recipes:
                fit = _Fit(settings, lesson, lesson.rows)
                trained, held_out = fit.ensemble()
            else:
                train, validation, held_rows = self._parts(lesson)
                fit = _Fit(settings, lesson, train)
                trained, held_out = fit.single(validation, held_rows)
            network = trained.network
            if settings.read_blanks:
                network = balanced(network, fit.head, fit.train.values, fit.seed)
        predictor = NAIMPredictor(
            schema=lesson.schema,
            task=lesson.task,
            encoding=fit.encoding,
            choices=Choices.make(lesson.task, held_out, lesson.decision),
            population=Population.learn(
                lesson.task, fit.encoding, fit.train.values, fit.train.targets
            ),
            settings=settings,
            network=network,
            head=fit.head,
            history=trained.history,
            chosen={
                name: value
                for name, value in dataclasses.asdict(fit.settings).items()
                if getattr(settings, name) == "auto" != value
            },
        )
        reference = Reference.learn(predictor, lesson.rows.features, held_out)
        return Fitted(dataclasses.replace(predictor, reference=reference), held_out, trained.epoch)

    def _parts(self, lesson: Lesson) -> tuple[Labelled, Labelled | None, np.ndarray]:
        """The rows to learn from, those to judge by, and the positions of the latter."""
        rows, share = lesson.rows, lesson.validation_share
        if lesson.validation:
            return rows, lesson.validation, np.arange(len(lesson.validation.targets))
        if share is None:
            share = held_out_share(self.settings, len(rows.targets))
            if lesson.decision.needs_rows:
                share = share or float(ModelSettings.validation_fraction)
        kept, held = lesson.hold_out(0 if lesson.precedent else float(share))
        if lesson.validation_share is None and len(held) < _FEWEST_HELD_OUT:
            held = held[:0]
        return (rows.rows(kept), rows.rows(held), held) if len(held) else (rows, None, held)


class _Fit:
    """What all the trainings of one fit share."""

    def __init__(self, settings: ModelSettings, lesson: Lesson, train: Labelled) -> None:
        self.lesson, self.device = lesson, choose_device(settings.device)
        self.seed = int(np.random.default_rng(settings.random_state).integers(2**62))
        self.encoding = Encoding.learn(train.features, settings.scaling)
        self.head = lesson.task.head(train.targets)
        evidence = lesson.task.evidence(train.targets)
        self.settings = sized(
            settings,
            len(train.targets),
            len(self.encoding.features),
            evidence,
            bool(lesson.validation),
        )
        count = fold_count(self.settings) if settings.recipes else 0
        self.folds = Folds(count, int(self.settings.members))
        self.train = self._examples(train)
        self.checkpoints = Checkpoints(lesson.checkpoint) if lesson.checkpoint else None

    def single(
        self, validation: Labelled | None, held_rows: np.ndarray
    ) -> tuple[Trained, HeldOut | None]:
        settings, precedent = self.settings, self.lesson.precedent
        if precedent:
            settings = dataclasses.replace(settings, max_epochs=precedent.epochs)
        judged = validation and self._examples(validation)
        can_stop = self.lesson.validation or len(held_rows) >= _FEWEST_HELD_OUT
        stop_by = self._validation(judged) if can_stop else None
        trained = self._train("training", settings, stop_by, self.seed)
        if judged:
            return trained, self._held_out(trained.network, judged, held_rows)
        return trained, precedent and precedent.held_out

    def ensemble(self) -> tuple[Trained, HeldOut | None]:
        """Rows that were given for validation decide when to stop, and nothing else."""
        given = self.lesson.validation
        left_out = np.flatnonzero(self.train.folds != NO_FOLD)
        out_of_fold = self._validation(self.train.rows(left_out))
        stop_by = self._validation(self._examples(given)) if given else out_of_fold

        def train(name: RecipeName) -> Trained:
            settings, seed = (
                RECIPES[name].applied(self.settings),
                self.seed + 2 * [*RECIPES].index(name),
            )
            return self._train(f"training {name}", settings, stop_by, seed)

        recipes = [name for name in RECIPES if name in (self.settings.recipes or ())]
        trained = train_ensemble(recipes, train, out_of_fold)
        if out_of_fold is None:
            return trained, None
        network = thinned(trained.network, self.folds.members)
        return trained._replace(network=network), self._out_of_fold(trained.network)

    def _out_of_fold(self, ensemble: NAIM) -> HeldOut:
        """Each row's answers from the members of all recipes that left it out."""
        by_recipe = np.arange(ensemble.size.members).reshape(-1, self.folds.members)
        parts = []
        for fold in np.setdiff1d(self.train.folds, NO_FOLD).tolist():
            rows = np.flatnonzero(self.train.folds == fold)
            judges = ensemble.part(by_recipe[:, self.folds.judges(fold)].ravel().tolist())
            parts.append(self._held_out(judges, self.train.rows(rows), rows))
        return HeldOut.joined(parts)

    def _train(
        self, name: str, settings: ModelSettings, validation: Validation | None, seed: int
    ) -> Trained:
        values, targets, weights, folds = self.train
        sizes = {
            each.name: getattr(settings, each.name)
            for each in dataclasses.fields(Architecture)
            if hasattr(settings, each.name)
        }
        size = Architecture(
            self.encoding.categories,
            self.head.width,
            gaps=Gaps.learn(values) if settings.read_blanks else None,
            usual_gaps=float(np.mean(self.encoding.missing_rates)),
            **sizes,
        )
        network = NAIM(size)
        first_logits = np.array(
            [self.head.first_logits(targets, weights * own) for own in self.folds.learners(folds)]
        )
        network.initialize(values, first_logits, settings.init, torch.Generator().manual_seed(seed))
        training = Training(
            network.to(self.device), self.head, settings, self.train, self.folds, validation, seed
        )
        return training.run(name, self.checkpoints, self.lesson.verbose)

    def _validation(self, rows: Examples | None) -> Validation | None:
        if rows is None or len(rows.targets) == 0:
            return None
        masked = bool(self.settings.mask_probability)
        return Validation(self.lesson.task, self.head, rows, self.folds, masked, self.seed)

    def _held_out(self, network: NAIM, rows: Examples, positions: np.ndarray) -> HeldOut:
        def answer(values: np.ndarray) -> np.ndarray:
            return self.head.answers(network.distribution(values, self.head))

        return HeldOut.of(answer, rows.values, rows.targets, positions, self.seed)

    def _examples(self, rows: Labelled) -> Examples:
        weights = self.lesson.task.row_weights(rows.targets, self.settings.class_weight)
        weights = weights * (1 if rows.weights is None else rows.weights)
        if not weights.any():
            raise InputError("Every row's weight is zero.")
        scaled = (weights / weights.mean()).astype(np.float32)
        folds = (
            np.full(len(scaled), NO_FOLD) if rows.lots is None else self.folds.of_rows(rows.lots)
        )
        return Examples(self.encoding.encode(rows.features), rows.targets, scaled, folds)
