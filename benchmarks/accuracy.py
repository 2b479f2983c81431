"""The project's accuracy tables, each from one `naim study`. A run that is stopped resumes.

python -m benchmarks.accuracy FOLDER [SUITE ...]

With the paper's tables: paper, seismic, fit_time, ingredients.
With the tables that have natural gaps: natural, diabetes, telling_gaps.
"""

import contextlib
import sys
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from benchmarks import datasets
from benchmarks.common import seconds
from pipeline import NAIMClassifier
from pipeline.commands.study import run_study
from pipeline.report.plots import auc_against_rate
from pipeline.settings.checking import checked
from pipeline.settings.data import Data
from pipeline.settings.params import Params, Split
from pipeline.table.splits import Rows, fold_rows
from pipeline.task.loading import read_dataset
from pipeline.trial.rivals import Rival

WORK = Path("reports/benchmarks")
STRONGEST = ["masked_lightgbm", "masked_catboost"]
PLAIN = ["catboost", "mean_logistic"]
TREES = ["boosting", "lightgbm", "xgboost", "catboost", "forest", "tree"]
OTHERS = ["adaboost", "svm", "mlp", "logistic"]
EVERY_RIVAL = [
    *TREES,
    *(f"masked_{name}" for name in [*TREES, "mean_logistic"]),
    *(f"{imputer}_{name}" for imputer in ("mean", "knn", "mice") for name in TREES + OTHERS),
]
FOUR_RATES = [0, 0.25, 0.5, 0.75]
WITHOUT = {
    "bins": {"numeric_bins": 0},
    "hidden_head": {"d_head": 0},
    "members": {"members": 1},
    "more_masking": {"mask_probability": 0.5},
    "reconstruction": {"reconstruction": 0},
    "distillation": {"distillation": 0},
}
BOTH: dict[str, Any] = {"naim": {}, "naim_plus": {}}


def study(
    tables: dict[str, Any], models: dict[str, Any], split: Any = None, **settings: Any
) -> pd.DataFrame:
    params = {"data": next(iter(tables.values())), "models": models, "split": split or {}}
    return run_study(checked(Params, params | {"study": {"datasets": tables, **settings}}))


def show(title: str, results: pd.DataFrame, by: Any = "dataset", value: str = "roc_auc") -> None:
    table = results.pivot_table(index="model", columns=by, values=value, sort=False)
    table = table.assign(mean=table.mean(axis=1))
    scaled = (100 * table).round(2) if value == "roc_auc" else table.round(3)
    print(f"\n{title}\n{scaled.to_string()}")


def paper(folder: Path) -> None:
    results = study(datasets.paper(folder), BOTH, rivals=STRONGEST, train_rates=[0, 0.5])
    show("AUC over all six test rates", results)
    show("AUC over test rates 0, 25, 50 and 75%", results[results.test_rate.isin(FOUR_RATES)])
    show("AUC with nothing hidden", results.query("train_rate == 0 and test_rate == 0"))
    show("Log loss", results, "test_rate", "log_loss")
    show("Log loss", results, "dataset", "log_loss")
    means = results.groupby(["model", "mechanism", "test_rate"], sort=False, as_index=False)[
        "roc_auc"
    ].mean()
    Path("accuracy.svg").write_text(auc_against_rate(means.assign(rate_reached=means.test_rate)))


def seismic(folder: Path) -> None:
    results = study({"Seismic": datasets.paper(folder)["Seismic"]}, BOTH, rivals=EVERY_RIVAL)
    show("AUC over all test rates, by training rate", results, "train_rate")


def _with_natural_gaps(tables: dict[str, Any], rivals: list[str], **settings: Any) -> None:
    grid = {"mechanisms": ["mar", "mnar"], "train_rates": [0], "test_rates": [0, 0.5]}
    results = study(tables, {"naim_plus": {}}, rivals=rivals, **grid, **settings)
    show("AUC with nothing hidden", results.query("test_rate == 0"))
    show("Log loss with nothing hidden", results.query("test_rate == 0"), value="log_loss")
    for mechanism, part in results.query("test_rate > 0").groupby("mechanism"):
        show(f"AUC with half the test cells missing, {mechanism}", part)


def natural(folder: Path) -> None:
    tables = datasets.natural(folder)
    del tables["Diabetes"]
    _with_natural_gaps(tables, STRONGEST + PLAIN)


def diabetes(folder: Path) -> None:
    """Apart, as its patients must be split by group. Masked CatBoost is too slow here."""
    table = {"Diabetes": datasets.natural(folder)["Diabetes"]}
    _with_natural_gaps(table, ["masked_lightgbm", *PLAIN], split={"group": "patient_nbr"}, folds=2)


def telling_gaps(folder: Path) -> None:
    """One column is emptied in 60% of the commonest class's rows and in 15% of the others."""
    tables = datasets.natural(folder)
    changed = {}
    for name, column in ("Heart", "column_1"), ("Horse", "column_5"), ("Infarction", "AGE"):
        data = checked(Data, tables[name])
        dataset, cells = read_dataset(data, Split())
        chance = np.where(dataset.labels == np.bincount(dataset.labels).argmax(), 0.6, 0.15)
        cells.loc[np.random.default_rng(0).random(len(cells)) < chance, column] = ""
        cells.assign(**{data.target: dataset.labels}).to_csv(
            path := f"{name}_gaps.csv", index=False
        )
        changed[name] = tables[name] | {"path": path, "header": None}
    rivals = STRONGEST + PLAIN
    results = study(changed, {"naim_plus": {}}, rivals=rivals, train_rates=[0], test_rates=[0])
    show("AUC where a gap predicts the label", results)


def fit_time(folder: Path) -> None:
    """One fold of Adult, each learner on all cores."""
    dataset, _ = read_dataset(checked(Data, datasets.paper(folder)["Adult"]), Split())
    rows = Rows.of(fold_rows(dataset.labels, dataset.split_key, Split(), 5, 0))
    train, validation = dataset.labelled(rows.train), dataset.labelled(rows.validation)
    plus, rival = NAIMClassifier.plus(), Rival.named("masked_lightgbm")
    ours = seconds(lambda: plus.fit_parsed(dataset.schema, np.arange(2), train, validation), 1)
    theirs = seconds(lambda: rival.fit(train, validation, 2, 0, joblib.cpu_count()), 1)
    print(f"naim_plus {ours:.1f} s, masked LightGBM {theirs:.1f} s: {ours / theirs:.1f}x")


def ingredients(folder: Path) -> None:
    tables = {name: datasets.paper(folder)[name] for name in ("Adult", "Seismic", "Spambase")}
    models = {f"no_{name}": {"preset": "plus", **change} for name, change in WITHOUT.items()}
    results = study(
        tables,
        models | {"naim_plus": {}},
        rivals=[],
        folds=2,
        train_rates=[0],
        test_rates=FOUR_RATES,
    )
    show("AUC over test rates 0, 25, 50 and 75%", results)


if __name__ == "__main__":
    source = Path(sys.argv[1]).resolve()
    suites = {
        suite.__name__: suite
        for suite in (paper, seismic, natural, diabetes, telling_gaps, fit_time, ingredients)
    }
    WORK.mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(WORK):
        for chosen in sys.argv[2:] or ["paper", "seismic"]:
            suites[chosen](source)
