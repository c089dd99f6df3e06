"""A row predicts the same alone, in any batch, and from any format."""

from contextlib import nullcontext, suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import imbfw
from imbfw import ImbfwError
from imbfw.core.base.arrays import dense
from imbfw.core.reading.alike import describe, read_alike
from imbfw.core.storage.model.migrations import source
from imbfw.plugins import KNN, Table

ROWS = 40


def rows():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "rate": rng.uniform(0, 3, ROWS).round(3),
            "count": rng.choice([0, 1, 2500, -999], ROWS),
            "release": rng.choice(["1.2", "new", "beta"], ROWS),
            "branch": rng.choice(["007", "012", "Köln"], ROWS),
            "member": rng.random(ROWS) < 0.5,
            "day": pd.Timestamp("2024") + pd.to_timedelta(rng.integers(45, size=ROWS), unit="D"),
            "wait": pd.to_timedelta(rng.integers(4, size=ROWS) * 12, unit="h"),
            "mass": [f"{value} kg" for value in rng.integers(50, 150, ROWS)],
            "vector": rng.normal(size=(ROWS, 2)).round(2).tolist(),
        }
    )
    return frame.mask(rng.random(frame.shape) < 0.1).assign(kind=np.arange(ROWS) % 2)


def write(frame, folder, form):
    path = folder / f"rows.{form}"
    if form == "frame":
        return frame.astype({"wait": "timedelta64[ms]"})
    if form == "parquet":
        frame.to_parquet(path)
    elif form == "jsonl":
        frame.astype({"wait": str}).to_json(path, orient="records", lines=True, date_format="iso")
    elif form == "xlsx":
        frame.astype({"wait": str}).to_excel(path, index=False)
    else:
        frame.to_csv(path, index=False, **DIALECTS[form])
    return path


