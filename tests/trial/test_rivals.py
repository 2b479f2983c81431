import numpy as np
import pytest

from pipeline.errors import InputError
from pipeline.predictor.learner import Lesson
from pipeline.task.classification import Classification
from pipeline.task.regression import Regression
from pipeline.task.survival import Survival
from pipeline.trial.rival_inputs import Inputs
from pipeline.trial.rivals import Rival
from tests.samples import features_and_labels, follow_up, lesson, stays


@pytest.mark.parametrize(
    "name",
    [
        *(
            "boosting",
            "masked_boosting",
            "masked_lightgbm",
            "xgboost",
            "catboost",
            "forest",
            "tree",
        ),
        *("mean_boosting", "mean_adaboost", "knn_svm", "mice_mlp", "masked_mean_logistic"),
        "splines",
    ],
)
def test_each_rival_learns_and_sees_training_rows_only(name):
    rows, labels = features_and_labels(500)
    rows = rows.assign(empty=np.nan)
    given = lesson(rows, labels)
    # Class 1 is absent, and must still get its column.
    table, task = given.rows._replace(targets=2 * given.rows.targets), Classification(np.arange(3))
    train, test = map(table.rows, np.split(np.arange(500), [350]))
    rival = Rival.named(name, 0).fit(Lesson(given.schema, task, train, threads=1)).predictor
    probabilities = rival.predict(test.features)
    assert task.merit(test.targets, probabilities) > 0.75
    assert not probabilities[:, 1].any()
    np.testing.assert_allclose(
        rival.predict(test.features.rows(slice(9))), probabilities[:9], atol=1e-6
    )


@pytest.mark.parametrize(("name", "message"), [("masked_forrest", "'forest'"), ("svm", "mean_svm")])
def test_a_bad_name_is_explained(name, message):
    with pytest.raises(InputError, match=message):
        Rival.named(name, 0)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *((name, Regression) for name in ("masked_boosting", "lightgbm", "splines", "mean_svm")),
        *((name, Survival) for name in ("cox", "xgboost")),
    ],
)
def test_rivals_learn_numbers_and_times(name, kind):
    rows, known = stays(400) if kind is Regression else follow_up(400)
    targets = known * 1e200 if kind is Regression else known[["days", "died"]].to_numpy(float)
    given, task = lesson(rows, np.zeros(400)), kind.of(targets)
    train, test = map(given.rows._replace(targets=targets).rows, np.split(np.arange(400), [300]))
    rival = Rival.named(name, 0).fit(Lesson(given.schema, task, train, threads=1)).predictor
    scores = task.score(test.targets, rival.predict(test.features))
    assert scores.get("r2", scores.get("concordance")) > 0.65


def test_a_rival_that_cannot_learn_the_task_names_those_that_can():
    with pytest.raises(
        InputError, match=r"logistic cannot learn survival\. These can: xgboost, cox"
    ):
        Rival.named("mean_logistic", 0).check_task(Survival([], []))


@pytest.mark.parametrize("imputer", ["knn", "mice"])
def test_imputers_do_not_depend_on_how_categories_are_numbered(imputer):
    rng = np.random.default_rng(0)
    codes = rng.choice(4, 200, p=[0.4, 0.3, 0.2, 0.1])
    values = np.c_[np.array([0, 3, -2, 1])[codes] + rng.normal(size=200) / 9, rng.normal(size=200)]
    values[:20, 0] = np.nan
    tables = (np.c_[values, numbers] for numbers in (codes, np.array([2, 0, 3, 1])[codes]))
    filled = [Inputs(each, [None, None, 4], "one_hot", imputer, 0)(each)[:20, 0] for each in tables]
    np.testing.assert_allclose(*filled, atol=1e-4)
