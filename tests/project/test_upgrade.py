"""tests/data/project_format_1.tar.xz is a project that 9ce4d0d made, trained and studied."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from pipeline.settings.params import load_params
from pipeline.trial.study_summary import mean_ranks
from tests.project.driver import Project

LOAD_CHAMPION = """
import mlflow, pandas
model = mlflow.pyfunc.load_model("models:/naim/1")
model.predict(pandas.read_csv("data/raw/patients.csv")).to_csv("served.csv")
"""


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(
        Path(__file__).parents[1] / "data/project_format_1.tar.xz", tmp_path, filter="data"
    )
    return Project(tmp_path / "project")


def test_an_old_project_stops_unharmed_then_upgrades_and_keeps_all_it_had(old):
    def assert_as_before(file):
        expected, found = (
            pd.read_csv(old / name)["probability_sick"] for name in ("expected.csv", file)
        )
        pd.testing.assert_series_equal(found, expected, atol=1e-5)

    assert "Run `naim upgrade`" in old.run("dvc repro", fails=True)
    old.run("naim predict data/raw/patients.csv -o now.csv")
    assert_as_before("now.csv")
    study = pd.read_csv(old / "reports/study/results.csv")
    assert list(mean_ranks(study, "roc_auc")["model"]) == list(
        pd.read_csv(old / "reports/study/ranks.csv")["model"]
    )

    with (old / "dvc.yaml").open("a") as graph:
        graph.write("  mine:\n    cmd: echo mine\n    deps: [reports/metrics.json]\n")
    output = old.run("naim upgrade")
    assert "models.naim: d_embedding, heads, d_head" in output and "baselines.models" in output
    text, params = (old / "params.yaml").read_text(), load_params(old / "params.yaml")
    assert "# Agreed with the statistician." in text and "# half is our worst case" in text
    assert (params.models["naim"].layers, params.models["naim_plus"].max_epochs) == (1, 6)
    assert params.baselines.models == "auto" and params.study.rivals == ["mean_logistic"]
    assert "Rewrote" not in old.run("naim upgrade")

    assert {"train@naim_plus", "mine"} <= old.repro() and old.champion_version() == 2
    assert "up to date" in old.run("dvc status")
    assert "predictions.csv" not in old.run("git status --short --untracked-files")
    (old / "load.py").write_text(LOAD_CHAMPION)
    old.run("python load.py", MLFLOW_DISABLE_TELEMETRY="true")
    assert_as_before("served.csv")