DIALECTS = {"csv": {}, "tsv": {"sep": "\t"}, "txt": {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y"}}
FORMS = [*DIALECTS, "parquet", "jsonl", "xlsx", "frame"]
TABLE = rows()


@pytest.fixture(scope="module", params=["csv", "txt", "parquet"])
def fitted(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rows")
    path = write(TABLE, folder, request.param)
    imbfw.fit(imbfw.Pipeline(datasets=[Table(path=path, missing=-999)], methods=[KNN(scale="standard")]), folder / "m")
    model = imbfw.load(folder / "m")
    return (
        model,
        folder,
        dense(Table(path=path, missing=-999).load().features),
        model.predict(path).probabilities,
        request.param,
    )


@pytest.mark.filterwarnings("ignore::UserWarning")  # a few rows are often far from the training data
@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=8)
@given(batch=st.lists(st.integers(0, ROWS - 1), min_size=1, max_size=3))
def test_a_row_predicts_the_same(fitted, form, batch):
    model, folder, features, expected, own_form = fitted
    given = write(TABLE.iloc[batch].drop(columns="kind"), folder, form)

    with suppress(ImbfwError) if form in ("tsv", "txt") and form != own_form else nullcontext():  # 1,234 may be open
        numbers = [0, 1, 5, 6, 7, 8, 9]
        np.testing.assert_allclose(
            dense(read_alike(model.source, given).features)[:, numbers], features[batch][:, numbers]
        )
        np.testing.assert_allclose(model.predict(given).probabilities, expected[batch])


@pytest.fixture
def alike(read, tmp_path):
    """Reads new content as `fitted` was read."""

    def alike(fitted, new, given=None, **settings):
        (tmp_path / "new.csv").write_bytes(new.encode() if isinstance(new, str) else new)
        return read_alike(describe(read(fitted, **settings)), tmp_path / "new.csv", **given or {})

    return alike


GERMAN = "rate;amount;release;y\n0,5;8.507;1.2;a\n2,195;2.161;new;b\n1;1;old;b\n"


@pytest.mark.parametrize("company", ["", "0,500;2.100;beta\n"])
def test_the_decimal_mark_is_kept(alike, company):
    assert alike(GERMAN, "rate;amount;release\n1,234;8.500;1.2\n" + company).features[0, :2].tolist() == [1.234, 8500]


def test_a_file_that_speaks_against_the_kept_mark_is_refused(alike):
    new = "rate;amount;release\n0.5;8.500;new\n"

    with pytest.raises(ImbfwError, match="decimal"):
        alike(GERMAN, new)
    assert alike(GERMAN, new, {"decimal": "."}).features[0, :2].tolist() == [0.5, 8.5]


def test_the_date_order_is_kept(alike):
    assert alike("x,day,y\n1,12/31/1970,a\n1,12/30/1970,b\n", "x,day\n1,02/01/1970\n").features[0, 1] == 31


def test_the_encoding_is_kept(alike):
    content = "town,y\nKöln,a\nBonn,b\n"

    for new in (content.encode("cp1252"), content.encode("utf-16"), content.encode("utf-8-sig")):
        assert alike(content.encode("cp1252"), new, encoding="cp1252").columns[0].categories == ("Bonn", "Köln")
    with pytest.raises(ImbfwError, match="may be UTF-8"):
        alike(content.encode("cp1252"), content, encoding="cp1252")


def test_gaps_are_added_to_the_models_own(alike):
    data = alike("x,y\n1.5,a\n-999,b\n", "x\n-999.0\nunknown\n2.5\n", {"missing": "unknown"}, missing=-999)

    np.testing.assert_array_equal(data.features[:, 0], [np.nan, np.nan, 2.5])


@pytest.mark.parametrize(
    ("new", "empty"),
    [("x,z\n1,0\n,\n4,3\n\n", [1]), ("x,z\n,\n1,0\n,", [0, 2]), ("x,z\n,\n", [0]), ("id,x,z\na,1,0\n,,\nb,4,3\n", [])],
)
def test_an_empty_row_keeps_its_position_unless_rows_have_ids(alike, new, empty):
    data = alike("x,z,y\n1.5,2,a\n2.5,3,b\n", new)

    assert np.flatnonzero(np.isnan(dense(data.features)[:, 0])).tolist() == empty


def test_a_blank_line_is_a_row_of_a_single_column(alike):
    assert len(alike("x,y\n1.5,a\n2.5,b\n", "x\n1\n\n2\n\n")) == 3


def test_new_labels_are_spelled_as_the_models(alike):
    data = alike("x,y\n1.5,1\n2.5,No\n", "x,y\n1,1.0\n1,\n1,no\n1,new\n")

    assert (data.classes, data.labels.tolist()) == (("1", "No", "new"), [0, -1, 1, 2])


@pytest.mark.parametrize(
    ("fitted", "new"), [([True, False], [1, 0]), ([1, 0], [True, False]), (["007", "x"], [7, "x"])]
)
def test_one_value_in_two_types(fitted, new):
    pipeline = imbfw.Pipeline(datasets=[Table(x=pd.DataFrame({"v": fitted * 6}), y=list("ab") * 6)], methods=[KNN()])

    assert imbfw.fit(pipeline).predict(pd.DataFrame({"v": new})).predicted.tolist() == ["a", "b"]


def test_a_duration_and_a_bare_number_are_not_mixed_up_but_in_a_model_of_format_1():
    waits, numbers = pd.DataFrame({"wait": np.array([1, 2], "m8[ms]")}), pd.DataFrame({"wait": [1, 2]})
    of_waits, of_numbers = (describe(Table(x=frame, y=["a", "b"]).load()) for frame in (waits, numbers))

    for description, frame in ((of_waits, numbers), (of_numbers, waits)):
        with pytest.raises(ImbfwError, match='column "wait"'):
            read_alike(description, frame)
    source.from_format_1({"source": of_numbers, "classes": ["a", "b"], "encoding": {"categories": {}}}, {})
    assert read_alike(of_numbers, waits).features.tolist() == [[1], [2]]
