import numpy as np
import pandas as pd
import pytest

from pipeline.errors import InputError
from pipeline.settings.checking import checked
from pipeline.settings.data import Column, Data
from pipeline.settings.params import Rule, Split, Validate, load_params
from pipeline.table.cells import without_cells
from pipeline.table.inference import infer_schema
from pipeline.table.records import parse_records
from pipeline.task.dataset import Dataset
from pipeline.task.expectations import run_checks
from pipeline.task.leaks import likely_leaks
from pipeline.task.loading import read_dataset
from tests.samples import patients


def parse(cells, **column):
    frame = pd.DataFrame({"x": cells})
    return infer_schema(frame, {"x": Column(**column)}).parse(frame)


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("x", ["1", "2.5", "N/A", "."], "numeric"),
        ("x", ["", "?"], "numeric"),
        ("x", ["none", "mild", "None"], "categorical"),
        ("zip", ["00501", "10001", "00501"], "categorical"),
        ("x", [True, False], "categorical"),
        ("x", ["2024-01-31", "2024-02-01 10:30"], "date"),
        ("patient_id", [7, 3, 9], "id"),
        ("ward_id", [1, 2, 1, 2] * 10, "categorical"),
        ("Unnamed: 0", [0, 1, 2], "id"),
        ("x", [f"K{i}Z" for i in range(30)], "id"),
        ("x", [f"seen on visit {i}" for i in range(30)], "ignore"),
        ("income", list(range(1000, 4000, 97)), "numeric"),
    ],
)
def test_types_are_inferred(name, cells, kind):
    assert infer_schema(pd.DataFrame({"other": 0.5, name: cells}), {}).columns[name].type == kind


def test_spellings_of_a_category_are_one_and_leading_zeros_stay():
    features = parse(
        pd.Series([1, 1.0, "1", " 1.0", "01", "None", None, pd.NA], dtype=object),
        type="categorical",
    )
    assert features.categories[0] == ["01", "1", "none"]
    np.testing.assert_array_equal(features.values[:, 0], [1, 1, 1, 1, 0, 2, np.nan, np.nan])


def test_markers_can_be_added_and_taken_away():
    np.testing.assert_array_equal(
        parse(["0.0", "-999", "<5", "3"], type="numeric", missing=[0, -999, "<5"]).values[:, 0],
        [np.nan] * 3 + [3],
    )
    assert parse(["NA", "EU", "?"], keep=["NA"]).categories[0] == ["eu", "na"]


def test_quantities_with_units_are_not_taken_for_text():
    with pytest.raises(InputError, match=r"should hold numbers.*'0 kg'"):
        parse([f"{i} kg" for i in range(30)])


def test_an_ambiguous_comma_needs_the_setting():
    with pytest.raises(InputError, match=r"column 'x' has commas.*data\.decimal"):
        parse(["1,234", "5,678"])
    assert parse(["1,234"], decimal=",").values[0, 0] == 1.234
    assert parse(["1,234"], decimal=".").values[0, 0] == 1234


def test_other_columns_settle_a_point_between_thousands():
    frame = pd.DataFrame({"a": ["1.234", "950"], "b": ["0,5", "2,25"]})
    np.testing.assert_array_equal(
        infer_schema(frame, {}).parse(frame).values, [[1234, 0.5], [950, 2.25]]
    )


@pytest.mark.parametrize(
    "dates",
    [
        ["31/01/2024", "02/03/2024"],
        ["1/31/2024", "3/2/2024"],
        ["31.01.2024", "02.03.2024"],
        ["2024/01/31", "2024/03/02"],
        ["31 Jan 2024", "March 2, 2024"],
        pd.to_datetime(["2024-01-31", "2024-03-02"]),
    ],
)
def test_dates_become_seconds(dates):
    assert parse(dates).values[:, 0].tolist() == [1706659200, 1709337600]


def test_an_unsettled_date_order_needs_the_setting():
    with pytest.raises(InputError, match=r"data\.date_order"):
        parse(["01/02/2024", "03/04/2024"])
    assert parse(["02/03/2024"], date_order="day_first").values[0, 0] == 1709337600


