import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest

from pipeline.errors import InputError
from pipeline.files import delimited, reader
from pipeline.files.layout import Reading
from pipeline.settings.data import Data, FileOptions
from pipeline.settings.params import Split
from pipeline.task.loading import read_dataset

ROWS = [
    ["age", "weight", "town", "ill"],
    ["34", "1070.5", "Besançon", "yes"],
    ["51", "80.25", "Köln", "no"],
    ["", "66", "Besançon", "no"],
    ["47", "71.5", "", "yes"],
    ["29", "59.75", "Köln", "no"],
    ["62", "90", "Köln", "yes"],
]


def text(separator=",", rows=ROWS, end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def load(path, content=None, **options):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_dataset(Data(path=str(path), target="ill", **options), Split())[0]


def assert_clean(dataset):
    assert dataset.schema.features == ["age", "weight", "town"]
    assert dataset.features.categories == {2: ["besançon", "köln"]}
    expected = [
        [34, 51, np.nan, 47, 29, 62],
        [1070.5, 80.25, 66, 71.5, 59.75, 90],
        [0, 1, 0, np.nan, 1, 1],
    ]
    np.testing.assert_array_equal(dataset.features.values.T, expected)
    assert dataset.targets.tolist() == [1, 0, 0, 1, 0, 1]


SAVED_AS = {
    "plain": text(),
    "semicolons": text(";"),
    "tabs": text("\t"),
    "pipes": text("|"),
    "bom": text().encode("utf-8-sig"),
    "utf-16": text("\t").encode("utf-16"),
    "windows-1252": text().encode("cp1252"),
    "crlf": text(end="\r\n"),
    "cr": text(end="\r"),
    "no last line end": text().rstrip(),
    "title": "Ward report\n\n" + text(),
    "padded title": "Ward report,,,\n,,,\n" + text(),
    "export details": "Exported,2024-01-05\nBy,admin\n\n" + text(),
    "group names": "body,,place,\n" + text(),
    "notes above": "Ward 4,checked,,draft\npage 1,,,private\n" + text(),
    "two header rows": "Body,,town,ill\nage,weight,,\n" + text(rows=ROWS[1:]),
    "survey export": text(rows=[ROWS[0], ["Why?"] * 4, ['"{""ImportId"":""Q""}"'] * 4, *ROWS[1:]]),
    "excel's separator line": "sep=;\n" + text(";"),
    "blank rows": text().replace("no\n", "no\n\n  \n,,,\n"),
    "trailing separators": text(end=",\n"),
    "trailing separators below the header": text(rows=ROWS[:1]) + text(rows=ROWS[1:], end=",\n"),
    "padded": text(" , "),
    "quoted and padded": text(", ", [[f'"{cell}"' for cell in row] for row in ROWS]),
    "decimal commas": text(";").replace(".", ","),
    "thousands points": text(";").replace(".", ",").replace("1070", "1.070"),
    "thousands spaces": text(";").replace(".", ",").replace("1070", "1\u00a0070"),
    "thousands commas": text().replace("1070.5", '"1,070.5"'),
    "markers": text().replace("\n,66", "\n #n/a ,66").replace("71.5,,", "71.5,?,"),
    "case and decomposed accents": text()
    .replace("Köln", " KO\u0308LN", 1)
    .replace("yes", "Yes ", 1),
    "row ids as R writes them": text(
        rows=[ROWS[0], *([str(i), *r] for i, r in enumerate(ROWS[1:], 1))]
    ),
    "unnamed index": text(rows=[["", *ROWS[0]], *([str(i), *r] for i, r in enumerate(ROWS[1:]))]),
    "arff": "% note\n@relation r\n"
    + "".join(f"@attribute '{name}' string\n" for name in ROWS[0])
    + "@data\n% note\n"
    + text(rows=[[cell or "?" for cell in row] for row in ROWS[1:]]).replace("Köln", "'Köln'"),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_any_way_of_saving_gives_the_same_table(tmp_path, way):
    assert_clean(load(tmp_path / "t.csv", SAVED_AS[way]))


def test_containers_give_the_same_table(tmp_path):
    assert_clean(load(tmp_path / "t.csv.GZ", gzip.compress(text().encode())))
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("notes.txt", "hello")
        archive.writestr("t.csv", text())
    assert_clean(load(tmp_path / "t.zip"))
    (tmp_path / "t.csv").write_text(text(), encoding="utf-8")
    frame = pd.read_csv(tmp_path / "t.csv")
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    assert_clean(load(tmp_path / "t.parquet"))
    assert_clean(load(tmp_path / "t.xlsx"))


def test_a_data_row_is_never_taken_for_the_header(tmp_path):
    with pytest.raises(InputError, match=r"line 1 looks like data.*data\.names"):
        load(tmp_path / "t.csv", text(rows=ROWS[1:]))
    assert_clean(load(tmp_path / "t.csv", names=ROWS[0]))
    assert_clean(load(tmp_path / "t.csv", text(), names=ROWS[0]))
    spaced = text("  ", [[cell or "?" for cell in row] for row in ROWS[1:]], " \n")
    assert_clean(load(tmp_path / "t.csv", spaced, names=ROWS[0]))


def test_a_sparse_first_row_without_a_header_is_kept(tmp_path):
    dataset = load(tmp_path / "t.csv", ",,,no\n" + text(rows=ROWS[1:]), names=ROWS[0])
    assert len(dataset.targets) == 7


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (text().replace("51,", "51,9,"), "line 3 has 5 fields where 4"),
        (text()[:-12], "line 7 has 2 fields.*cut short"),
        (text().replace("Köln,no", 'Köln,"no', 1), "line 3 opens a quote"),
        (text() + "Total,1438,,\n", "line 8 looks like a row of totals"),
        (text().replace("weight", "age"), "'age' is used more than once"),
        (text().replace("51", "5 y"), r"'age' should hold numbers.*'5 y' \(line 3\).*missing"),
        (text().replace("51", "inf"), r"'age' holds infinity.*line 3"),
        (text().replace("yes", "no"), "only one class"),
        (text().replace("yes", "maybe", 1), "too few to split: 'maybe'"),
        (text().replace("ill", "il"), "'ill'.*Did you mean 'il'"),
    ],
)
def test_a_fault_is_named_with_its_file(tmp_path, content, message):
    with pytest.raises(InputError, match=f"t.csv: .*{message}"):
        load(tmp_path / "t.csv", content)


