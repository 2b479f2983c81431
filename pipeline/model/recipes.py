"""Ways to train one network, from calm to fine. No one of them suits every table."""

import dataclasses
import math
from dataclasses import dataclass

from pipeline.settings.model import ModelSettings, RecipeName


@dataclass(frozen=True)
class Recipe:
    """Factors on the settings, so that a change of a setting reaches every recipe."""

    epochs: float = 1
    batch_size: float = 1
    learning_rate: float = 1
    masking: float = 1
    reconstruction: float = 1
    distillation: float = 1
    restraint: float = 1  # on noise, dropout in the head and weight decay
    after: RecipeName | None = None  # it is tried only if this one is the best so far

    def applied(self, settings: ModelSettings) -> ModelSettings:
        """`settings` has no `auto` left."""
        return dataclasses.replace(
            settings,
            max_epochs=max(1, round(int(settings.max_epochs) * self.epochs)),
            batch_size=math.ceil(int(settings.batch_size) * self.batch_size),
            learning_rate=settings.learning_rate * self.learning_rate,
            mask_probability=settings.mask_probability * self.masking,
            reconstruction=settings.reconstruction * self.reconstruction,
            distillation=float(settings.distillation) * self.distillation,
            noise=float(settings.noise) * self.restraint,
            head_dropout=1 - (1 - float(settings.head_dropout)) ** self.restraint,
            weight_decay=settings.weight_decay * self.restraint,
        )


RECIPES: dict[RecipeName, Recipe] = {
    # For few or noisy rows. A short, restrained run learns the strongest trends and little else.
    "calm": Recipe(
        epochs=0.28,
        batch_size=0.5,
        learning_rate=0.7,
        masking=0.8,
        reconstruction=1.3,
        distillation=0,
        restraint=3.5,
    ),
    # For rows with many gaps.
    "steady": Recipe(batch_size=1.5),
    # For whole rows of a table with fine structure.
    "sharp": Recipe(epochs=0.65, masking=0.28, reconstruction=0.7, distillation=0.2),
    # For targets with little noise, where the sharp recipe stops short.
    "fine": Recipe(
        epochs=1.6,
        learning_rate=2,
        masking=0.22,
        reconstruction=0.3,
        distillation=0,
        restraint=0.6,
        after="sharp",
    ),
}
