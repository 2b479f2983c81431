import datetime
import gzip
import json
import tarfile
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pyarrow import parquet

from pipeline.errors import InputError
from pipeline.files import archives, layout, reader
from pipeline.files.layout import Reading
from pipeline.files.writing import write_chunks
from pipeline.settings.data import Data, FileOptions
from pipeline.settings.params import Split
from pipeline.table.inference import infer_schema
from pipeline.table.notes import reading_notes
from pipeline.task.loading import read_dataset

TABLE = pd.DataFrame({"dose": [1.015, None, 2.25], "town": ["Lyon", "Porto", "Lyon"]})


def read(path, **options):
    reading = Reading(FileOptions(**options))
    return reader.read_table(path, reading), " ".join(reading.notes)


def features(path, **options):
    cells = read(path, **options)[0]
    return infer_schema(cells, {}).parse(cells)


def as_tar(table, path):
    table.to_csv(path.with_name("inner.csv"), index=False)
    with tarfile.open(path, "w:gz") as archive:
        archive.add(path.with_name("inner.csv"), "inner.csv")


def as_gzipped_parquet(table, path):
    path.write_bytes(gzip.compress(table.to_parquet()))


WRITERS = {
    "t.sav": pyreadstat.write_sav,
    "t.zsav": lambda table, path: pyreadstat.write_sav(table, path, compress=True),
    "t.dta": pyreadstat.write_dta,
    "old.dta": lambda table, path: table.to_stata(path, write_index=False, version=114),
    "t.xpt": pyreadstat.write_xport,
    "t.feather": pd.DataFrame.to_feather,
    "t.json": lambda table, path: table.to_json(path, orient="records", indent=1),
    "t.jsonl.gz": lambda table, path: table.to_json(path, orient="records", lines=True),
    "t.parquet.gzip": lambda table, path: table.to_parquet(path, compression="gzip"),
    "t.parquet.gz": as_gzipped_parquet,
    "t.tar.gz": as_tar,
    "text.xls": lambda table, path: table.to_csv(path, sep="\t", index=False),
}


@pytest.mark.parametrize("chunk_cells", [1, 1000])
@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_table(tmp_path, monkeypatch, name, chunk_cells):
    monkeypatch.setattr(layout, "CHUNK_CELLS", chunk_cells)
    WRITERS[name](pd.concat([TABLE] * 5, ignore_index=True), tmp_path / name)
    found = features(tmp_path / name)
    np.testing.assert_array_equal(found.values, [[1.015, 0], [np.nan, 1], [2.25, 0]] * 5)
    assert found.categories == {1: ["lyon", "porto"]}


def test_value_labels_and_declared_gaps(tmp_path):
    table = pd.DataFrame({"sex": [1.0, 2, 9], "pain": [0.0, 4, 10], "age": [50.0, -99, 61]})
    labels = {"sex": {1: "Male", 2: "Female", 9: "Refused"}, "pain": {0: "none", 10: "worst"}}
    gaps = {"sex": [9], "age": [-99]}
    pyreadstat.write_sav(
        table, tmp_path / "t.sav", variable_value_labels=labels, missing_ranges=gaps
    )
    found = features(tmp_path / "t.sav")
    assert found.categories == {0: ["female", "male"]}
    np.testing.assert_array_equal(found.values.T, [[1, 0, np.nan], [0, 4, 10], [50, np.nan, 61]])
    cells = read(tmp_path / "t.sav")[0]
    assert "0 (none); 10 (worst)" in reading_notes(cells, infer_schema(cells, {}))[0]


def test_a_stata_file_with_dates_and_a_labelled_target(tmp_path):
    days = [datetime.date(1970, 1, 2), None, datetime.date(1970, 1, 3)]
    table = pd.DataFrame({"seen": days * 4, "status": [1, 2] * 6})
    labels = {"status": {1: "Died", 2: "Alive"}}
    pyreadstat.write_dta(table, tmp_path / "t.dta", variable_value_labels=labels)
    dataset, _ = read_dataset(Data(path=str(tmp_path / "t.dta"), target="status"), Split())
    np.testing.assert_array_equal(dataset.features.values[:3, 0], [86400, np.nan, 172800])
    assert dataset.task.settings()["positive"] == "Died"


def test_a_key_that_first_comes_late_is_in_every_chunk(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "CHUNK_CELLS", 1)
    (tmp_path / "t").write_text('{"a": 1}\n\n{"a": "2,5", "b": true}\n')
    chunks = reader.read_chunks(tmp_path / "t", Reading(FileOptions()))
    assert [chunk.to_numpy().tolist() for chunk in chunks] == [[[1, None]], [["2,5", True]]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"%PDF-1.4\n%\xe2\xe3", "application/pdf"),
        (b"SQLite format 3\0" + bytes(80), "sqlite"),
        (bytes(range(256)), "binary file"),
        (b"<html><table>", "HTML or XML"),
        (b"$FL2 cut short", "damaged"),
        (bytes(12) + b"\xc2\xea\x81\x60", "damaged"),
        (json.dumps(TABLE.to_dict()).encode(), 'orient="records"'),
        (b'{"a": 1}\n{"a": \n', "line 2 is not valid JSON"),
        (gzip.compress(b"a,b\n" + b"\n" * (20 << 20), 1), "blank lines"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_refused_as_what_they_are(tmp_path, content, message):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "t.csv")


def test_a_zip_with_a_password_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", "a,b\n1,2\n")
        archive.getinfo("t.csv").flag_bits |= 1
    with pytest.raises(InputError, match="password"):
        read(tmp_path / "t.zip")


