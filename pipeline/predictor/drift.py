"""How new rows differ from those that a model was trained on."""

from collections import defaultdict

import numpy as np

from pipeline.predictor.base import Predictor
from pipeline.predictor.encoding import Scale
from pipeline.predictor.reference import Reference
from pipeline.table.cells import match_categories
from pipeline.table.schema import Features

_NOTABLE_SHIFT = 0.1
_FALSE_ALARMS = 0.02
_MOST_NAMED = 3
_FAR = 0.5  # beyond an end of the training range, as a share of its width


def unusual_cells(model: Predictor, features: Features) -> np.ndarray:
    """[rows, features]: the unseen categories, and the values far outside the training range."""
    unusual = _outside(model, features, _FAR)
    for i, keys in features.categories.items():
        known = model.encoding.features[i]
        if not isinstance(known, Scale) and -1 in (places := match_categories(keys, known)):
            unusual[:, i] = np.isin(features.values[:, i], np.flatnonzero(np.array(places) < 0))
    return unusual


def row_warnings(model: Predictor, features: Features) -> list[str]:
    """For each row, its unusual cells in words, or an empty text."""
    names, found = model.schema.features, defaultdict(list)
    for row, i in np.argwhere(unusual_cells(model, features)).tolist():
        if i in features.categories:
            key = features.categories[i][int(features.values[row, i])]
            found[row].append(f"{names[i]}: {key!r} is an unseen category, treated as missing")
        else:
            found[row].append(f"{names[i]}: far outside the training range")
    return ["; ".join(found.get(row, ())) for row in range(len(features.values))]


def _outside(model: Predictor, features: Features, margin: float) -> np.ndarray:
    low, high = np.array([ends or (np.nan, np.nan) for ends in model.encoding.ranges]).T
    reach = margin * (high - low)
    return np.asarray((features.values < low - reach) | (features.values > high + reach))


class Drift:
    """Counts chunk by chunk, in memory that does not grow with the rows."""

    def __init__(self, model: Predictor, reference: Reference | None = None) -> None:
        self._reference = reference
        self._model, self._names = model, model.schema.features
        self._rows = 0
        self._missing, self._outside, self._unusual = np.zeros((3, len(self._names)), int)
        self._unseen: defaultdict[int, list[str]] = defaultdict(list)

    def count(self, features: Features) -> None:
        unusual = unusual_cells(self._model, features)
        self._rows += len(features.values)
        self._missing += np.isnan(features.values).sum(0)
        self._outside += _outside(self._model, features, 0).sum(0)
        self._unusual += unusual.sum(0)
        for i, keys in features.categories.items():
            new = {keys[int(code)] for code in np.unique(features.values[unusual[:, i], i])}
            self._unseen[i] = sorted(new.union(self._unseen[i]))[:_MOST_NAMED]

    def warnings(self) -> list[str]:
        """About the features that have unusual cells."""
        return [self._about_values(i) for i in np.flatnonzero(self._unusual).tolist()]

    def findings(self) -> list[str]:
        """Those warnings, and milder shifts too."""
        found = []
        for i, name in enumerate(self._names):
            if self._unusual[i] or self._is_often_outside(i):
                found.append(self._about_values(i))
            before = self._model.encoding.missing_rates[i]
            now = self._missing[i] / max(1, self._rows)
            chance = 4 * np.sqrt(max(before * (1 - before), 0.01) / max(1, self._rows))
            if self._rows and abs(now - before) > max(_NOTABLE_SHIFT, chance):
                found.append(f"{name}: {now:.0%} missing, against {before:.0%} in training")
        return found

    def _is_often_outside(self, i: int) -> bool:
        """Ordinary new rows set a record now and then, the more so the fewer came before."""
        outside, known = int(self._outside[i]), self._reference and self._reference.features[i]
        if not outside or not known:
            return bool(outside)
        cells = self._rows - self._missing[i]
        by_chance = (outside + 1) * (cells / (cells + known.cells)) ** outside
        return bool(by_chance < _FALSE_ALARMS / len(self._names))

    def _about_values(self, i: int) -> str:
        name, unusual = self._names[i], self._unusual[i]
        if examples := ", ".join(map(repr, self._unseen[i])):
            return (
                f"{name}: {unusual:,} cell(s) with an unseen category (or one seen only once), "
                f"treated as missing, such as {examples}"
            )
        far = f", {unusual:,} of them far outside" if unusual else ""
        return f"{name}: {self._outside[i]:,} value(s) outside the training range{far}"
