import numpy as np
import pytest

from pipeline.errors import InputError
from pipeline.predictor.learner import Lesson
from pipeline.task.classification import Classification
from pipeline.trial.rivals import Rival
from tests.samples import features_and_labels, lesson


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
