"""What a reader should know about a table: its gaps, their patterns and likely leaks."""

from typing import Any

import numpy as np
import pandas as pd

from pipeline.table.anonymity import FEWEST_ROWS
from pipeline.task.dataset import Dataset
from pipeline.task.leaks import joint_leak, likely_leaks


def profile(dataset: Dataset) -> dict[str, Any]:
    """Counts and names only; no cell of any row."""
    schema, missing = dataset.schema, np.isnan(dataset.features.values)
    packed = np.ascontiguousarray(np.packbits(missing, axis=1))
    _, first, counts = np.unique(
        packed.view(f"V{packed.shape[1]}"), return_index=True, return_counts=True
    )
    names, leaks = np.array(schema.features), likely_leaks(dataset)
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
            if counts[i] >= FEWEST_ROWS
        ],
        "left_out": schema.left_out,
        "identical_rows": _identical_rows(dataset),
        "leaks": leaks,
        "joint_leak": joint_leak(dataset, leaks),
        "notes": dataset.notes,
    }


def remarks(facts: dict[str, Any]) -> list[str]:
    """The parts of a profile that a user should hear about."""
    found = [*facts["notes"]]
    found += [f"Left out {name!r}: {why}." for name, why in facts["left_out"].items()]
    if copies := facts["identical_rows"]:
        found.append(f"Rows identical to an earlier one, in features and target: {copies:,}.")
    found += [
        f"Likely leak: {name!r} alone gives the label with {accuracy:.0%} balanced accuracy. "
        "If it is not known at prediction time, set its type to ignore in data.columns."
        for name, accuracy in facts["leaks"].items()
    ]
    if joint := facts["joint_leak"]:
        found.append(
            f"Possible leak: {', '.join(map(repr, joint['features']))} together give the label "
            f"with {joint['accuracy']:.0%} balanced accuracy, which may be too good to be true. "
            "If one is not known at prediction time, set its type to ignore in data.columns."
        )
    return found


def _identical_rows(dataset: Dataset) -> int:
    features = pd.DataFrame(dataset.features.values, copy=False)
    hashes = pd.util.hash_pandas_object(features, index=False).to_numpy()
    return int(pd.DataFrame(dataset.targets).assign(features=hashes).duplicated().sum())
