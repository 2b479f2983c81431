"""What a cell is read as: guessed once from the training table, then replayed."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from pipeline.errors import InputError
from pipeline.settings.data import Column
from pipeline.table.cells import match_categories
from pipeline.table.inference import infer_schema
from pipeline.table.notes import reading_notes
from pipeline.table.schema import Schema

LAB = [f"{value / 10}" for value in range(11, 41)]


def learn(cells, separator=None, **column):
    return infer_schema(pd.DataFrame({"x": cells}), {"x": Column(**column)}, separator=separator)


def read(cells, schema=None):
    """Numbers, or for a categorical column each cell's key."""
    features = (schema or learn(cells)).parse(pd.DataFrame({"x": cells}))
    values = features.values[:, 0].tolist()
    if features.categories:
        return [None if np.isnan(code) else features.categories[0][int(code)] for code in values]
    return [None if np.isnan(value) else value for value in values]


def days(cells, schema=None):
    return [str(pd.Timestamp(seconds, unit="s")) for seconds in read(cells, schema)]


def notes(cells, **column):
    return " ".join(reading_notes(pd.DataFrame({"x": cells}), learn(cells, **column)))


def test_a_date_in_another_order_is_refused_and_moves_no_other():
    schema = learn(["25/03/2023", "07/11/2023"])
    assert days(["01/12/2023"], schema) == ["2023-12-01 00:00:00"]
    with pytest.raises(InputError, match=r"order, day_first: '05/13/2023' \(row 1\)\."):
        read(["01/12/2023", "05/13/2023"], schema)


def test_a_stated_order_outranks_the_cells():
    frame = pd.DataFrame({"x": ["01/12/2023", "05/13/2023"]})
    with pytest.raises(InputError, match="'05/13/2023'"):
        infer_schema(frame, {}, Column(date_order="day_first"))


def test_without_a_stored_order_each_date_must_settle_itself():
    schema = learn(["2023-03-25"])
    assert days(["25/03/2023"], schema) == ["2023-03-25 00:00:00"]
    with pytest.raises(InputError, match=r"'01/02/2023'.*date_order"):
        read(["25/03/2023", "01/02/2023"], schema)


def test_a_decimal_comma_in_one_row_moves_no_other():
    assert read(["2.125", "50,5"], learn(["0.937", "2.916"])) == [2.125, 50.5]


def test_thousands_are_read_only_where_training_had_them():
    assert read(["2,125"], learn(["1,250.5", "3"])) == [2125]
    for trained_on, cell in (["0.5"], "2,125"), (["0,5"], "2.125"), ([1, 2], "2,125"):
        with pytest.raises(InputError, match="decimals or thousands"):
            read([cell], learn(trained_on))


@pytest.mark.parametrize("codes", [None, "ignore", "numeric"])
def test_a_column_of_codes_is_no_evidence_of_decimal_commas(codes):
    frame = pd.DataFrame({"dose": ["1.100", "1.101"], "codes": ["1,2", "3,1"]})
    schema = infer_schema(frame, {"codes": Column(type=codes)})
    assert schema.parse(frame).values[:, 0].tolist() == [1.1, 1.101]


def test_among_large_whole_numbers_a_later_point_is_a_question():
    schema = learn([950, 45200])
    assert read(["12.5", "3", 45.125], schema) == [12.5, 3, 45.125]
    with pytest.raises(InputError, match=r"decimals or thousands: '45\.200' \(row 1\)"):
        read(["950", "45.200"], schema)
    with pytest.raises(InputError, match="decimals or thousands"):
        read(["45.000"], schema)
    assert read(["45.000", "1200.000"]) == [45, 1200]
    assert read(["45.200"], learn([950, 45200], decimal=",")) == [45200]


def test_real_decimal_commas_settle_another_columns_points():
    frame = pd.DataFrame({"income": ["1.100", "76.630"], "cost": ["142,57", "0,5"]})
    for separator, income in (None, 1100), (";", 1100), (",", 1.1):
        assert infer_schema(frame, {}, separator=separator).parse(frame).values[0, 0] == income