def test_what_unpacks_to_too_much_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "MAX_LONG_TEXT", 1 << 20)
    monkeypatch.setattr(archives, "_ALWAYS_UNPACKED", 0)
    (tmp_path / "t.gz").write_bytes(gzip.compress(b"a,b\n" + (b"1," + b"x" * 999 + b"\n") * 2000))
    with pytest.raises(InputError, match="MB of long text"):
        read(tmp_path / "t.gz")
    (tmp_path / "t.gz").write_bytes(gzip.compress(b"PAR1" + bytes(1 << 20)))
    with pytest.raises(InputError, match="times its size"):
        read(tmp_path / "t.gz")


@pytest.mark.parametrize("rows", [1, 2, 5, 30, 60, 200])
def test_valid_utf8_is_never_read_as_anything_else(tmp_path, rows):
    (tmp_path / "t.csv").write_bytes(("band,y\n≥65,ill\n" + "<65,well\n" * rows).encode())
    assert read(tmp_path / "t.csv", header=True)[0]["band"].iloc[0] == "≥65"


def test_a_stated_separator_and_header_line(tmp_path):
    (tmp_path / "t.csv").write_bytes("x§y\na§b\n1§2\n".encode())
    assert read(tmp_path / "t.csv", separator="§", header_line=2)[0].to_dict("list") == {
        "a": ["1"],
        "b": ["2"],
    }


def test_arff_is_read_as_weka_reads_it(tmp_path):
    (tmp_path / "t.arff").write_text(
        "@relation r\n@attribute dose real\n@attribute ward{1,2}\n@attribute 'the cause' string\n"
        "@data\n1.250,1,'Crohn\\'s' % checked\n% aside\n950,2,\"5%, or so\",\n?,1,plain % too\n"
    )
    found = features(tmp_path / "t.arff")
    np.testing.assert_array_equal(found.values[:, 0], [1.25, 950, np.nan])
    assert found.categories == {1: ["1", "2"], 2: ["5%, or so", "crohn's", "plain"]}


def workbook(path, rows, merged=(), **cells):
    book = openpyxl.Workbook()
    book.create_sheet("hidden", 0).sheet_state = "hidden"
    book["hidden"].append(["not", "this"])
    for row in rows:
        book["Sheet"].append(row)
    for span in merged:
        book["Sheet"].merge_cells(span)
    for place, value in cells.items():
        book["Sheet"][place] = value
    book.active = 1
    book.save(path / "t.xlsx")
    return path / "t.xlsx"


def test_a_workbooks_typed_cells_stay_as_they_are(tmp_path):
    rows = [
        ["gravity", "dose", "at", "day"],
        [1.015, "3,5", datetime.time(0, 1), datetime.date(1970, 1, 2)],
        ["1,02", "0,5", datetime.time(1, 0), "1970-01-03"],
    ]
    values = features(workbook(tmp_path, rows)).values
    assert values.tolist() == [[1.015, 3.5, 60, 86400], [1.02, 0.5, 3600, 172800]]


def test_merged_cells_fill_their_rows_and_name_their_columns(tmp_path):
    rows = [
        ["id", "Before", None, "After", None],
        [None, "pulse", "bmi", "pulse", "mood"],
        ["P1", 70, 20, 71, 1],
        [None, 80, 21, 81, 2],
        ["P2", 60, 22, 61, 3],
    ]
    cells, _ = read(workbook(tmp_path, rows, ["A1:A2", "B1:C1", "D1:E1", "A3:A4"]))
    assert list(cells) == ["id", "Before pulse", "bmi", "After pulse", "mood"]
    assert cells["id"].to_dict() == {3: "P1", 4: "P1", 5: "P2"}


def test_errors_and_uncalculated_formulas_are_told(tmp_path):
    path = workbook(tmp_path, [["a", "b"], [1, "#REF!"], [2, "=A3*2"], [3, 6]])
    assert np.isnan(features(path).values[:, 1]).tolist() == [True, True, False]
    notes = read(path)[1]
    assert "#REF! on line 2" in notes and "no stored value count as missing: 1, such as B3" in notes


def test_an_opendocument_sheet(tmp_path):
    def row(*cells):
        return "<table:table-row>" + "".join(cells) + "</table:table-row>"

    name = '<table:table-cell office:value-type="string"><text:p>dose</text:p></table:table-cell>'
    number = '<table:table-cell office:value-type="float" office:value="1.015"/>'
    sheet = f'<table:table table:name="s">{row(name)}{row(number)}</table:table>'
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml", f"<office:document-content>{sheet}</office:document-content>"
        )
    assert features(tmp_path / "t.ods").values.tolist() == [[1.015]]


def test_a_stray_cell_far_from_the_table_is_refused(tmp_path):
    with pytest.raises(InputError, match="as far as CV1000000"):
        read(workbook(tmp_path, [["a", "b"], [1, 2]], CV1000000="x"))


def test_columns_carried_from_parquet_to_parquet_stay_exact(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "CHUNK_CELLS", 1)
    table = pa.table(
        {
            "small": pa.array([1, None, 3], pa.int32()),
            "long": pa.array([2**64 - 1, None, 2**63 + 1], pa.uint64()),
            "money": pa.array([Decimal("1.5"), None, Decimal("12345.25")], pa.decimal128(9, 2)),
            "day": pa.array([None, datetime.date(2024, 1, 31), None]),
            "flag": pa.array([True, None, False]),
        }
    )
    parquet.write_table(table, tmp_path / "in.parquet")
    for output in "out.parquet", "out.csv":
        chunks = reader.read_chunks(tmp_path / "in.parquet", Reading(FileOptions()))
        write_chunks(tmp_path / output, chunks)
    assert parquet.read_table(tmp_path / "out.parquet").equals(table)
    assert str(2**63 + 1) in (tmp_path / "out.csv").read_text()
    assert features(tmp_path / "in.parquet").values[1, 3] == 1706659200
