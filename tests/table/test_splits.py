import numpy as np
import pytest

from pipeline.errors import InputError
from pipeline.settings.params import Split
from pipeline.table.splits import Keys, Plan, lowest_lots, plan_split

LABELS = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [800, 195, 5]))
GROUPS = np.random.default_rng(1).integers(200, size=1000)
TIMES = GROUPS + np.random.default_rng(2).integers(30, size=1000).astype(float)


def parts(fold, rows=1000):
    """0 for training, 1 for validation, 2 for test."""
    found = np.full(rows, -1)
    found[fold.train], found[fold.test] = lowest_lots(fold.lots, Split().validation_share), 2
    return found


def test_one_split_is_stratified_and_seeded():
    found, other = (parts(plan_split(LABELS, Keys(), Split(seed=s), 1).folds[0]) for s in (0, 1))
    assert np.bincount(found).tolist() == [650, 150, 200]
    assert np.bincount(LABELS[found == 2]).tolist() == [160, 39, 1]
    assert (found != other).mean() > 0.3


@pytest.mark.parametrize("keys", [Keys(), Keys(GROUPS)])
def test_folds_test_each_row_once_and_the_final_model_gets_all(keys, tmp_path):
    plan_split(LABELS, keys, Split(), 4).save(tmp_path / "plan.npz")
    plan = Plan.load(tmp_path / "plan.npz")
    assert (sum(parts(fold) == 2 for fold in plan.folds) == 1).all()
    assert len(plan.folds) == 4 and len(plan.final.train) == 1000


@pytest.mark.parametrize("folds", [1, 5])
def test_a_group_stays_on_one_side(folds):
    found = parts(plan_split(LABELS, Keys(GROUPS), Split(), folds).folds[-1])
    assert all(len(set(found[group == GROUPS])) == 1 for group in set(GROUPS))
    np.testing.assert_allclose(np.bincount(found) / 1000, [0.65, 0.15, 0.2], atol=0.04)


@pytest.mark.parametrize("folds", [1, 5])
def test_by_time_training_precedes_validation_precedes_test(folds):
    for fold in plan_split(LABELS, Keys(times=TIMES), Split(time="t"), folds).folds:
        first, second, third = (TIMES[parts(fold) == part] for part in range(3))
        assert first.max() < second.min() and second.max() < third.min()


@pytest.mark.parametrize("folds", [1, 5])
def test_with_group_and_time_new_groups_are_tested_in_the_future(folds):
    for fold in plan_split(LABELS, Keys(GROUPS, TIMES), Split(time="t"), folds).folds:
        assert TIMES[fold.train].max() < TIMES[fold.test].min()
        assert not set(GROUPS[fold.train]) & set(GROUPS[fold.test])


def test_named_test_rows_take_their_groups_out_of_training():
    named = np.arange(1000) < 50
    (fold,) = plan_split(LABELS, Keys(GROUPS, named_test=named), Split(), 5).folds
    assert fold.test.tolist() == list(range(50))
    assert not set(GROUPS[fold.train]) & set(GROUPS[named])


def test_few_groups_are_left_out_in_turn_by_name():
    plan = plan_split(LABELS, Keys(GROUPS % 3, group_names=["a", "b", "c"]), Split(), 5)
    assert {fold.name: set(GROUPS[fold.test] % 3) for fold in plan.folds} == {
        "a": {0},
        "b": {1},
        "c": {2},
    }


@pytest.mark.parametrize("keys", [Keys(), Keys(GROUPS)])
@pytest.mark.parametrize("folds", [1, 5])
def test_appending_rows_moves_no_test_row_and_hardly_any_other(keys, folds):
    before = parts(
        plan_split(LABELS[:970], keys.rows(np.arange(970)), Split(), folds).folds[0], 970
    )
    after = parts(plan_split(LABELS, keys, Split(), folds).folds[0])[:970]
    assert ((before == 2) == (after == 2)).all() and (before != after).mean() < 0.015


def test_an_impossible_split_is_named():
    with pytest.raises(InputError, match="no rows to train on"):
        plan_split(LABELS, Keys(np.zeros(1000, int)), Split(), 5)
