import multiprocessing
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from pipeline import NAIMClassifier
from pipeline.errors import InputError
from pipeline.model.operations import without_kernels
from tests.samples import features_and_labels, patients

X, Y = features_and_labels()
NEW, NEW_Y = features_and_labels(seed=1)
CANNOT_PASS = {
    "check_sample_weight_equivalence_on_dense_data": "a repeated row falls into other minibatches",
}


def quick(**settings):
    return NAIMClassifier(
        **{"layers": 1, "d_feedforward": 16, "max_epochs": 15, "learning_rate": 0.02} | settings
    )


@pytest.fixture(scope="module")
def model():
    return quick().fit(X, Y)


@parametrize_with_checks([quick()], expected_failed_checks=lambda _: CANNOT_PASS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("make", [NAIMClassifier, NAIMClassifier.plus])
def test_defaults_learn_from_a_hundred_rows(make):
    probabilities = make().fit(X[:100], Y[:100]).predict_proba(NEW)
    assert roc_auc_score(NEW_Y, probabilities[:, 1]) > 0.78


def test_it_works_in_scikit_learns_tools():
    numbers = X[["age", "pressure"]]
    assert cross_val_score(make_pipeline(StandardScaler(), quick()), numbers, Y, cv=2).min() > 0.65
    search = GridSearchCV(
        quick(), {"learning_rate": [1e-7, 0.02]}, cv=2, n_jobs=2, scoring="roc_auc"
    )
    assert search.fit(X, Y).best_params_ == {"learning_rate": 0.02}


def test_threads_and_thread_counts_give_the_same_result(model):
    with ThreadPoolExecutor(3) as pool:
        others = list(pool.map(lambda n_jobs: quick(n_jobs=n_jobs).fit(X, Y), [1, 2, None]))
    for other in others:
        np.testing.assert_allclose(other.predict_proba(NEW), model.predict_proba(NEW), atol=1e-6)


def test_a_forked_worker_can_predict(model):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        probabilities = pool.apply_async(model.predict_proba, (NEW,)).get(timeout=60)
    np.testing.assert_allclose(probabilities, model.predict_proba(NEW), atol=1e-5)


def test_the_pytorch_path_trains_to_the_same_model():
    def fit():
        return (
            NAIMClassifier.plus(max_epochs=2, dropout=0.1, learning_rate=1e-3)
            .fit(X, Y)
            .predict_proba(NEW)
        )

    with without_kernels():
        expected = fit()
    np.testing.assert_allclose(fit(), expected, atol=2e-3)


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame[frame.columns[::-1]].assign(extra=1, outcome="x"),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype("category"),
        lambda frame: frame.astype(object).where(frame.notna(), None),
        lambda frame: frame.astype(object).where(frame.notna(), pd.NA),
        lambda frame: frame.astype("str").fillna("N/A").rename(columns=str.upper),
        lambda frame: frame.to_numpy(),
    ],
)
def test_any_form_of_the_table_gives_the_same_result(model, change):
    np.testing.assert_array_equal(model.predict_proba(change(NEW)), model.predict_proba(NEW))


def test_what_is_stored_behind_a_missing_cell_does_not_matter(model):
    gaps = NEW["age"].isna().to_numpy()
    masked = NEW.assign(age=pd.arrays.FloatingArray(NEW["age"].fillna(1e9).to_numpy(), gaps))
    np.testing.assert_array_equal(model.predict_proba(masked), model.predict_proba(NEW))


def test_an_unseen_category_is_missing(model):
    expected = model.predict_proba(NEW.assign(ward=None))
    np.testing.assert_array_equal(model.predict_proba(NEW.assign(ward="west")), expected)
    np.testing.assert_array_equal(
        model.predict_proba(NEW.drop(columns="ward"), absent=["ward"]), expected
    )


def test_faults_in_new_rows_are_named(model):
    with pytest.raises(InputError, match=r"'pressure' is absent.*'presure'"):
        model.predict(NEW.rename(columns={"pressure": "presure"}))
    with pytest.raises(InputError, match=r"'age' holds infinity.*row 3"):
        model.predict(NEW.assign(age=NEW["age"].mask(NEW.index == 3, np.inf)))


def test_one_row_or_none(model):
    assert model.predict(NEW[:0]).shape == (0,)
    singles = [model.predict_proba(NEW[i : i + 1])[0] for i in range(20)]
    np.testing.assert_allclose(singles, model.predict_proba(NEW[:20]), atol=1e-6)


@pytest.mark.parametrize("make", [quick, lambda: quick(scaling="minmax"), NAIMClassifier.plus])
def test_odd_columns_give_finite_probabilities(make):
    odd = {"empty": np.nan, "no_words": pd.Categorical([None] * 300), "same": 3.0}
    train = X.assign(**odd, huge=X.age * 1e300, tiny=X.age * 1e-300, clock=X.age + 1.7e18)[:33]
    model = make().fit(train, Y[:33])
    far = train.assign(empty=5, no_words="x", same=-1e308, huge=-1e308, tiny=1e308)
    for rows in train, far, train.mask(np.ones(train.shape, bool)):
        assert np.isfinite(model.predict_proba(rows)).all()
    assert make().fit(X[["age"]][:30], Y[:30]).predict(X[:1]).shape == (1,)


def test_an_id_is_left_out_and_said_so():
    with pytest.warns(UserWarning, match="patient_id"):
        model = quick(max_epochs=1).fit(patients().drop(columns="outcome"), Y)
    assert list(model.left_out_) == ["patient_id"]
    with warnings.catch_warnings(action="error"):
        quick(max_epochs=1, columns={"patient_id": "id", "age": "categorical"}).fit(patients(), Y)


@pytest.mark.parametrize(
    ("settings", "labels", "message"),
    [
        ({}, Y.mask(Y.index == 0), "missing labels"),
        ({}, ["a"] * 300, "only one class"),
        ({}, np.linspace(0, 1, 300), "continuous"),
        ({"heads": 4}, Y, "must divide"),
        ({"batch_size": 0}, Y, "batch_size"),
        ({"class_weight": {"ill": 2}}, Y, "class_weight names 'ill'"),
        ({"learning_rate": 1e30}, Y, "stopped being finite"),
    ],
)
def test_bad_fits_are_refused(settings, labels, message):
    with pytest.raises(ValueError, match=message):
        quick(**settings).fit(X, labels)


def test_weights_shift_the_probabilities(model):
    by_class = quick(class_weight={"sick": 9}).fit(X, Y).predict_proba(NEW)
    by_row = quick().fit(X, Y, np.where(Y == "sick", 9, 1)).predict_proba(NEW)
    np.testing.assert_allclose(by_class, by_row, atol=1e-5)
    assert by_class[:, 0].mean() > model.predict_proba(NEW)[:, 0].mean() + 0.15


def test_fit_chooses_a_threshold_when_asked():
    rare = np.where((Y == "sick") & (X.index % 5 == 0), "sick", "well")
    plain, cut = (NAIMClassifier.plus(**given).fit(X, rare) for given in ({}, {"decision": "auto"}))
    assert plain.threshold_ is None and (plain.predict(NEW) == "sick").mean() < 0.05
    assert (cut.predict(NEW)[NEW_Y == "sick"] == "sick").mean() > 0.5
