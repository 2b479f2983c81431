import numpy as np
import pytest
from sklearn import metrics

from pipeline.settings.params import Decision
from pipeline.task.classification import Classification

BINARY = Classification(np.arange(2))


def score(labels, probabilities, threshold, positive=1):
    task = Classification(np.arange(probabilities.shape[1]), positive)
    return task.score(labels, probabilities, threshold)


def choose_threshold(labels, probabilities, metric, positive=1):
    task = Classification(np.arange(2), positive)
    return task.choose_threshold(labels, probabilities, Decision(metric=metric))


def sample(classes, rows=400):
    rng = np.random.default_rng(classes)
    probabilities = (
        rng.dirichlet(np.arange(classes, 0, -1.0) ** 2, rows).round(2) + 0.001
    )  # with ties
    probabilities /= probabilities.sum(1, keepdims=True)
    return np.array([rng.choice(classes, p=row) for row in probabilities]), probabilities


@pytest.mark.parametrize("classes", [2, 4])
def test_scores_match_scikit_learn(classes):
    labels, probabilities = sample(classes)
    predicted = probabilities.argmax(1)
    scores = probabilities[:, 1] if classes == 2 else probabilities
    average = {"average": "binary" if classes == 2 else "macro", "zero_division": 0}
    tables = metrics.multilabel_confusion_matrix(labels, predicted)[classes == 2 :]
    (true_negatives, false_positives), (false_negatives, _) = tables.transpose(1, 2, 0)
    found = score(labels, probabilities, None)
    del found["calibration_slope"], found["observed_to_expected"]
    assert found == pytest.approx(
        {
            "roc_auc": metrics.roc_auc_score(labels, scores, multi_class="ovr"),
            "average_precision": metrics.average_precision_score(labels, scores),
            "log_loss": metrics.log_loss(labels, probabilities),
            "brier": metrics.brier_score_loss(labels, scores),
            "accuracy": metrics.accuracy_score(labels, predicted),
            "balanced_accuracy": metrics.balanced_accuracy_score(labels, predicted),
            "precision": metrics.precision_score(labels, predicted, **average),
            "recall": metrics.recall_score(labels, predicted, **average),
            "specificity": np.mean(true_negatives / (true_negatives + false_positives)),
            "negative_predictive_value": np.mean(
                true_negatives / (true_negatives + false_negatives)
            ),
            "f1": metrics.f1_score(labels, predicted, **average),
            "mcc": metrics.matthews_corrcoef(labels, predicted),
        }
    )


def test_a_class_absent_from_the_rows_is_skipped():
    labels, probabilities = sample(4)
    assert np.isfinite(
        list(score(labels[labels < 3], probabilities[labels < 3], None).values())
    ).all()


@pytest.mark.parametrize("metric", ["balanced_accuracy", "f1", "mcc", "accuracy"])
@pytest.mark.parametrize("positive", [0, 1])
def test_the_threshold_is_the_best_for_its_metric(metric, positive):
    labels, probabilities = sample(2)
    best = max(
        score(labels, probabilities, cut, positive)[metric]
        for cut in np.unique(probabilities[:, 1])[1:]
    )
    chosen = choose_threshold(labels, probabilities, metric, positive)
    assert score(labels, probabilities, chosen, positive)[metric] == pytest.approx(best)


def test_by_default_a_rare_class_gets_predicted():
    rng = np.random.default_rng(0)
    risk = rng.uniform(0, 0.2, 500)
    labels, probabilities = (rng.random(500) < risk).astype(int), np.c_[1 - risk, risk]
    assert (
        0.1
        < BINARY.decide(probabilities, choose_threshold(labels, probabilities, "auto")).mean()
        < 0.9
    )
    assert choose_threshold(np.arange(500) % 2, probabilities, "auto") is None


@pytest.mark.parametrize("positive", [0, 1])
def test_a_stated_risk_is_of_the_positive_class(positive):
    (labels, probabilities), task = sample(2), Classification(np.arange(2), positive)
    cut = task.choose_threshold(labels, probabilities, Decision(threshold=0.205))
    said = task.decide(probabilities, cut) == positive
    assert (said == (probabilities[:, positive] >= 0.205)).all()


@pytest.mark.parametrize("positive", [0, 1])
def test_a_sensitivity_is_reached_on_new_rows(positive):
    task, rng = Classification(np.arange(2), positive), np.random.default_rng(0)

    def rows(count):
        risks = rng.uniform(size=count)
        return (rng.random(count) < risks).astype(int), np.c_[1 - risks, risks]

    decision, new = Decision(threshold={"sensitivity": 0.9}), rows(5000)
    cuts = [task.choose_threshold(*rows(100), decision) for _ in range(200)]
    found = [np.mean(task.decide(new[1], cut)[new[0] == positive] == positive) for cut in cuts]
    assert 0.9 <= np.mean(found) <= 0.93


def test_a_threshold_needs_two_classes():
    with pytest.raises(ValueError, match="two classes"):
        Classification(np.arange(4)).choose_threshold(*sample(4), Decision(threshold=0.2))
