import numpy as np
import pandas as pd
import pytest
import torch
from lifelines import KaplanMeierFitter
from lifelines.utils import concordance_index
from torchsurv.metrics.auc import Auc
from torchsurv.metrics.brier_score import BrierScore
from torchsurv.metrics.cindex import ConcordanceIndex
from torchsurv.stats.ipcw import get_ipcw

from pipeline import NAIMSurvival
from pipeline.errors import InputError
from pipeline.task import censoring
from pipeline.task.survival import HazardHead
from tests.samples import follow_up

(X, Y), (NEW, NEW_Y) = follow_up(600), follow_up(seed=1)
TARGETS = NEW_Y[["days", "died"]].to_numpy(float)
HAZARD = np.exp((NEW.age.fillna(55) - 55) / 15 + (NEW.smoker == "yes")).to_numpy() / 400
TIMES = np.array([50.0, 200, 400, 700])
RISKS = 1 - np.exp(-(HAZARD * np.linspace(1, 1.01, 300))[:, None] * TIMES)  # without ties
EVENT, DAYS = torch.tensor(TARGETS[:, 1] > 0), torch.tensor(TARGETS[:, 0], dtype=torch.float32)


@pytest.fixture(scope="module")
def model():
    return NAIMSurvival.plus().fit(X, Y)


def test_concordance_and_kaplan_meier_match_lifelines_with_ties():
    tied, scores = np.c_[TARGETS[:, 0] // 50, TARGETS[:, 1]], np.log(HAZARD).round()
    expected = concordance_index(tied[:, 0], -scores, tied[:, 1])
    assert censoring.concordance(tied, scores).value == pytest.approx(expected)
    curve = KaplanMeierFitter().fit(*tied.T).survival_function_at_times(range(20))
    np.testing.assert_allclose(censoring.KaplanMeier(tied).at(np.arange(20)), curve)


def test_weighted_scores_match_torchsurv():
    times, risks = (
        torch.tensor(TIMES, dtype=torch.float32),
        torch.tensor(RISKS, dtype=torch.float32),
    )
    weights = {"weight": get_ipcw(EVENT, DAYS), "weight_new_time": get_ipcw(EVENT, DAYS, times)}
    areas = [
        censoring.auc_by(TARGETS, time, risk) for time, risk in zip(TIMES, RISKS.T, strict=True)
    ]
    np.testing.assert_allclose(
        areas, Auc()(risks, EVENT, DAYS, new_time=times, **weights), atol=1e-4
    )
    brier = BrierScore()
    brier(1 - risks, EVENT, DAYS, new_time=times, **weights)
    assert censoring.brier_by_row(TARGETS, TIMES, RISKS).mean() == pytest.approx(
        float(brier.integral()), abs=1e-4
    )
    uno = ConcordanceIndex()(risks[:, 0], EVENT, DAYS, weight=weights["weight"])
    assert censoring.weighted_concordance(TARGETS, RISKS[:, 0]) == pytest.approx(
        float(uno), abs=1e-4
    )


def test_the_loss_has_the_gradient_of_the_censored_likelihood():
    head = HazardHead.learn(TARGETS, [1.0])
    logits = torch.randn(
        1, head.width, 300, generator=torch.Generator().manual_seed(0)
    ).requires_grad_()
    log_p, wanted = head.log_distribution(logits), torch.from_numpy(head.wanted(TARGETS).T)
    losses = head.completed(wanted, log_p.detach()) * log_p, (wanted * log_p.exp()).sum(1).log()
    torch.testing.assert_close(
        *(torch.autograd.grad(x.sum(), logits, retain_graph=True) for x in losses)
    )
    torch.testing.assert_close(log_p.exp().sum(1), torch.ones(1, 300))


def test_risks_are_near_the_truth_and_leave_room_for_surviving(model, tmp_path):
    assert np.abs(model.predict_risk(NEW, TIMES) - RISKS).mean() < 0.07
    assert model.score(NEW, NEW_Y) > censoring.concordance(TARGETS, HAZARD).value - 0.02
    with pytest.warns(UserWarning, match="Follow-up ends"):
        risks = model.predict_risk(NEW, [0, 1, 100, 1000, 1e6])
    assert not risks[:, 0].any() and (np.diff(risks) >= 0).all() and risks[:, -1].min() < 0.8
    model.save(tmp_path)
    np.testing.assert_array_equal(
        NAIMSurvival.load(tmp_path).predict_risk(NEW), model.predict_risk(NEW)
    )


def test_a_structured_array_is_the_same_as_a_frame(model):
    again = NAIMSurvival.plus().fit(X, np.array(Y.to_records(index=False)))
    np.testing.assert_array_equal(again.predict(NEW), model.predict(NEW))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (Y.assign(days=Y.days - 5), "negative durations"),
        (Y.assign(days=Y.days.mask(Y.index == 3)), "missing durations.*row 3"),
        (Y.assign(died=False), "no events"),
        (Y.assign(died=np.arange(600) % 3), "one kind of event"),
        (Y[["days", "died"]], "first column must be the event"),
        (pd.Series(Y.days), "two columns"),
    ],
)
def test_bad_targets_are_refused(y, message):
    with pytest.raises(InputError, match=message):
        NAIMSurvival().fit(X, y)
