"""Files as people save them give the result of a clean one, or a message that names the cause."""

import bz2
import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat

from imbfw import ImbfwError
from imbfw.core.base.arrays import dense
from imbfw.core.reading.load import read_data

CLEAN = "key,amount,count,town,team\n007,1250.5,3,Köln,NA\n7,-0.25,,New York,tech support\nx,12,4,Köln,NA\n"
FEATURES = [[1250.5, 3, 0], [-0.25, np.nan, 1], [12, 4, 0]]
SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "title": "Tickets of March\n\n" + CLEAN,
    "title with empty cells": "Tickets,,,,\n,,,,\n" + CLEAN,
    "Excel's separator line": "sep=,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n7", "\n\n,,,,\n  \n7") + "\n\n",
    "stray spaces": CLEAN.replace(",", " , "),
    "letter case": CLEAN.replace("key", "KEY").replace("team", "Team"),
    "all quoted": "\n".join(",".join(f'"{cell}"' for cell in line.split(",")) for line in CLEAN.splitlines()),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "grouped digits and a currency": CLEAN.replace("1250.5", '"$1,250.50"'),
    "trailing minus": CLEAN.replace("-0.25", "0.25-"),
    "spreadsheet error": CLEAN.replace(",,", ",#DIV/0!,"),
    "totals": CLEAN + "Total,1262.25,7,,\n",
}


def assert_clean(data):
    np.testing.assert_array_equal(dense(data.features), FEATURES)
    assert data.ids.tolist() == ["007", "7", "x"]
    assert (data.classes, data.labels.tolist()) == (("NA", "tech support"), [0, 1, 0])
    assert data.columns[2].categories == ("Köln", "New York")


def column(values, name="value"):
    """A table with these values in the middle of it."""
    rows = (f"{row % 3 / 2},{value},{'ab'[row % 2]}\n" for row, value in enumerate(values))
    return f"first,{name},class\n" + "".join(rows)


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_saved_gives_the_clean_result(read, form):
    assert_clean(read(SAVED[form], id="key", label="team"))


def test_no_header_and_gzip(read):
    assert_clean(read(CLEAN.split("\n", 1)[1], id=0))
    assert_clean(read(gzip.compress(CLEAN.encode()), "rows.csv.gz", id=0))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32", "utf-8-sig"])
def test_a_byte_order_mark_declares_the_encoding(read, encoding):
    assert_clean(read(CLEAN.encode(encoding), id="key"))
    assert_clean(read(CLEAN.encode(encoding), id="key", encoding="cp1252"))


def zipped(*names):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, CLEAN)
    return file.getvalue()


def test_other_packings(read):
    assert_clean(read(zipped("export/rows.csv", "__MACOSX/export/._rows.csv"), "rows.zip", id="key"))
    assert_clean(read(bz2.compress(CLEAN.encode()), "rows.csv.bz2", id="key"))
    with pytest.raises(ImbfwError, match="holds 2 files"):
        read(zipped("a.csv", "b.csv"), "rows.zip")


def test_json(read, frame):
    assert_clean(read(frame.to_json(orient="records", lines=True), "rows.jsonl", id="key"))
    assert_clean(read(frame.to_json(orient="records", indent=2), "rows.json", id="key"))
    with pytest.raises(ImbfwError, match="line 3: this is not JSON"):
        read('{"a": 1}\n\n{"a": \n', "rows.jsonl")


@pytest.mark.parametrize("names", ["400.5,401.0,401.5,402.0", "1990,2000,2010,2020", "9,8,7,6"])
def test_numbers_in_even_steps_are_a_header(read, names):
    assert len(read(f"{names},species\n" + "0.5,0.25,1,2,a\n0.5,0.25,1,2,b\n" * 3)) == 6


def test_a_first_row_with_a_class_of_its_own_may_be_a_header(read):
    content = "7157,672,1956,tissue\n" + "0.5,0.25,1,a\n0.5,0.25,1,b\n" * 15

    with pytest.raises(ImbfwError, match="header = true"):
        read(content)
    assert [len(read(content, header=header)) for header in (True, False)] == [30, 31]


