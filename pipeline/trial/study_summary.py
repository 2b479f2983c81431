"""What a study's results say: mean ranks, paired differences and times."""

import numpy as np
import pandas as pd
from scipy import stats

_CELL = ["dataset", "mechanism", "train_rate", "test_rate"]


def mean_ranks(results: pd.DataFrame, metric: str, direction: int = 1) -> pd.DataFrame:
    """Models are ranked by their mean score in each cell of the grid; 1 is best."""
    cells = results.pivot_table(index=_CELL, columns="model", values=metric)
    table = pd.DataFrame(
        {"mean_rank": cells.rank(axis=1, ascending=direction < 0).mean(), metric: cells.mean()}
    )
    return table.sort_values("mean_rank").reset_index()


def paired_differences(results: pd.DataFrame, metric: str, reference: str) -> pd.DataFrame:
    """The reference's score less each other model's, averaged over the grid, fold by fold.

    Folds share training rows, so the variance is widened by the ratio of test to training rows
    in the folds as they were, by time too (Nadeau and Bengio). Bonferroni's correction makes the
    intervals hold together at 95%.
    """
    by_fold = results.pivot_table(
        index=["dataset", "mechanism", "fold"], columns="model", values=metric
    )
    gaps = by_fold.rsub(by_fold[reference], axis=0).drop(columns=reference).melt(ignore_index=False)
    table = (
        gaps.dropna()
        .groupby(["dataset", "mechanism", "model"])["value"]
        .agg(["mean", "std", "count"])
    )
    ratios = (results["test_rows"] / results["train_rows"]).groupby(results["dataset"]).mean()
    overlap = ratios[table.index.get_level_values("dataset")].to_numpy()
    error, freedom = table["std"] * np.sqrt(1 / table["count"] + overlap), table["count"] - 1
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