def test_ticked_options_are_categories():
    ticks = ["1", "1,2", "2", "2,3"]
    assert read(ticks, learn(ticks, ",")) == ticks
    assert read(["1,2,3", "1", "2"]) == ["1,2,3", "1", "2"]
    assert "ticked options" in notes(ticks)
    assert read(ticks, learn(ticks, ";")) == [1, 1.2, 2, 2.3]
    assert read(["37,5", "38"], learn(["37,5", "38"], ",")) == [37.5, 38]


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        (["1.250", "45.200", "950"], ","),
        (["1.250", "45.200"], ";"),
        (["2.125", "3.250", "4.375", "50,5"], ","),
    ],
)
def test_points_that_could_group_thousands_are_a_question(cells, separator):
    with pytest.raises(InputError, match=r"decimals or thousands.*data\.decimal"):
        learn(cells, separator)


def test_the_question_about_points_has_answers():
    assert read(["1.250", "950"], learn(["1.250", "950"], decimal=",")) == [1250, 950]
    assert read(["1.250", "950"], learn(["1.250", "950"], decimal=".")) == [1.25, 950]


def test_a_typed_cell_is_never_read_again_as_text():
    cells = pd.Series([1.015, "3,5", Decimal("1.250"), None], dtype=object)
    assert read(cells, learn(cells, decimal=",")) == [1.015, 3.5, 1.25, None]


def test_two_digit_years_follow_a_stored_rule():
    born = ["25/03/45", "14/07/77", "01/02/05"]
    assert [day[:4] for day in days(born)] == ["1945", "1977", "2005"]
    assert "two-digit years are read as 1926 to 2025" in notes(born)
    assert days(["25/03/45"], learn(born, first_year=2000))[0][:4] == "2045"
    assert days(["25/03/45"], learn(["1950-01-31"]))[0][:4] == "1945"


def test_a_year_that_could_come_first_is_a_question():
    dates = ["23-03-04", "23-11-25", "24-01-02"]
    with pytest.raises(InputError, match="year_first"):
        read(dates)
    assert days(dates, learn(dates, date_order="year_first"))[0] == "2023-03-04 00:00:00"
    assert days([f"{day}/03/22" for day in range(11, 20)])[0] == "2022-03-11 00:00:00"


@pytest.mark.parametrize(
    ("cell", "time"),
    [
        ("03APR2022", "00:00:00"),
        ("03apr2022", "00:00:00"),
        ("3-Apr-22", "00:00:00"),
        ("Sunday, April 3rd, 2022", "00:00:00"),
        (datetime.date(2022, 4, 3), "00:00:00"),
        ("03APR2022:10:35:16", "10:35:16"),
        ("2022-04-03 12:35:16+02", "10:35:16"),
        ("2022/4/3 5:35 AM -05:00", "10:35:00"),
        ("3 April 2022 12:05 am", "00:05:00"),
        (pd.Timestamp("2022-04-03 12:35", tz="Europe/Paris"), "10:35:00"),
    ],
)
def test_spellings_of_dates(cell, time):
    assert days([cell]) == [f"2022-04-03 {time}"]


def test_a_date_can_mark_a_gap():
    cells = pd.to_datetime(["1900-01-01", "1970-01-02"])
    assert read(cells, learn(cells, missing=["1900-01-01"])) == [None, 86400]


@pytest.mark.parametrize(
    "cells",
    [
        ["10:35", "0:00:30"],
        ["10:35 am", "0 days 00:00:30"],
        pd.to_timedelta([38100, 30], unit="s"),
        [datetime.time(10, 35), datetime.time(0, 0, 30)],
    ],
)
def test_times_and_durations_are_seconds(cells):
    assert read(cells) == [38100, 30]


def test_titres_are_no_times():
    assert read(["1:20", "1:40", "1:80"]) == ["1:20", "1:40", "1:80"]


