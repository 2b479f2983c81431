import numpy as np
import pandas as pd
import pytest

from pipeline.errors import InputError
from pipeline.settings.data import Column
from pipeline.table.cells import without_cells
from pipeline.table.labels import event_class, find_class, read_classes, target_column, target_kind


def classes_of(labels, stated=False, **defaults):
    cells = pd.Series(labels * 3, name="y")
    return read_classes(cells, target_column(cells, None, Column(**defaults)), stated)


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        (["0", "1", "NA"], "classes"),
        ([1.0, 2.0], "classes"),
        (["ill", "well", "3"], "classes"),
        (pd.Categorical(range(40)), "classes"),
        ([0, 1, 2, 3, 4], "either"),
        ([0, 0.5, 1, 2], "either"),
        (list(range(40)), "amounts"),
        ([f"{i},5" for i in range(10)], "amounts"),
        ([*map(str, range(40)), "unknown"], "amounts"),
    ],
)
def test_what_a_target_looks_like(labels, kind):
    assert target_kind(pd.Series(labels), Column()) == kind


def test_counts_are_classes_only_if_the_user_says_so():
    with pytest.raises(InputError, match="looks continuous"):
        classes_of(list(range(40)))
    assert classes_of(list(range(40)), stated=True)[1] == list(range(40))


def test_the_tables_markers_apply_to_the_target():
    labels, classes = classes_of(["0", "1", "-999"], missing=["-999"])
    assert (labels[:3].tolist(), classes) == ([0, 1, -1], [0, 1])


def test_spellings_of_classes():
    assert classes_of(["AA", "Aa", "aa"])[1] == ["AA", "Aa", "aa"]
    assert classes_of(["yes", "yes", " Yes", "no"])[1] == ["no", "yes"]
    assert find_class("Aa", ["AA", "Aa"], "data.positive") == 1
    assert find_class("true", ["no", "Yes"], "data.positive") == 1
    with pytest.raises(InputError, match=r"data\.positive names 'aa'"):
        find_class("aa", ["AA", "Aa"], "data.positive")


def test_a_remark_among_the_labels_is_handed_on_by_its_line_alone():
    cells = pd.Series(["a", "b"] * 3 + ["Mr O'Neil's secret"], name="y").rename_axis("line")
    with pytest.raises(InputError, match="secret") as refusal:
        read_classes(cells, Column())
    handed_on = without_cells(str(refusal.value))
    assert "line 6" in handed_on and "Neil" not in handed_on


@pytest.mark.parametrize(
    ("event", "other"),
    [
        ("died", "survived"),
        ("case", "control"),
        ("fraud", "legit"),
        ("Yes", "no"),
        ("ckd", "notckd"),
        ("relapse", "no relapse"),
        ("no-show", "none"),
        (True, False),
        (1, 0),
        (2, 1),
    ],
)
def test_the_event_is_found_by_its_meaning_even_if_it_is_common(event, other):
    assert event_class([event, other], [90, 10]) == 0
    assert event_class([other, event], [10, 90]) == 1


def test_otherwise_the_event_is_the_rarer_class():
    assert event_class(["a", "b"], np.array([10, 90])) == 0
