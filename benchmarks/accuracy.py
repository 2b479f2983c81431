"""The project's accuracy tables, from `naim study` in five folds. A run that is stopped resumes.

python -m benchmarks.accuracy FOLDER SUITE ... [--only MODEL,MODEL]

Each model's results are kept in reports/benchmarks/SUITE/, and all that are there are shown.
"""

import contextlib
from argparse import ArgumentParser
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks import datasets
from pipeline.commands.study import run_study
from pipeline.settings.checking import checked
from pipeline.settings.params import Params

WORK = Path("reports/benchmarks")
MASKED = ["masked_lightgbm", "masked50_lightgbm"]


@dataclass
class Suite:
    tables: Callable[[Path], dict[str, Any]]
    rivals: list[str]
    metrics: tuple[str, ...] = ("roc_auc", "log_loss")
    models: tuple[str, ...] = ("naim_plus",)
    grid: dict[str, Any] = field(default_factory=dict)


def _without_diabetes(folder: Path) -> dict[str, Any]:
    return {name: table for name, table in datasets.natural(folder).items() if name != "Diabetes"}


SUITES = {
    "wide": Suite(datasets.wide, ["catboost_defaults", *MASKED, "splines"]),
    "numbers": Suite(datasets.numbers, ["catboost_defaults", *MASKED, "splines"], ("rmse",)),
    "times": Suite(datasets.times, ["cox", "xgboost"], ("concordance", "integrated_brier")),
    "paper": Suite(
        datasets.paper,
        ["masked_lightgbm"],
        models=("naim_plus", "naim"),
        grid={"train_rates": [0, 0.5], "test_rates": [0, 0.25, 0.5, 0.75]},
    ),
    "natural": Suite(
        _without_diabetes, ["masked_lightgbm", "catboost"], grid={"mechanisms": ["mar", "mnar"]}
    ),
    "diabetes": Suite(
        lambda folder: {"Diabetes": datasets.natural(folder)["Diabetes"]},
        ["masked_lightgbm", "catboost"],
        grid={"mechanisms": ["mar", "mnar"], "folds": 2},
    ),
}


def run(name: str, folder: Path, only: list[str] | None) -> None:
    suite, tables = SUITES[name], SUITES[name].tables(folder)
    for model in only or [*suite.models, *suite.rivals]:
        is_ours = model in suite.models
        study = {"datasets": tables, "train_rates": [0], "test_rates": [0, 0.5], **suite.grid}
        study |= {"models": [model] * is_ours, "rivals": [model] * (not is_ours)}
        params = {"data": next(iter(tables.values())), "models": dict.fromkeys(suite.models)}
        params |= {"decision": {"metric": "none"}, "study": study}
        Path(name).mkdir(exist_ok=True)
        run_study(checked(Params, params)).to_csv(Path(name, f"{model}.csv"), index=False)


def show(name: str) -> None:
    results = pd.concat(map(pd.read_csv, sorted(Path(name).glob("*.csv"))))
    views = {"as they come": results.query("train_rate == 0 and test_rate == 0")}
    for mechanism, part in results.query("train_rate == 0 and test_rate == 0.5").groupby(
        "mechanism"
    ):
        views[f"half missing, {mechanism}"] = part
    if results["train_rate"].any():
        views["over the whole grid"] = results
    for metric in SUITES[name].metrics:
        for title, view in views.items():
            table = view.pivot_table(index="model", columns="dataset", values=metric, sort=False)
            set_aside = table[
                [table_name for table_name in table if table_name in datasets.SET_ASIDE]
            ]
            table = table.assign(mean=table.mean(axis=1), set_aside=set_aside.mean(axis=1))
            scale = 100 if metric in ("roc_auc", "concordance") else 1
            text = (scale * table.dropna(axis=1, how="all")).to_string(float_format="{:.5g}".format)
            print(f"\n{name}: {metric}, {title}\n{text}")


if __name__ == "__main__":
    parser = ArgumentParser()
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("suites", nargs="+", choices=SUITES)
    parser.add_argument("--only", type=lambda text: text.split(","), help="run these models alone")
    parser.add_argument("--show", action="store_true", help="run nothing")
    arguments = parser.parse_args()
    WORK.mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(WORK):
        for chosen in arguments.suites:
            if not arguments.show:
                run(chosen, arguments.folder, arguments.only)
            show(chosen)
