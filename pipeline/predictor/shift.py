"""Whether new rows, or their predictions, are spread otherwise than the training rows were."""

import math
from statistics import NormalDist

import numpy as np
import pandas as pd

from pipeline.predictor.base import Predictor
from pipeline.predictor.reference import Reference, Spread, comparable
from pipeline.table.schema import Features

# A shift is named only if it is both large and beyond chance. Its size is Cohen's h of two shares,
# whose sampling error does not depend on the shares. 0.3 is as from 50% to 65%, or 10% to 21%.
_NOTABLE = 0.3
_FALSE_ALARMS = 0.001  # for a whole file, however many features it has
_FEWEST_CELLS = 10
_MOST_NAMED = 10


class Shift:
    """Counts chunk by chunk, in memory that does not grow with the rows."""

    def __init__(self, model: Predictor, reference: Reference | None) -> None:
        """Without a reference, as in a model of format 1, there is nothing to find."""
        reference = reference or Reference([None] * len(model.schema.features), {}, {}, None)
        self._model, self._reference = model, reference
        self._spreads = [*reference.features, *reference.predictions.values()]
        self._counts = [np.zeros(len(s.marks) + 1 if s else 1, int) for s in self._spreads]
        self._sums = dict.fromkeys(reference.predictions, 0.0)

    def count(self, features: Features, predictions: pd.DataFrame) -> None:
        predicted = {name: predictions[name].to_numpy(float) for name in self._sums}
        columns = [*comparable(self._model, features).T, *predicted.values()]
        for counts, spread, column in zip(self._counts, self._spreads, columns, strict=True):
            counts += spread.counts(column) if spread else 0
        for name, values in predicted.items():
            self._sums[name] += values.sum()

    def findings(self) -> list[str]:
        """The largest shift among the predictions, then the features', largest first."""
        tests = sum(len(spread.marks) for spread in self._spreads if spread)
        critical = NormalDist().inv_cdf(1 - _FALSE_ALARMS / (2 * max(1, tests)))
        shifts = {
            i: shift
            for i, spread in enumerate(self._spreads)
            if spread and (shift := _largest(spread, self._counts[i], critical))
        }
        order = sorted(shifts, key=lambda i: -shifts[i][0])
        features = [i for i in order if i < len(self._reference.features)]
        found = [self._about_prediction(i) for i in order if i not in features][:1]
        found += [self._about_feature(i, shifts[i][1]) for i in features[:_MOST_NAMED]]
        if others := features[_MOST_NAMED:]:
            found.append(f"{len(others):,} more feature(s) have shifted")
        return found

    def _about_prediction(self, i: int) -> str:
        name = list(self._sums)[i - len(self._reference.features)]
        now, before = self._sums[name] / self._counts[i][-1], self._reference.mean_predictions[name]
        return (
            f"the predictions have shifted: mean {name} {now:.3g}, against {before:.3g} in training"
        )

    def _about_feature(self, i: int, place: int) -> str:
        spread, known = self._spreads[i], self._model.encoding.features[i]
        assert spread is not None
        mark, now = spread.marks[place], self._counts[i][place] / self._counts[i][-1]
        which = repr(known[int(mark)]) if isinstance(known, list) else f"above {mark:g}"
        return (
            f"{self._model.schema.features[i]} has shifted: {now:.0%} of its values are {which}, "
            f"against {spread.shares[place]:.0%} in training"
        )


def _largest(spread: Spread, counts: np.ndarray, critical: float) -> tuple[float, int] | None:
    """The size of a notable shift, and the mark at which it shows best."""
    if (cells := counts[-1]) < _FEWEST_CELLS or not spread.marks:
        return None
    before = _angle(np.array(spread.shares) * spread.cells, spread.cells)
    sizes = np.abs(_angle(counts[:-1], cells) - before)
    by_chance = critical * math.sqrt(1 / cells + 1 / spread.cells)
    if sizes.max() <= max(_NOTABLE, by_chance):
        return None
    return float(sizes.max()), int(sizes.argmax())


def _angle(counts: np.ndarray, cells: int) -> np.ndarray:
    """Anscombe's 3/8 keeps a share of 0 or 1 among few cells from looking surer than it is."""
    return np.asarray(2 * np.arcsin(np.sqrt((counts + 3 / 8) / (cells + 3 / 4))))
