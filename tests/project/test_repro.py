import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from pipeline.disk import md5
from pipeline.table.splits import Plan
from pipeline.task.classification import Classification
from tests.project.driver import Project
from tests.samples import patients

MODELS = ["naim", "naim_plus", "boosting", "masked_boosting", "splines"]
STAGES = [
    "validate",
    "mask",
    "split",
    "train@naim",
    "train@naim_plus",
    "baselines",
    "evaluate",
    "publish",
]


def test_init_lists_what_it_found_and_overwrites_nothing(trained):
    output = (trained.root.parent / "init.log").read_text()
    assert "left out: an identifier" in output and "cd project && dvc repro" in output
    assert "smoker: {type: categorical, cells: text}" in (trained / "params.yaml").read_text()
    assert "patients.csv\n" not in trained.run("git ls-files")
    assert "overwrites nothing" in trained.run(
        "naim init . --data ../patients.csv --target outcome", fails=True
    )


def test_every_model_is_scored_in_every_scenario(trained):
    metrics = trained.json("reports/metrics.json")
    scores = pd.read_csv(trained / "reports/scores.csv")
    assert list(metrics) == MODELS
    assert all(
        row["roc_auc_low"] < row["roc_auc"] < row["roc_auc_high"] for row in metrics.values()
    )
    assert metrics["naim_plus"]["roc_auc"] > 0.8
    assert len(scores) == 5 * 3 * 3 and np.isfinite(scores[list(Classification.metrics)]).all(
        axis=None
    )


def test_mlflow_has_one_parent_and_a_child_for_each_stage(trained):
    parent, *children = trained.runs()
    assert sorted(child["name"] for child in children) == sorted(STAGES)
    assert {(child["mlflow.parentRunId"], child["status"]) for child in children} == {
        (parent["id"], "FINISHED")
    }
    assert parent["roc_auc"] == trained.json("reports/metrics.json")[parent["champion"]]["roc_auc"]
    assert parent["models.naim.max_epochs"] == "10"
    epochs = sum(len(trained.json(f"models/{name}/model.json")["history"]) for name in MODELS[:2])
    assert trained.query("select count(*) from metrics where key = 'train_loss'") == [(epochs,)]


def test_a_registered_model_leads_to_its_data_settings_and_commit(trained):
    tags = dict(trained.query("select key, value from model_version_tags"))
    assert tags["data_md5"] == md5(trained / "data/raw/patients.csv")
    assert tags["git_commit"] == trained.run("git rev-parse HEAD~").strip()
    assert trained.query("select run_id from model_versions") == [(trained.runs()[0]["id"],)]


def test_no_row_or_pickle_is_logged_and_nothing_leaves_the_machine(trained):
    files = [
        trained / "mlflow.db",
        *(path for path in (trained / "mlruns").rglob("*") if path.is_file()),
    ]
    assert not [path for path in files if b"P00017" in path.read_bytes() or path.suffix == ".pkl"]
    assert not trained.connections.exists(), trained.connections.read_text()


def test_only_what_changed_reruns_and_the_champion_follows(project):
    assert project.repro() == set()
    champion = project.json("reports/champion.json")["model"]
    project.set({f"models.{champion}.max_epochs": 11})
    assert project.repro() == {f"train@{champion}", "evaluate", "publish"}
    assert project.champion_version() == 2
    assert champion in project.run("dvc metrics diff")
    assert "index.html" in project.run("dvc plots show")
    parent = [run for run in project.runs() if "mlflow.parentRunId" not in run][-1]
    children = {
        run["name"]: run for run in project.runs() if run.get("mlflow.parentRunId") == parent["id"]
    }
    assert sorted(children) == sorted(STAGES) and children["split"]["test_rows"] in range(59, 62)

    project.run("git checkout params.yaml")
    assert project.repro() == {"publish"}  # the rest comes from the run cache
    assert project.champion_version() == 1
    assert project.query("select count(*) from model_versions") == [(2,)]
    locations = project.query(
        "select storage_location from model_versions union select artifact_uri from runs"
    )
    assert all(str(project.root) in location for (location,) in locations)

    project.set({"mask.test_rates": [0.1], "baselines.models": ["mean_logistic"]})
    assert project.repro() == set(STAGES) - {"validate", "split"}


def test_test_rows_influence_no_fit_and_no_choice(project):
    def learned():
        files = [f"models/{name}/model.json" for name in MODELS[:2]] + ["reports/champion.json"]
        return [project.json(file) for file in files]

    before, scores = learned(), project.json("reports/metrics.json")
    table, test = patients(), Plan.load(project / "data/split.npz").folds[0].test
    table.loc[test, ["age", "pressure", "ward"]] = [900, np.nan, "annex"]
    table.to_csv(project / "data/raw/patients.csv", index=False)
    assert project.repro() == set(STAGES)
    assert learned() == before and project.json("reports/metrics.json") != scores
    fits = [run for run in project.runs() if run["name"] == "baselines"]
    assert all(
        fits[0][f"{name}/validation_roc_auc"] == fits[1][f"{name}/validation_roc_auc"]
        for name in MODELS[2:]
    )

    project.commit()
    project.run("git checkout -q HEAD~ && dvc checkout")
    assert (project / "data/raw/patients.csv").read_text() == patients().to_csv(index=False)
    assert project.json("reports/metrics.json") == scores


def test_a_broken_rule_stops_the_run_and_gets_a_page(project):
    project.set({"validate.columns": {"age": {"max": 88}}})
    output = project.run("dvc repro", fails=True)
    assert "column 'age' breaks the rule `at most 88`" in output and "'89.0' (line" in output
    page = (project / "reports/validation.html").read_text()
    assert "Validation failed" in page and "89.0" not in page
    assert [run["status"] for run in project.runs()[-2:]] == ["FAILED", "FAILED"]


def test_a_vanished_column_and_a_misspelt_setting_stop_the_run(project):
    patients().drop(columns="ward").to_csv(project / "data/raw/patients.csv", index=False)
    assert "'ward' is listed in data.columns" in project.run("dvc repro", fails=True)
    project.set({"models.naim.max_epoch": 3})
    assert "models.naim.max_epoch: no such setting" in project.run("dvc repro", fails=True)


def test_the_checkout_is_a_project_and_a_plot_retrains_nothing(tmp_path):
    leave = shutil.ignore_patterns(
        ".venv", ".git", ".naim", "cache", "tmp", "mlruns", "mlflow.db", "dvc.lock"
    )
    checkout = Project(
        shutil.copytree(Path(__file__).parents[2], tmp_path / "checkout", ignore=leave)
    )
    patients(60).to_csv(checkout / "data/raw/patients.csv", index=False)
    checkout.set({"data.path": "data/raw/patients.csv", "data.target": "outcome"})
    checkout.set({"models": {"naim": {"max_epochs": 1}}, "baselines.models": []})
    checkout.run("git init -q")
    assert checkout.repro() == set(STAGES) - {"train@naim_plus"}
    with (checkout / "pipeline/report/plots.py").open("a") as plots:
        plots.write("# edited\n")
    assert checkout.repro() - {"publish"} == {"evaluate"}
