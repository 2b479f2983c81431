"""Not asking for a column cannot change how many patients are sick, so nor may it move the mean.

Masking teaches that, but a short training on few rows learns it only roughly. What is left is
measured on the training rows, and taken out.
"""

import numpy as np

from pipeline.model.network import NAIM
from pipeline.predictor.encoding import NOT_ASKED
from pipeline.task.base import Head

_MOST_ROWS, _MOST_FEATURES = 2000, 16  # each feature takes a pass over the rows
_ROUNDS = 30
_FLOOR = 1e-9


def balanced(network: NAIM, head: Head, values: np.ndarray, seed: int) -> NAIM:
    """The network with tilts for the features whose blanks go most with its answers."""
    sample = values[np.random.default_rng(seed).permutation(len(values))[:_MOST_ROWS]]
    whole = network.distribution(sample, head)
    wanted = whole.mean(0)
    telling = abs(np.isnan(sample).T @ (whole - wanted)).sum(1)
    tilts = {}
    for feature in np.sort(np.argsort(-telling, kind="stable")[:_MOST_FEATURES]).tolist():
        without = sample.copy()
        without[:, feature] = NOT_ASKED
        tilts[feature] = _tilt(network.distribution(without, head), wanted).tolist()
    return network.with_facts(tilts=tilts)


def _tilt(distribution: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The logs of the factors on the outputs that give this mean, by iterative scaling."""
    factors = np.ones(len(wanted))
    for _ in range(_ROUNDS):
        mean = factors * (1 / (distribution @ factors) @ distribution) / len(distribution)
        factors *= (wanted + _FLOOR) / (mean + _FLOOR)
    return np.log(factors)