def test_listed_columns_are_a_contract():
    frame = pd.DataFrame({"sex": ["0", "1"], "age": ["old", "young"]})
    with pytest.raises(InputError, match=r"'weight' is listed in data\.columns.*remove"):
        infer_schema(frame, {"weight": Column(type="numeric")})
    with pytest.raises(InputError, match="'sex' has changed type"):
        infer_schema(frame, {"sex": Column(type="categorical", cells="text")})
    with pytest.raises(InputError, match="'age' should hold numbers"):
        infer_schema(frame, {"age": Column(type="numeric")}).parse(frame)


def test_too_many_features_are_refused():
    with pytest.raises(InputError, match="more than 2,000 features"):
        infer_schema(pd.DataFrame(np.ones((2, 2100))).add_prefix("x"), {})


def test_a_request_may_omit_keys_but_not_misspell_them():
    schema = infer_schema(pd.DataFrame({"age": [1.5], "weight": [2.5]}), {})
    np.testing.assert_array_equal(
        parse_records([{"age": 3}, {}], schema).values, [[3, np.nan], [np.nan] * 2]
    )
    assert parse_records([{"age": 3, "weight": None, "note": "x"}], schema).values[0, 0] == 3
    for records in [{"age": 1, "wieght": 2}], [{"age": 1, "weight": 2}, {"age": 1, "wieght": 2}]:
        with pytest.raises(InputError, match=r"'wieght'\. Did you mean 'weight'"):
            parse_records(records, schema)


@pytest.fixture
def table(tmp_path):
    frame = patients()
    frame.loc[5, "age"] = 170
    frame["bill"] = np.where(frame.outcome == "sick", np.arange(300) + 0.5, np.nan)
    frame.to_csv(tmp_path / "t.csv", index=False)
    return read_dataset(Data(path=str(tmp_path / "t.csv"), target="outcome"), Split())


def test_a_dataset_comes_back_from_parquet(table, tmp_path):
    table[0].save(tmp_path / "t.parquet")
    loaded = Dataset.load(tmp_path / "t.parquet")
    np.testing.assert_array_equal(loaded.features.values, table[0].features.values)
    assert (loaded.schema, loaded.features.categories) == (
        table[0].schema,
        table[0].features.categories,
    )


def test_a_gap_that_gives_the_label_away_is_a_likely_leak(table):
    assert list(likely_leaks(table[0])) == ["bill"]


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        (
            Validate(columns={"age": Rule(min=0, max=120)}),
            ["'age'", "at most 120", "'170.0' (line 7)"],
        ),
        (Validate(columns={"ward": Rule(allowed=["North", "South"])}), ["'ward'", "'east' (line"]),
        (Validate(max_missing=0.3), ["'bill'", "at most 30% missing"]),
        (Validate(min_rows=301), ["300 labelled rows", "validate.min_rows"]),
        (Validate(labels=["sick", "dead"]), ["'outcome'", "'well' (line"]),
    ],
)
def test_each_rule_can_fail(table, rules, expected):
    (problem,) = [check.problem for check in run_checks(*table, rules)[0] if check.problem]
    assert all(part in problem for part in expected), problem
    assert "' (line" not in without_cells(problem)


def test_dates_in_params_need_no_quotes(tmp_path):
    days = ["01/03/2024", "25/03/2024", "01/01/1900"]
    patients(60).assign(day=days * 20).to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "params.yaml").write_text(
        f"data: {{path: '{tmp_path / 't.csv'}', target: outcome, missing: [1900-01-01]}}\n"
        "validate: {columns: {day: {allowed: [2024-03-01]}}}\nmodels: {naim: {}}\n"
    )
    params = load_params(tmp_path / "params.yaml")
    checks, _ = run_checks(*read_dataset(params.data, params.split), params.rules)
    assert "in 20 of 60 rows" in checks[-1].problem


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"max_rows": 5}, "max_rows must not be under min_rows"),
        ({"columns": {"age": {"min": 9, "max": 1}}}, r"age: min \(9\) must not be over max"),
    ],
)
def test_rules_that_nothing_could_meet_are_refused(rules, message):
    with pytest.raises(InputError, match=message):
        checked(Validate, rules)


def test_rules_that_hold_pass(table):
    rules = Validate(labels=["Sick", "well"], columns={"age": Rule(min=20, max_missing=0.2)})
    checks, suite = run_checks(*table, rules)
    assert [check.problem for check in checks] == [None] * 4
    assert len(suite["expectations"]) == 4
