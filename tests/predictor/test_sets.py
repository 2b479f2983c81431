"""Sets and intervals, against simulations whose truth is known."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from pipeline import NAIMClassifier, NAIMRegressor, NAIMSurvival
from pipeline.errors import InputError
from pipeline.predictor.calibration import Calibration, missing_shares
from pipeline.predictor.held_out import HeldOut
from pipeline.task.classification import Classification
from pipeline.task.regression import Regression
from pipeline.task.survival import Survival, with_score
from tests.samples import features_and_labels, follow_up, stays

QUICK = {"layers": 1, "d_feedforward": 16, "max_epochs": 20, "validation_fraction": 0.4}
RATES = [0, 0.25, 0.5, 0.75]
TIMES = [0.3, 1.0]


def rare_class(signal, rng):
    return (signal - 4 + rng.logistic(size=len(signal)) > 0).astype(int)


def censored(signal, rng):
    """Follow-up is short, so that leaving out censored rows would favour the early events."""
    death, leaving = rng.exponential(np.exp(-signal / 2)), rng.uniform(0, 1.3, len(signal))
    return np.column_stack([np.minimum(death, leaving), death <= leaving])


# A task, its targets, and the answers of a model that takes no account of what it lacks.
TASKS = {
    "classes": (
        Classification(np.array(["well", "sick"])),
        rare_class,
        lambda seen: expit(np.column_stack([4 - seen, seen - 4])),
    ),
    "number": (
        Regression(),
        lambda signal, rng: signal + rng.standard_t(3, len(signal)),
        lambda seen: seen[:, None] + np.array([0, -0.2, 0, 0.5]),
    ),
    "time": (
        Survival(TIMES, TIMES),
        censored,
        lambda seen: with_score(-np.expm1(-np.exp(seen[:, None] / 2) * TIMES)),
    ),
}


def calibrated(kind, rows):
    (task, draw, respond), rng = TASKS[kind], np.random.default_rng(0)

    def answer(values):
        return respond(np.where(np.isfinite(values), values, 0).sum(1, dtype=float) / 2)

    values = rng.normal(size=(rows, 16)).astype(np.float32)
    held_out = HeldOut.of(answer, values, draw(values.sum(1) / 2, rng), np.arange(rows), 0)
    return Calibration.learn(task.outcomes(), held_out), answer, held_out


@pytest.mark.parametrize("kind", TASKS)
def test_each_outcome_is_covered_however_much_is_missing(kind):
    (task, draw, _), rng = TASKS[kind], np.random.default_rng(1)
    calibration, answer, _ = calibrated(kind, 20_000)
    whole = rng.normal(size=(20_000, 16))
    signal = whole.sum(1) / 2
    targets = draw(signal, rng)
    for rate in RATES:
        values = np.where(rng.random(whole.shape) < rate, np.nan, whole)
        limits = calibration.limits(task.outcomes(), missing_shares(values), 0.9)
        found = task.outcomes().plausible(answer(values), limits)
        if kind == "classes":
            covered = [found[targets == each, each].mean() for each in (0, 1)]
        elif kind == "number":
            covered = [((found[:, 0] <= targets) & (targets <= found[:, 1])).mean()]
        else:  # judged by the times that censoring hides
            died = rng.exponential(np.exp(-signal / 2))[:, None] <= TIMES
            covered = [found[died[:, t] == s, t, s].mean() for t in (0, 1) for s in (0, 1)]
        np.testing.assert_allclose(covered, 0.9, atol=0.025)


def test_a_class_with_few_rows_is_never_ruled_out_and_an_interval_is_refused():
    calibration, answer, held_out = calibrated("classes", 60)
    assert 0 < held_out.targets[held_out.is_whole].sum() < 9
    outcomes, values = TASKS["classes"][0].outcomes(), np.full((1, 16), -3.0)
    limits = calibration.limits(outcomes, missing_shares(values), 0.9)
    assert outcomes.plausible(answer(values), limits)[0, 1]

    calibration, answer, _ = calibrated("number", 60)
    outcomes = TASKS["number"][0].outcomes()
    with pytest.raises(InputError, match="Too few rows"):
        outcomes.plausible(answer(values), calibration.limits(outcomes, np.zeros(1), 0.999))


def test_no_row_s_own_surprise_is_stored():
    calibration, _, held_out = calibrated("number", 30)
    own, _ = TASKS["number"][0].outcomes().surprises(held_out.targets, held_out.answers)
    values, counts = np.unique(own, return_counts=True)
    [band] = calibration.bands["the number"]
    assert not np.isin(band.surprises, values[counts == 1]).any()


@pytest.mark.parametrize(
    ("kind", "sample", "method", "shape"),
    [
        (NAIMClassifier, features_and_labels, "predict_set", (300, 2)),
        (NAIMRegressor, stays, "predict_interval", (300, 2)),
        (NAIMSurvival, follow_up, "predict_set", (300, 3, 2)),
    ],
)
def test_estimators_answer_the_same_after_saving(kind, sample, method, shape, tmp_path):
    model, new = kind(**QUICK).fit(*sample()), sample(seed=1)[0]
    model.save(tmp_path / "model")
    loaded = kind.load(tmp_path / "model")
    found = getattr(model, method)(new)
    assert found.shape == shape and getattr(model, method)(new[:0]).shape[1:] == shape[1:]
    np.testing.assert_array_equal(getattr(loaded, method)(new, 0.9), found)
    assert (getattr(model, method)(new, 0.5)[..., 1] <= found[..., 1]).all()
    pd.testing.assert_frame_equal(loaded.suggest(new), model.suggest(new))
    with pytest.raises(InputError, match="between 0 and 1"):
        getattr(model, method)(new, 90)


def test_a_model_that_cannot_tell_how_sure_it_is_says_why():
    rows, labels = features_and_labels()
    with pytest.raises(InputError, match="held no rows out"):
        NAIMClassifier(**QUICK, patience=None).fit(rows, labels).predict_set(rows)

    folder = Path(__file__).parents[1] / "data/format_1"
    old = NAIMClassifier.load(folder)
    empty = dict.fromkeys(json.loads((folder / "model.json").read_text())["schema"]["columns"])
    for ask in old.predict_set, old.suggest:
        with pytest.raises(InputError, match="must be trained again"):
            ask([empty])
