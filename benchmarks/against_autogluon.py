"""AutoGluon's default preset on the first fold of each table, from an environment of its own.

python -m benchmarks.against_autogluon FOLDER PYTHON

PYTHON is an interpreter that has autogluon.tabular with its lightgbm, catboost, xgboost and fastai
extras. Run `benchmarks.accuracy FOLDER wide` first: its results for that fold are shown beside.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import datasets
from benchmarks.accuracy import WORK
from benchmarks.common import first_fold
from pipeline.table.masks import masks_for_testing, views
from pipeline.table.schema import Features

SCRIPT = """
import numpy, pandas
from autogluon.tabular import TabularPredictor
model = TabularPredictor("label", eval_metric="log_loss", path="model", verbosity=0)
model.fit(pandas.read_parquet("train.parquet"))
for name in "whole", "half":
    numpy.save(name, model.predict_proba(pandas.read_parquet(f"{name}.parquet")).sort_index(axis=1))
"""


def as_frame(features: Features) -> pd.DataFrame:
    frame = pd.DataFrame(features.values).add_prefix("x")
    names = {
        f"x{i}": dict(enumerate(f"is {key}" for key in keys))
        for i, keys in features.categories.items()
    }
    return frame.assign(**{column: frame[column].map(own) for column, own in names.items()})


def main(folder: Path, python: str) -> None:
    found = []
    tables = datasets.wide(folder)
    del tables["leaf"]  # its 32 classes take AutoGluon over eight minutes
    for name, table in tables.items():
        (trial, fold), work = first_fold(table), WORK / "autogluon" / name
        features, targets, task = trial.dataset.features, trial.dataset.targets, trial.dataset.task
        if not (work / "half.npy").exists():
            work.mkdir(parents=True, exist_ok=True)
            masks = masks_for_testing(features, ["mcar"], [0.5], 0, 1)
            ((_, half),) = views(features, masks, fold.test)
            as_frame(features.rows(fold.train)).assign(label=targets[fold.train]).to_parquet(
                work / "train.parquet"
            )
            as_frame(features.rows(fold.test)).to_parquet(work / "whole.parquet")
            as_frame(half).to_parquet(work / "half.parquet")
            subprocess.run([python, "-c", SCRIPT], cwd=work, check=True)
        for rate, view in (0, "whole"), (0.5, "half"):
            scores = task.score(targets[fold.test], np.load(work / f"{view}.npy"))
            found.append({"model": "autogluon", "dataset": name, "test_rate": rate, **scores})
    others = [
        pd.read_csv(file).query("fold == 0 and dataset != 'leaf'")
        for file in (WORK / "wide").glob("*.csv")
    ]
    for rate, part in pd.concat([pd.DataFrame(found), *others]).groupby("test_rate"):
        table = 100 * part.pivot_table(
            index="model", columns="dataset", values="roc_auc", sort=False
        )
        print(
            f"\nAUC with {rate:.0%} missing",
            table.assign(mean=table.mean(axis=1)).round(2).to_string(),
            sep="\n",
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
