"""What a reader should know about a table: its gaps, their patterns and likely leaks."""

from typing import Any

import numpy as np

from pipeline.task.dataset import Dataset

_SAMPLE = 20_000
_LEAK_ACCURACY = 0.95


def profile(dataset: Dataset) -> dict[str, Any]:
    """Counts and names only; no cell of any row."""
    schema, missing = dataset.schema, np.isnan(dataset.features.values)
    packed = np.ascontiguousarray(np.packbits(missing, axis=1))
    _, first, counts = np.unique(
        packed.view(f"V{packed.shape[1]}"), return_index=True, return_counts=True
    )
    names = np.array(schema.features)
    return {
        "rows": len(missing),
        "md5": dataset.md5,
        "target": schema.target,
        "targets": dataset.task.describe(dataset.targets),
        "missing": float(missing.mean()),
        "features": [
            {"name": name, "type": schema.columns[name].type, "missing": share}
            for name, share in zip(schema.features, missing.mean(0).tolist(), strict=True)
        ],
        "patterns": [
            {"columns": names[missing[first[i]]].tolist(), "rows": int(counts[i])}
            for i in np.argsort(-counts, kind="stable")[:8]
        ],
        "left_out": schema.left_out,
        "leaks": likely_leaks(dataset),
        "notes": dataset.notes,
    }


def remarks(facts: dict[str, Any]) -> list[str]:
    """The parts of a profile that a user should hear about."""
    left_out = [f"Left out {name!r}: {why}." for name, why in facts["left_out"].items()]
    leaks = [
        f"Likely leak: {name!r} alone gives the label with {accuracy:.0%} balanced accuracy. "
        "If it is not known at prediction time, set its type to ignore in data.columns."
        for name, accuracy in facts["leaks"].items()
    ]
    return [*facts["notes"], *left_out, *leaks]


def likely_leaks(dataset: Dataset) -> dict[str, float]:
    """Features whose bins, gap included, learned on half the rows, name the other half's class."""
    strata = dataset.task.coarse(dataset.targets)
    rows = np.random.default_rng(0).permutation(len(strata))[:_SAMPLE]
    rows = rows[np.argsort(strata[rows], kind="stable")]  # so that halves are stratified
    labels, classes = strata[rows], strata.max() + 1
    weights = 1 / np.bincount(labels)[labels]
    half = np.arange(len(rows)) % 2
    leaks = {}
    for i, name in enumerate(dataset.schema.features):
        values = dataset.features.values[rows, i]
        distinct, bins = np.unique(values, return_inverse=True)
        most_bins = min(128, max(classes + 1, len(rows) // 10))
        if i not in dataset.features.categories and len(distinct) > most_bins:
            ranks = np.searchsorted(np.sort(values), values)
            bins = np.where(np.isnan(values), most_bins, ranks * most_bins // len(rows))
        votes = np.zeros((2, bins.max() + 1, classes))
        np.add.at(votes, (half, bins, labels), weights)
        accuracy = np.average(votes.argmax(2)[1 - half, bins] == labels, weights=weights)
        if accuracy >= _LEAK_ACCURACY:
            leaks[name] = round(float(accuracy), 4)
    return leaks