def test_ditto_marks_do_not_swallow_rows_and_prose_may_span_lines(read):
    with pytest.raises(ImbfwError, match="line 3: a quote opens a cell of 4 lines"):
        read(column(["tv", '"', "tv", "radio", '"', "tv"]))
    assert len(read(column(["tv", '"well, yes\nand, no"', "tv"]))) == 3


@pytest.fixture
def frame(tmp_path):
    (tmp_path / "clean.csv").write_text(CLEAN, encoding="utf-8")
    return pd.read_csv(tmp_path / "clean.csv", keep_default_na=False, na_values=[""])


def test_parquet(frame, tmp_path):
    frame.set_index(pd.Index([5, 3, 9])).to_parquet(tmp_path / "rows.parquet")

    assert_clean(read_data(tmp_path / "rows.parquet", id="key"))


def test_a_column_of_vectors_becomes_features(tmp_path):
    pd.DataFrame({"embedding": [[1.5, 2], [3, 4]], "y": ["a", "b"]}).to_parquet(tmp_path / "rows.parquet")

    assert read_data(tmp_path / "rows.parquet").features.tolist() == [[1.5, 2], [3, 4]]


def test_a_workbook_with_a_cover_sheet_and_a_margin(frame, tmp_path):
    with pd.ExcelWriter(tmp_path / "rows.xlsx") as book:
        pd.DataFrame({"Notes": ["exported in March"]}).to_excel(book, sheet_name="cover", index=False)
        frame.to_excel(book, sheet_name="rows", index=False, startrow=2, startcol=1)

    assert_clean(read_data(tmp_path / "rows.xlsx", id="key"))


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_matrix, np.transpose])
def test_mat(tmp_path, form):
    x = np.arange(1.0, 7).reshape(3, 2)
    savemat(tmp_path / "rows.mat", {"fea": form(x), "gnd": [[-1], [1], [1]]}, do_compression=True)

    data = read_data(tmp_path / "rows.mat")

    assert (data.features.tolist(), data.classes) == (x.tolist(), ("-1", "1"))


def test_npz_passes_over_pickled_arrays_and_unlabelled_rows(tmp_path):
    np.savez(tmp_path / "rows.npz", x=np.ones((3, 2)), y=[1, -1, 0], class_names=np.array([{}, {}]))

    data = read_data(tmp_path / "rows.npz")

    assert (data.labels.tolist(), data.classes) == ([1, -1, 0], ("0", "1"))


@pytest.mark.parametrize(
    "values",
    [
        range(1, 41),
        range(1000, 5000, 100),
        np.random.default_rng(0).permutation(40),
        [f"name{row if row > 3 else 0}" for row in range(40)],
    ],
    ids=["counted", "in steps", "shuffled", "names with repeats"],
)
def test_a_column_that_tells_rows_apart_is_no_feature_unless_kept(read, values):
    data = read(column(values))

    assert [one.name for one in data.columns] == ["first"]
    assert "left out" in data.description
    assert read(column(values), keep="value").features.shape[1] == 2


def test_a_column_called_id_identifies_the_rows_if_it_can(read):
    assert read(column([3, 1, 2], "ID")).row_ids.tolist() == ["3", "1", "2"]
    assert read(column([*range(1, 20), 1], "ID")).row_ids.tolist() == list(range(20))


def test_measured_whole_numbers_are_features_unless_named_as_ids(read):
    values = np.random.default_rng(0).integers(10_000, 90_000, 200)

    assert read(column(values, "income")).features.shape[1] == 2
    assert read(column(values, "customer_id")).features.shape[1] == 1


@pytest.mark.parametrize(
    "dates",
    [
        ["1970-01-02", "1970-01-14 12:00", ""],
        ["1970-01-02T01:00:00+01:00", "1970-01-14T12:00:00Z", "?"],
        ["02/01/1970", "14/01/1970 12:00", ""],
        ["1/2/70", "1/14/70 12:00 PM", ""],
        ["2 Jan 1970", "14 January 1970 12:00", "n/a"],
    ],
)
def test_dates_become_days(read, dates):
    np.testing.assert_array_equal(read(column(dates)).features[:, 1], [1, 13.5, np.nan])


