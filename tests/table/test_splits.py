import numpy as np

from pipeline.settings.params import Split
from pipeline.table.splits import Keys, plan_split

LABELS = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [800, 197, 3]))
KEY = np.random.default_rng(1).integers(200, size=1000).astype(float)


def fold_rows(labels, key, split, folds=1, number=0):
    fold, parts = plan_split(labels, Keys(key), split, folds).folds[number], np.full(len(key), -1)
    parts[fold.train], parts[fold.test] = 1 - fold.lots, 2
    return parts


def test_the_default_split_is_stratified_and_a_rare_class_reaches_every_part():
    parts = fold_rows(LABELS, KEY, Split())
    assert np.bincount(parts[LABELS == 0]).tolist() == [520, 120, 160]
    assert sorted(parts[LABELS == 2]) == [0, 1, 2]
    assert (parts != fold_rows(LABELS, KEY, Split(seed=1))).any()


def test_a_group_stays_on_one_side():
    for parts in (
        fold_rows(LABELS, KEY, Split(group="g")),
        fold_rows(LABELS, KEY, Split(group="g"), 5, 2),
    ):
        assert all(len(set(parts[group == KEY])) == 1 for group in set(KEY))
        np.testing.assert_allclose(np.bincount(parts) / 1000, [0.65, 0.15, 0.2], atol=0.03)


def test_by_time_training_precedes_validation_precedes_test():
    for parts in (
        fold_rows(LABELS, KEY, Split(time="t")),
        fold_rows(LABELS, KEY, Split(time="t"), 5, 2),
    ):
        assert KEY[parts == 0].max() < KEY[parts == 1].min()
        assert KEY[parts == 1].max() < KEY[parts == 2].min()


def test_folds_test_each_row_once():
    assert (sum(fold_rows(LABELS, KEY, Split(), 5, fold) == 2 for fold in range(5)) == 1).all()