def test_an_error_says_which_of_several_sheets_was_read(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"About": ["an export"]}).to_excel(book, sheet_name="cover", index=False)
        pd.DataFrame(ROWS[1:], columns=ROWS[0]).to_excel(book, sheet_name="rows", index=False)
    with pytest.raises(InputError, match=r"'ill'.*Read the sheet 'cover'; data\.sheet"):
        load(tmp_path / "t.xlsx")
    assert_clean(load(tmp_path / "t.xlsx", sheet="rows"))


def test_a_truncated_archive_is_refused(tmp_path):
    with pytest.raises(InputError, match="cut short"):
        load(tmp_path / "t.csv.gz", gzip.compress(text().encode())[:-12])


def test_skipped_and_unlabelled_rows_are_counted(tmp_path):
    dataset = load(tmp_path / "t.csv", text() + "1,2,3,4,5\n1,2,Köln,?\n", skip_bad_rows=True)
    assert_clean(dataset)
    assert dataset.notes == [
        "Bad rows left out: 1 (line 8).",
        "Rows left out because they have no label: 1.",
    ]


def test_blocks_keep_line_numbers_and_quoted_line_breaks(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 64)
    notes = [f"first\nsecond {i}" if i % 7 == 3 else f"n{i}" for i in range(100)]
    pd.DataFrame({"a": range(100), "note": notes}).to_csv(tmp_path / "t.csv", index=False)
    table = reader.read_table(tmp_path / "t.csv", Reading(FileOptions()))
    assert table["note"].tolist() == notes
    lines = (tmp_path / "t.csv").read_text().split("\n")
    assert [lines[line - 1].split(",")[0] for line in table.index] == table["a"].tolist()


def test_too_many_cells_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "MAX_CELLS", 10)
    with pytest.raises(InputError, match="more than 10 cells"):
        load(tmp_path / "t.csv", text())
