import numpy as np
import pytest

from pipeline.errors import InputError
from pipeline.evaluation.rivals import Rival
from pipeline.model.scoring import roc_auc
from pipeline.table.dataset import Labelled
from pipeline.table.inference import infer_schema
from tests.samples import features_and_labels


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
    # Class 1 is absent, and must still get its column.
    table = Labelled(infer_schema(rows, {}).parse(rows), 2 * (labels == "well").to_numpy(int))
    train, validation, test = map(table.rows, np.split(np.arange(500), [250, 350]))
    rival = Rival.named(name).fit(train, validation, 3, seed=0, threads=1)
    probabilities = rival.probabilities(test.features)
    assert roc_auc(test.labels, probabilities) > 0.75
    assert not probabilities[:, 1].any()
    np.testing.assert_allclose(
        rival.probabilities(test.features.rows(slice(9))), probabilities[:9], atol=1e-6
    )


@pytest.mark.parametrize(("name", "message"), [("masked_forrest", "'forest'"), ("svm", "mean_svm")])
def test_a_bad_name_is_explained(name, message):
    with pytest.raises(InputError, match=message):
        Rival.named(name)
