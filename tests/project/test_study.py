from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pipeline.trial.study_summary import mean_ranks, paired_differences
from tests.project.driver import free_port, kill, wait_until
from tests.samples import patients

GRID = {
    "study.folds": 3,
    "study.train_rates": [0, 0.5],
    "study.models": ["naim_plus"],
    "study.rivals": ["mean_logistic"],
    "study.custom": {"extra": {"estimator": "sklearn.ensemble.ExtraTreesClassifier"}},
}
CRASHING = """
import os
from sklearn.dummy import DummyClassifier

class Crash(DummyClassifier):
    def fit(self, X, y):
        os._exit(1)
"""


def stored(project):
    return list((project / ".naim/study").glob("*.npz"))


def results(project):
    return pd.read_csv(project / "reports/study/results.csv")


def test_a_study_resumes_widens_and_equals_one_on_a_cluster(project):
    project.set(GRID)
    first = project.start("naim study")
    wait_until(lambda: len(stored(project)) >= 2 or first.poll() is not None)
    kill(first)
    done = len(stored(project))
    assert 2 <= done < 18 and f"{done} stored, {18 - done} to do" in project.run("naim study")
    local = results(project)
    keys = ["dataset", "fold", "model", "mechanism", "train_rate", "test_rate"]
    assert list(local)[:6] == keys and len(local) == len(local[keys].drop_duplicates()) == 18 * 3
    assert local.query("test_rate == 0 and model == 'naim_plus'")["roc_auc"].min() > 0.75
    assert (project / "reports/study/heat_maps/patients_mcar.svg").exists()
    parent, *children = project.runs()[-4:]
    assert parent["status"] == "FINISHED" and {
        child["mlflow.parentRunId"] for child in children
    } == {parent["id"]}

    for path in stored(project):
        path.unlink()
    port = free_port()
    project.set({"study.scheduler": (address := f"tcp://127.0.0.1:{port}")})
    with ExitStack() as cluster:
        local_only = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
        cluster.enter_context(
            project.serving(f"cd /; dask scheduler --port {port} {local_only}", port)
        )
        worker = f"cd /; dask worker {address} --nthreads 1 --no-nanny {local_only}"
        workers = [cluster.enter_context(project.serving(worker)) for _ in range(2)]
        study = project.start("naim study")
        wait_until(lambda: len(stored(project)) >= 3 or study.poll() is not None)
        kill(workers[0])
        output = study.communicate()[0]
    assert study.returncode == 0, output
    pd.testing.assert_frame_equal(results(project), local)


def test_only_new_work_is_done_and_a_crash_loses_nothing_else(project):
    project.set(
        GRID | {"study.models": [], "study.custom": {}, "study.folds": 2, "study.train_rates": [0]}
    )
    project.run("naim study")
    (project / "mine.py").write_text(CRASHING)
    project.set(
        {
            "study.rivals": ["mean_logistic", "tree"],
            "study.custom": {"crash": {"estimator": "mine.Crash"}},
        }
    )
    output = project.run("naim study", fails=True)
    assert (
        "2 stored, 4 to do" in output
        and "2 of 6 fits failed" in output
        and "crash on patients" in output
    )
    assert set(results(project)["model"]) == {"mean_logistic", "tree"}

    patients(seed=2).to_csv(project / "data/raw/patients.csv", index=False)
    project.set({"study.custom": {}})
    assert "0 stored, 4 to do" in project.run("naim study")


def test_differences_allow_for_overlap_and_many_comparisons():
    gaps = np.array([0.01, 0.03, 0.02, 0.04, 0.0])
    scores = {"a": 0.8 + gaps, "b": np.full(5, 0.8), "c": 0.7 - gaps}
    table = pd.DataFrame(
        {
            "dataset": "d",
            "mechanism": "mcar",
            "train_rate": 0,
            "test_rate": 0,
            "fold": fold,
            "model": name,
            "roc_auc": auc,
            "test_rows": 100,
            "train_rows": 100 * (fold + 1),  # as in a split by time
        }
        for name, aucs in scores.items()
        for fold, auc in enumerate(aucs)
    )
    assert mean_ranks(table, "roc_auc")["model"].tolist() == ["a", "b", "c"]
    row = paired_differences(table, "roc_auc", "a").iloc[0]
    reach = (
        gaps.std(ddof=1)
        * np.sqrt(1 / 5 + np.mean(1 / np.arange(1, 6)))
        * stats.t.ppf(1 - 0.05 / 4, 4)
    )
    assert [row["low"], row["difference"], row["high"]] == pytest.approx(
        [0.02 - reach, 0.02, 0.02 + reach]
    )
