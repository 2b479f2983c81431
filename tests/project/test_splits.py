"""Groups, times, sites and the positive class, from a file to the results."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score, roc_auc_score

from pipeline import NAIMClassifier
from pipeline.errors import InputError
from pipeline.settings.data import Data
from pipeline.settings.params import Split
from pipeline.task.loading import read_dataset
from pipeline.task.planning import plan_tests
from tests.project.driver import Project
from tests.samples import patients

VISITS = patients(240).assign(
    patient_id=[f"P{i // 3}" for i in range(240)],
    seen=pd.date_range("2023-01-13", periods=240).strftime("%d/%m/%Y"),
    hospital=np.resize(np.repeat(["Alder", "Birch", "=Cedar"], 3), 240),
)[::-1]


def plan(tmp_path, **split):
    VISITS.to_csv(tmp_path / "t.csv", index=False)
    dataset, _ = read_dataset(Data(path=str(tmp_path / "t.csv"), target="outcome"), Split(**split))
    return dataset.schema.features, plan_tests(dataset, Split(**split))


def test_a_group_and_a_time_from_a_file_are_no_features_and_are_respected(tmp_path):
    features, found = plan(tmp_path, group="patient_id", time="seen")
    assert "seen" not in features and len(found.folds) == 5
    for fold in found.folds:
        train, test = VISITS.iloc[fold.train], VISITS.iloc[fold.test]
        assert train.index.max() < test.index.min()
        assert not set(train.patient_id) & set(test.patient_id)


def test_test_where_names_the_test_rows(tmp_path):
    features, found = plan(tmp_path, test_where="hospital=birch")
    assert "hospital" not in features and "where hospital is birch" in found.description
    assert found.folds[0].test.tolist() == np.flatnonzero(VISITS.hospital == "Birch").tolist()
    with pytest.raises(InputError, match="'Oak', which 'hospital' never holds"):
        plan(tmp_path, test_where={"hospital": "Oak"})


def test_sites_are_left_out_in_turn_and_scores_come_from_the_stored_predictions(tmp_path):
    VISITS.to_csv(tmp_path / "t.csv", index=False)
    Project(tmp_path).run(
        "naim init p --data t.csv --target outcome --group hospital --positive well"
    )
    project = Project(tmp_path / "p")
    models = {
        "untrained": {"layers": 1, "max_epochs": 1, "learning_rate": 1e-9},
        "naim": {"layers": 1, "max_epochs": 30},
    }
    project.set({"models": models, "baselines.models": ["splines"], "decision.metric": "f1"})
    project.set({"mask.test_mechanisms": ["mcar"], "mask.test_rates": [0, 0.5]})
    project.repro()
    assert project.json("reports/champion.json")["model"] == "naim"

    rows, scores = (
        pd.read_csv(project / "reports/predictions.csv"),
        project.json("reports/metrics.json")["naim"],
    )
    assert (
        rows.patient_id.tolist() == VISITS.patient_id.tolist()
        and rows.label.tolist() == VISITS.outcome.tolist()
    )
    assert rows.fold.tolist() == VISITS.hospital.replace("=Cedar", "'=Cedar").tolist()
    assert scores["roc_auc"] == pytest.approx(
        roc_auc_score(rows.label, rows.probability_well), abs=1e-6
    )
    assert scores["recall"] == pytest.approx(
        recall_score(rows.label, rows.prediction, pos_label="well"), abs=1e-6
    )
    assert scores["roc_auc_low"] is None  # three hospitals cannot tell how much hospitals differ
    published = NAIMClassifier.load(project / "models/naim")
    assert "validation_loss" not in published.history_ and published.threshold_ == pytest.approx(
        scores["threshold"], abs=1e-6
    )
    assert "predictions.csv" not in project.run("git status --short --untracked-files")
    assert not list((project / "mlruns").rglob("predictions.csv"))
