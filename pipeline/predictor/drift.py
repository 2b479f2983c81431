"""How new rows differ from those that a model was trained on."""

from collections import Counter, defaultdict

import numpy as np

from pipeline.predictor.base import Predictor
from pipeline.predictor.encoding import Scale
from pipeline.table.schema import Features

_NOTABLE_SHIFT = 0.1
_MOST_NAMED = 3


class Drift:
    """Counts chunk by chunk, in memory that does not grow with the rows."""

    def __init__(self, model: Predictor) -> None:
        self._names, self._encoding = model.schema.features, model.encoding
        self._rows = 0
        self._missing, self._outside = np.zeros((2, len(self._names)), int)
        self._unseen: Counter[int] = Counter()
        self._examples: defaultdict[int, list[str]] = defaultdict(list)

    def count(self, features: Features) -> None:
        self._rows += len(features.values)
        self._missing += np.isnan(features.values).sum(0)
        for i, known in enumerate(self._encoding.features):
            column, bounds = features.values[:, i], self._encoding.ranges[i]
            if bounds:
                self._outside[i] += np.count_nonzero((column < bounds[0]) | (column > bounds[1]))
            elif not isinstance(known, Scale) and (new := set(features.categories[i]) - set(known)):
                codes = [code for code, key in enumerate(features.categories[i]) if key in new]
                self._unseen[i] += int(np.isin(column, codes).sum())
                self._examples[i] = sorted(new.union(self._examples[i]))[:_MOST_NAMED]

    def findings(self) -> list[str]:
        found = []
        for i, name in enumerate(self._names):
            if self._unseen[i]:
                examples = ", ".join(map(repr, self._examples[i]))
                found.append(
                    f"{name}: {self._unseen[i]:,} cell(s) with an unseen category, "
                    f"treated as missing, such as {examples}"
                )
            if self._outside[i]:
                found.append(f"{name}: {self._outside[i]:,} value(s) outside the training range")
            before, now = self._encoding.missing_rates[i], self._missing[i] / max(1, self._rows)
            chance = 3 * np.sqrt(max(before * (1 - before), 0.01) / max(1, self._rows))
            if self._rows and abs(now - before) > max(_NOTABLE_SHIFT, chance):
                found.append(f"{name}: {now:.0%} missing, against {before:.0%} in training")
        return found
