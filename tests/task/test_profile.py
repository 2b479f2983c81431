import numpy as np
import pandas as pd
import pytest

from pipeline.settings.data import Data
from pipeline.settings.params import Split
from pipeline.task.loading import read_dataset
from pipeline.task.planning import plan_tests
from pipeline.task.profile import profile, remarks
from tests.samples import patients


@pytest.fixture
def load(tmp_path):
    def run(table, **split):
        table.to_csv(tmp_path / "t.csv", index=False)
        return read_dataset(Data(path=str(tmp_path / "t.csv"), target="outcome"), Split(**split))[0]

    return run


def repeat_visits():
    """Labels are random, and each person's own."""
    rng, person = np.random.default_rng(0), np.repeat(np.arange(80), 10)
    traits = {name: rng.normal(size=80).round(4)[person] for name in ("height", "weight", "age")}
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(person // 2, unit="D")
    outcome = rng.choice(["ill", "well"], 80)[person]
    return pd.DataFrame({"patient_id": person + 1000, **traits, "day": day, "outcome": outcome})


def test_features_that_give_the_label_away_together_are_named(load):
    rng = np.random.default_rng(0)
    died, days = rng.random(1500) < 0.6, rng.integers(1, 100, 1500)
    table = patients(1500).assign(died=died, days=days, outcome=died & (days < 40))
    facts = profile(load(table))
    assert (facts["leaks"], facts["joint_leak"]["features"]) == ({}, ["died", "days"])
    assert "'died', 'days' together" in remarks(facts)[-1]


def test_an_honest_table_and_repeat_visits_have_no_leak(load):
    for table in patients(1500), repeat_visits():
        facts = profile(load(table))
        assert (facts["leaks"], facts["joint_leak"]) == ({}, None)


def test_identical_rows_are_counted_and_lone_patterns_are_not_shown(load):
    table = patients(100, gaps=0).assign(lab=np.arange(100) / 7)
    table.loc[0, "age"] = table.loc[5, "pressure"] = None
    facts = profile(load(pd.concat([table, table[:3]])))
    assert facts["identical_rows"] == 3
    assert [pattern["columns"] for pattern in facts["patterns"]] == [[], ["age"]]


def test_a_repeating_identifier_stays_on_one_side_unless_switched_off(load):
    table = repeat_visits()
    plan, people = plan_tests(load(table), Split()), table["patient_id"].to_numpy()
    assert "same patient_id stay on one side" in plan.description
    assert not any(set(people[fold.train]) & set(people[fold.test]) for fold in plan.folds)
    assert load(table, group=False).keys.groups is None
    assert load(table.drop(columns="patient_id"), time="day").keys.groups is None
