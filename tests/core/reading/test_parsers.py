"""Properties of the parsers: what was written is read back, and nothing else raises anything but `ImbfwError`."""

import csv
import io
from contextlib import suppress
from datetime import datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from imbfw import ImbfwError
from imbfw.core.base.arrays import dense
from imbfw.core.reading.dates import days
from imbfw.core.reading.numbers import is_number, readings

quick = settings(max_examples=25)
VALUES = st.sampled_from([0.0, 0.0, np.nan]) | st.floats(-1e12, 1e12)
MATRICES = arrays(float, st.tuples(st.just(4), st.integers(1, 5)), elements=VALUES).filter(
    lambda x: not np.isnan(x).all(axis=0).any()
)
WORDS = st.text("ab0 ,;'\"%{}\\é", min_size=1, max_size=6).filter(lambda word: word == word.strip())
CLASSES = st.lists(WORDS, min_size=2, max_size=2, unique=True)


def assert_read_back(data, x, classes):
    np.testing.assert_array_equal(dense(data.features), x)
    assert [data.classes[label] for label in data.labels] == classes * 2


@quick
@given(MATRICES, CLASSES, st.sampled_from(",;\t|"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_csv_is_read_back(read, x, classes, delimiter, quoting):
    text = io.StringIO()
    cells = [["" if np.isnan(value) else value for value in row] for row in x.tolist()]
    rows = [[*row, label] for row, label in zip(cells, classes * 2, strict=True)]
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([[*"uvwxz"[: x.shape[1]], "class"], *rows])

    assert_read_back(read(text.getvalue(), decimal=".", spellings="keep"), x, classes)


@quick
@given(MATRICES, CLASSES, st.booleans())
def test_arff_is_read_back(read, x, classes, is_sparse):
    names = ["'" + name.replace("\\", "\\\\").replace("'", "\\'") + "'" for name in classes]
    lines = ["@RELATION r", *(f"@attribute 'f {index}'\treal" for index in range(x.shape[1]))]
    lines += [f"@attribute class {{{', '.join(names)}}}", "@data"]
    for row, name in zip(x.tolist(), names * 2, strict=True):
        cells = [*("?" if np.isnan(value) else str(value) for value in row), name]
        entries = [f"{index} {cell}" for index, cell in enumerate(cells) if cell not in ("0.0", names[0])]
        lines.append("{" + ", ".join(entries) + "}" if is_sparse else ", ".join(cells))

    assert_read_back(read("\n".join([*lines, "% the end"]), "rows.arff"), x, classes)


@quick
@given(MATRICES, st.sampled_from([0, 1]))
def test_libsvm_is_read_back(read, x, first):
    x[0, 0] = 1  # which tells where the indices start
    pairs = [" ".join(f"{first + index}:{value}" for index, value in enumerate(row) if value) for row in x.tolist()]
    text = "".join(f"{label} {row} # a comment\n" for label, row in zip(["-1", "+1"] * 2, pairs, strict=True))

    assert_read_back(read(text, "rows.svm", n_features=x.shape[1]), x, ["-1", "+1"])


def test_keel_names_its_inputs_and_output(read):
    header = "@relation r\n@attribute y{p,n}\n@attribute a real [0.0, 9.0]\n@attribute b integer[1,2]\n"

    data = read(header + "@inputs a\n@outputs y\n@data\np, 1.5, 1 \n\nn, <null>, 2\n", "rows.dat")

    np.testing.assert_array_equal(data.features, [[1.5], [np.nan]])
    assert data.labels.tolist() == [1, 0]


@quick
@given(st.integers(-(10**12), 10**12), st.sampled_from([".,", ",.", ", ", ".'"]), st.sampled_from(["{}", "{} €"]))
def test_numbers_are_read_back(cents, marks, form):
    cell = form.format(f"{cents / 100:,.2f}".translate(str.maketrans(".,", marks)))

    assert is_number(cell)
    assert [values.tolist() for values in readings(pa.array([cell])).values()] == [[cents / 100]]


@quick
@given(
    st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1)),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S", "%d.%m.%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%b %d, %Y %H:%M:%S"]),
)
def test_dates_are_read_back(moment, form):
    expected = (moment.replace(microsecond=0) - datetime(1970, 1, 1)).total_seconds() / 86_400

    assert days(moment.strftime(form), "month-first") == expected


SAMPLES = {
    "rows.csv": 'id,n,day,c,y\n1,2.5,2024-01-31,"a,b",p\n2,3,2024-02-01,c,q\n3,,2024-02-02,c,p\n',
    "rows.data": "u  1 2.5 p\nv  2 ? q\nw  3 4 p\n",
    "rows.arff": "@attribute n real\n@attribute s string\n@attribute y {p,'q r'}\n@data\n1,a,p\n{0 2,2 'q r'}\n",
    "rows.svm": "1 1:2.5 3:1\n-1 qid:2 2:1 # c\n",
}
PIECES = [*"\n\t ,;:\"'{}%#@?-.\\09e²", "", "", "1e999", "99999999999999999999", "nan", "@data\n", "Total"]


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=50)
@given(edits=st.lists(st.tuples(st.integers(0, 99), st.integers(0, 9), st.sampled_from(PIECES)), max_size=4))
def test_a_mangled_file_is_read_or_refused(read, name, edits):
    text = SAMPLES[name]
    for place, length, piece in edits:
        start = place * len(text) // 100
        text = text[:start] + piece + text[start + length :]

    with suppress(ImbfwError):
        assert len(read(text, name).classes) > 1
    with suppress(ImbfwError):
        assert len(read(SAMPLES["rows.csv"], edges=text).graph) == 3


@pytest.mark.parametrize("line", ["b 1:x", "b 1:2 1:3", "b 1", "b 1:2,3"])
def test_a_faulty_libsvm_line_is_named(read, line):
    with pytest.raises(ImbfwError, match="line 152"):
        read("a 1:1\n" * 150 + f"\n{line}\nb 2:1\n", "rows.svm")
