"""A trained network as a predictor. It loads without scikit-learn."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pipeline.model.kernels.runtime import cores
from pipeline.model.network import NAIM
from pipeline.predictor.base import Predictor
from pipeline.predictor.reference import Reference
from pipeline.settings.model import ModelSettings
from pipeline.task.base import Head


@dataclass(frozen=True, kw_only=True, eq=False)
class NAIMPredictor(Predictor):
    settings: ModelSettings
    network: NAIM
    head: Head
    history: list[dict[str, float]]
    named_columns: bool = True  # False if it was fitted on an array
    # Format 1 has neither of these.
    chosen: dict[str, Any] = field(default_factory=dict)  # for the settings left at auto
    reference: Reference | None = None

    def answer(self, values: np.ndarray) -> np.ndarray:
        with cores(self.settings.n_jobs):
            return self.head.answers(self.network.distribution(values, self.head))

    def informative(self, values: np.ndarray) -> np.ndarray:
        return self.network.informative(values)