def test_a_split_column_is_no_feature(read):
    data = read(column(["Train", "val", "test", "", "train"], "part"))

    assert [part.tolist() for part in vars(data.split).values()] == [[0, 4], [1], [2]]
    assert data.features.shape[1] == 1


def test_numbers_in_the_middle_keep_their_spelling_as_labels(read):
    assert read(column(["007", "7", "1.50", "7"]), label="value").classes == ("1.50", "007", "7")


def test_a_gap_or_a_comma_far_down_is_read_as_one_near_the_top(read):
    values = [f"{row % 7}.5" for row in range(4000)]

    data = read(column([*values, " none ", '"1,234.5"']))

    np.testing.assert_array_equal(data.features[-3:, 1], [float(values[-1]), np.nan, 1234.5])


@pytest.mark.parametrize(
    ("content", "message", "settings", "expected"),
    [
        ("a;b;y\n1;1,234;p\n2;5;q\n", 'line 2, column "b".*decimal = ","', {"decimal": ","}, 1.234),
        ("a;b;y\n1;1.234;p\n2;5;q\n", "may be 1.234 or 1234", {"decimal": ","}, 1234),
        (column(["01/02/1970", "03/04/1970"]), "line 2.*date_order", {"date_order": "day-first"}, 31),
        (column(["unknown", "1.5", "2.5"]), '"unknown" is not a number.*`missing`', {"missing": "unknown"}, np.nan),
        (column(["inf", "1.5"]), "line 2.*infinite", {"missing": "inf"}, np.nan),
        (column(["Köln", "Köln"]).encode("cp1252"), "line 2.*`encoding`", {"encoding": "cp1252"}, 0),
        (
            column([f"{row}.5 {'k' * (row % 2)}g" for row in range(30)]),
            "unit",
            {"categorical": "value", "keep": "value"},
            0,
        ),
        ("a,b,y\n1,2,Spam\n1,2,ham\n1,2,spam\n1,2,spam\n", "line 2.*spellings", {"spellings": "merge"}, 2),
    ],
)
def test_an_ambiguous_file_names_the_setting_that_settles_it(read, content, message, settings, expected):
    with pytest.raises(ImbfwError, match=message):
        read(content)

    np.testing.assert_equal(dense(read(content, **settings).features)[0, 1], expected)


def test_spellings_of_a_label(read):
    content = "x,y\n1,cafe\u0301\n1,café\n1,café\n1,Café\n1,a\n1,A\n"

    assert read(content, spellings="merge").classes == ("A", "café")
    assert read(content, spellings="keep").classes == ("A", "Café", "a", "café")


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("a,b,y\n1,2,p\n\n1,q\n1,2,q\n", {}, r"rows.csv, line 4: the row has 2 cells"),
        ('a,b,y\n1,2,p\n1,"2,q\n1,2,q\n', {}, r"rows.csv, line 3: a quote is not closed"),
        ("a,b,y\nu,2,p\nv,2,q\nu,3,q\n", {"id": "a"}, r'line 4, column "a": the id "u" is also in line 2'),
        (CLEAN, {"label": "taem"}, r'rows.csv has no column "taem".*Did you mean "team"'),
        (CLEAN, {"label": 5}, "has the columns 0 to 4"),
        ("a,y\n1,p\n2,p\n", {}, r'rows.csv, column "y" has a single class, "p"'),
        ("a,y\n" + "".join(f"1,{row}.5\n" for row in range(30)), {}, "too many to be classes"),
        ("a,b,y\n", {}, "a header and no rows"),
        ("", {}, "is empty"),
    ],
)
def test_a_fault_is_named_with_its_place(read, content, settings, message):
    with pytest.raises(ImbfwError, match=message):
        read(content, **settings)