def test_detection_limits_lie_just_beyond_and_are_counted():
    cells = ["<0.5", "0.5", "20", "> 20", "≤3", "<0.5"]
    assert read(cells) == pytest.approx([0.4995, 0.5, 20, 20.02, 3, 0.4995])
    assert "4 cell(s) with < or >" in notes(cells)
    assert read(["≥65", "<65"]) == ["≥65", "<65"]


@pytest.mark.parametrize("marker", ["ND", "UNK", "-", "n.d."])
def test_a_frequent_marker_is_a_question_that_names_it(marker):
    cells = LAB + [marker] * 50
    with pytest.raises(InputError, match=f"should hold numbers.*'{marker}'.*--missing"):
        read(cells)
    assert read(cells, learn(cells, missing=[marker]))[29:31] == [4, None]


@pytest.mark.parametrize("marker", ["#NULL!", "\\N", ".a"])
def test_the_markers_of_programs_need_no_question(marker):
    assert read(LAB + [marker] * 50)[29:31] == [4, None]


def test_one_leading_zero_makes_no_code():
    assert read(["09", *map(str, range(10, 40))])[:2] == [9, 10]
    assert read(["02139", *["10001"] * 9])[0] == "02139"


def test_case_and_final_zeros_can_tell_categories_apart():
    assert read(["AA", "Aa", "aa", " AA"]) == ["AA", "Aa", "aa", "AA"]
    codes = ["250.1", "250.10", "V45"]
    assert read(codes, learn(codes, type="categorical")) == codes
    assert "'AA' and 'Aa'" in notes(["AA", "Aa"])


def test_a_merge_is_shown_and_can_be_switched_off():
    answers = ["yes", "Yes", " yes", "no"]
    assert read(answers) == ["yes", "yes", "yes", "no"]
    assert "'Yes' = 'yes'" in notes(answers)
    assert read(answers, learn(answers, exact=True)) == ["yes", "Yes", "yes", "no"]


@pytest.mark.parametrize(
    ("keys", "known", "places"),
    [
        (["1", "0"], ["false", "true"], [1, 0]),
        (["false", "1", "maybe"], ["no", "unknown", "yes"], [0, 2, -1]),
        (["true"], ["0", "1"], [1]),
        (["true"], ["0", "1", "2"], [-1]),
        (["0", "no"], ["f", "m"], [-1, -1]),
        (["bb", "aA"], ["AA", "Aa", "Bb"], [2, -1]),
    ],
)
def test_a_new_spelling_counts_if_it_can_only_be_one_category(keys, known, places):
    assert match_categories(keys, known) == places


def test_true_and_one_do_not_stand_in_for_each_other():
    cells = pd.Series([True, 1, "a"], dtype=object)
    assert read(cells, learn(["a", "b"])) == ["true", "1", "a"]
    assert read(["True", "false"], learn([0, 1])) == [1, 0]


@pytest.mark.parametrize("empty", [[None, None], ["", "NA"], [np.nan, np.nan]])
def test_a_column_empty_in_training_stays_missing(empty):
    assert read(["later", "3"], learn(empty)) == [None, None]


def test_bytes_are_text():
    assert read([b"yes", b"", "né".encode()]) == ["yes", None, "né"]
    assert read([b"1.5", b""]) == [1.5, None]


def test_a_stored_schema_of_the_first_release_keeps_its_meaning():
    def stored(**column):
        return Schema(columns={"x": column})

    assert read(["1,250", "1.250"], stored(type="numeric", decimal=".")) == [1250, 1.25]
    assert read(["1,250", "1.250"], stored(type="numeric", decimal=",")) == [1.25, 1250]
    assert read(["Aa", "250.10", "x."], stored(type="categorical")) == ["aa", "250.1", "x"]
    dates = days(["01/02/77", "01/02/24"], stored(type="date", date_order="month_first"))
    assert dates == ["1977-01-02 00:00:00", "2024-01-02 00:00:00"]
