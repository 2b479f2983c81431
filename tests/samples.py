"""Small made-up tables."""

import numpy as np
import pandas as pd

from pipeline.predictor.learner import Lesson
from pipeline.table.inference import infer_schema
from pipeline.table.splits import Keys, draw_lots
from pipeline.task.classification import Classification
from pipeline.task.dataset import Labelled


def patients(rows=300, seed=0, gaps=0.1):
    """An id, four features with gaps, and an outcome that depends on three of them."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.integers(20, 90, rows).astype(float),
            "pressure": rng.normal(120, 15, rows).round(1),
            "smoker": rng.choice(["yes", "no"], rows),
            "ward": rng.choice(["north", "south", "east"], rows),
        }
    )
    risk = (table.age - 55) / 10 + (table.pressure - 120) / 10 + 2 * (table.smoker == "yes") - 1
    table = table.mask(rng.random(table.shape) < gaps)
    table.insert(0, "patient_id", [f"P{seed}{i:04}" for i in range(rows)])
    return table.assign(outcome=np.where(risk + rng.logistic(size=rows) > 0, "sick", "well"))


def features_and_labels(rows=300, seed=0):
    table = patients(rows, seed)
    return table.drop(columns=["patient_id", "outcome"]), table["outcome"]


def lesson(rows, labels, **options):
    schema, (classes, targets) = infer_schema(rows, {}), np.unique(labels, return_inverse=True)
    labelled = Labelled(schema.parse(rows), targets, None, draw_lots(targets, Keys(), 0))
    return Lesson(schema, Classification(classes), labelled, **options)


def stays(rows=300, seed=0):
    """The patients' features, and a skewed number of days that depends on two of them."""
    table, rng = features_and_labels(rows, seed)[0], np.random.default_rng([seed, 1])
    risk = (table.age.fillna(55) - 55) / 20 + (table.smoker == "yes")
    return table, np.exp(1 + risk + 0.3 * rng.normal(size=rows)).to_numpy()


def follow_up(rows=300, seed=0):
    """The patients' features, and whether and when they died. About a third are censored."""
    table, rng = features_and_labels(rows, seed)[0], np.random.default_rng([seed, 2])
    hazard = np.exp((table.age.fillna(55) - 55) / 15 + (table.smoker == "yes")).to_numpy() / 400
    death, leaving = rng.exponential(1 / hazard), rng.uniform(0, 1500, rows)
    return table, pd.DataFrame({"died": death <= leaving, "days": np.minimum(death, leaving)})
