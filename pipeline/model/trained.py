"""A trained model: all that prediction needs. It loads without scikit-learn."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipeline.model.encoding import Encoding
from pipeline.model.kernels.runtime import cores
from pipeline.model.network import NAIM
from pipeline.model.scoring import decide
from pipeline.model.shapley import shapley_values
from pipeline.settings.model import ModelSettings
from pipeline.table.schema import Features, Schema


@dataclass
class TrainedModel:
    settings: ModelSettings
    schema: Schema
    encoding: Encoding
    network: NAIM
    classes: np.ndarray
    history: list[dict[str, float]]
    threshold: float | None = None  # on the second class's probability; None: the likeliest wins
    named_columns: bool = True  # False if it was fitted on an array

    def probabilities(self, features: Features) -> np.ndarray:
        """[rows, classes], float64."""
        return self.encoded_probabilities(self.encoding.encode(features))

    def encoded_probabilities(self, values: np.ndarray) -> np.ndarray:
        with cores(self.settings.n_jobs):
            return self.network.probabilities(values)

    def labels(self, probabilities: np.ndarray) -> np.ndarray:
        return np.asarray(self.classes[decide(probabilities, self.threshold)])

    def predictions(self, features: Features) -> pd.DataFrame:
        """The table that the command line and the server give back."""
        probabilities = self.probabilities(features)
        columns = {
            f"probability_{name}": p for name, p in zip(self.classes, probabilities.T, strict=True)
        }
        return pd.DataFrame({"prediction": self.labels(probabilities), **columns})

    def explain(
        self, features: Features, label: int | None, orders: int = 32
    ) -> tuple[np.ndarray, np.ndarray]:
        """For the class at `label`, or else each row's predicted one: an empty row's probability,
        [rows], and the Shapley values that lead from it to the row's, [rows, features]."""
        values = self.encoding.encode(features)
        chosen = (
            decide(self.encoded_probabilities(values), self.threshold)
            if label is None
            else np.full(len(values), label)
        )
        empty, contributions = shapley_values(self.encoded_probabilities, values, orders)
        return empty[chosen], contributions[np.arange(len(values)), :, chosen]
