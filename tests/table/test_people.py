import numpy as np
import pandas as pd
import pytest

from pipeline.errors import InputError
from pipeline.settings.data import Column
from pipeline.table.inference import infer_schema
from pipeline.table.people import find_group


def visits(name, people, each, spell=int):
    rng, person = np.random.default_rng(0), np.repeat(np.arange(people), each)
    return pd.DataFrame(
        {
            "pulse": rng.normal(70, 9, len(person)),
            "height": rng.normal(170, 9, people)[person],
            name: [spell(1000 + number) for number in person],
        }
    )


def group_of(table, named=None, **types):
    schema = infer_schema(table, {name: Column(type=kind) for name, kind in types.items()})
    return find_group(table, schema, named, types), schema.features


@pytest.mark.parametrize(
    ("name", "people", "each"),
    [("patient_id", 150, 6), ("PatientID", 12, 40), ("Subject", 40, 25), ("record_id", 99, 3)],
)
def test_a_repeating_identifier_is_the_group_and_no_feature(name, people, each):
    group, features = group_of(visits(name, people, each))
    assert (group.name, features) == (name, ["pulse", "height"])
    assert np.bincount(group.codes).tolist() == [each] * people
    assert f"in {people} groups" in group.note


def test_a_person_comes_before_an_admission_and_a_gap_stands_alone():
    table = visits("patient_id", 30, 4).assign(admission_id=np.arange(120) // 2)
    table.loc[:1, "patient_id"] = None
    group, _ = group_of(table)
    assert (group.name, len(set(group.codes))) == ("patient_id", 32)


def test_unique_ids_and_wards_make_no_group():
    assert group_of(visits("patient_id", 50, 1))[0] is None
    assert group_of(visits("ward_id", 30, 10)) == (None, ["pulse", "height", "ward_id"])
    assert group_of(visits("code", 30, 10, "K{}".format).drop(columns="height"))[0] is None


@pytest.mark.parametrize(("name", "spell"), [("unit_id", int), ("code", "K{}".format)])
def test_a_column_that_could_be_people_or_wards_is_a_question(name, spell):
    table = visits(name, 30, 25, spell)
    with pytest.raises(InputError, match=f"'{name}' repeats.*--id.*--categorical"):
        group_of(table)
    assert group_of(table, **{name: "id"})[0].name == name
    assert group_of(table, **{name: "categorical"})[0] is None
    assert group_of(table, named=name)[0].name == name
