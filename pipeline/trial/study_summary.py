"""What a study's results say: mean ranks, paired differences and times."""

import numpy as np
import pandas as pd
from scipy import stats

_CELL = ["dataset", "mechanism", "train_rate", "test_rate"]


def mean_ranks(results: pd.DataFrame) -> pd.DataFrame:
    """Models are ranked by mean AUC in each cell of the grid; 1 is best."""
    cells = results.pivot_table(index=_CELL, columns="model", values="roc_auc")
    table = pd.DataFrame(
        {"mean_rank": cells.rank(axis=1, ascending=False).mean(), "roc_auc": cells.mean()}
    )
    return table.sort_values("mean_rank").reset_index()


def paired_differences(results: pd.DataFrame, reference: str, test_to_train: float) -> pd.DataFrame:
    """The reference's AUC less each other model's, averaged over the grid, fold by fold.

    Folds share training rows, so the variance is widened by the ratio of test to training rows
    (Nadeau and Bengio). Bonferroni's correction makes all the intervals hold together at 95%.
    """
    by_fold = results.pivot_table(
        index=["dataset", "mechanism", "fold"], columns="model", values="roc_auc"
    )
    gaps = by_fold.rsub(by_fold[reference], axis=0).drop(columns=reference).melt(ignore_index=False)
    table = (
        gaps.dropna()
        .groupby(["dataset", "mechanism", "model"])["value"]
        .agg(["mean", "std", "count"])
    )
    error, freedom = table["std"] * np.sqrt(1 / table["count"] + test_to_train), table["count"] - 1
    reach = error * stats.t.ppf(1 - 0.025 / max(1, len(table)), freedom)
    p_values = 2 * stats.t.sf((table["mean"].abs() / error).fillna(0), freedom) * len(table)
    columns = {"reference": reference, "difference": table["mean"], "low": table["mean"] - reach}
    return pd.DataFrame(
        columns | {"high": table["mean"] + reach, "p_value": np.minimum(p_values, 1)}
    ).reset_index()


def mean_times(results: pd.DataFrame) -> pd.DataFrame:
    return (
        results.groupby(["dataset", "model"], sort=False)[["fit_seconds", "predict_seconds"]]
        .mean()
        .reset_index()
    )
