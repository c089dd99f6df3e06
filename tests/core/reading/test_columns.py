"""What a column becomes: by its values, or by the type that its source declares."""

import datetime
import decimal
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from imbfw import ImbfwError
from imbfw.core.base.arrays import dense
from imbfw.core.reading.encoding import Encoding
from imbfw.plugins import Table

ROWS = 60
NUMBERS = np.random.default_rng(0).choice(np.arange(10_000, 90_000), ROWS, replace=False)


def table(values, name="value"):
    return pd.DataFrame({name: values, "x": 0.5, "y": np.arange(len(values)) % 2})


def first_feature(data):
    return dense(data.features)[:, 0]


@pytest.mark.parametrize(
    ("name", "values"), [("income", np.sort(NUMBERS)), ("platelet_number", NUMBERS), ("cell no", NUMBERS)]
)
def test_measurements_stay_features(read, name, values):
    np.testing.assert_array_equal(first_feature(read(table(values, name).to_csv(index=False))), values)


@pytest.mark.parametrize("name", ["account_number", "PolicyNo", "userid", "Unnamed: 0.1"])
def test_numbers_that_are_handed_out_are_no_features(read, name):
    assert read(table(NUMBERS, name).to_csv(index=False)).features.shape[1] == 1


@pytest.mark.parametrize(
    "form", ["EUR {}", "{}kg", "₹{}", "{} km/h", "R$ {:,}", "{} min", "{}.0 °C", "{} CHF", "XOF {}.00", "{} sq ft"]
)
def test_an_amount_is_read_without_its_unit(read, form):
    np.testing.assert_array_equal(
        first_feature(read(table(list(map(form.format, NUMBERS))).to_csv(index=False))), NUMBERS
    )


@pytest.mark.parametrize("forms", [("{}kg", "{}g"), ("${}", "€{}"), ("EUR {}", "USD {}"), ("{}k", "{}")])
def test_amounts_in_two_units_are_refused(read, forms):
    with pytest.raises(ImbfwError, match=r"one unit|one currency"):
        read(table([forms[row % 2].format(number) for row, number in enumerate(NUMBERS)]).to_csv(index=False))


TIMES = {
    "clock": lambda n: f"{n // 3600}:{n // 60 % 60:02}:{n % 60:02}",
    "twelve hours": lambda n: f"{datetime.datetime(2000, 1, 1) + datetime.timedelta(seconds=n):%I:%M:%S %p}",
    "zoned": lambda n: f"{n // 3600 + 1}:{n // 60 % 60:02}:{n % 60:02}+01:00",
    "stopwatch": lambda n: f"{n // 60}:{n % 60:02}.0",
    "pandas": lambda n: str(pd.Timedelta(seconds=n)),
    "ISO": lambda n: pd.Timedelta(seconds=n).isoformat(),
    "words": lambda n: f"{n // 3600}h {n // 60 % 60}m {n % 60}s",
    "time": lambda n: datetime.time(n // 3600, n // 60 % 60, n % 60),
    "timedelta": lambda n: np.timedelta64(1000 * n, "ms"),
}


@pytest.mark.parametrize("form", TIMES)
def test_times_and_durations_become_seconds(form):
    seconds = NUMBERS % 86_400

    data = Table(x=table(list(map(TIMES[form], seconds.tolist())))).load()

    np.testing.assert_array_equal(first_feature(data), seconds)


def test_moments_in_order_are_a_feature_unless_evenly_spaced():
    events, daily = pd.to_datetime(np.sort(NUMBERS), unit="s"), pd.date_range("2024", periods=ROWS)

    assert [column.kind for column in Table(x=table(events)).load().columns] == ["date", "number"]
    assert Table(x=table(daily)).load().features.shape[1] == 1


@pytest.mark.parametrize("other", ["1:02:03", "1:23.4"])
def test_a_time_that_may_be_minutes_and_seconds_is_refused(other):
    with pytest.raises(ImbfwError, match="h:mm:ss"):
        Table(x=table(["59:30", other])).load()


def test_lakhs_and_whole_hours(read):
    hours = [f"{row % 12 + 1} {'AP'[row // 12]}M" for row in range(24)]

    assert first_feature(read(table(["₹12,34,567.5", "₹12"]).to_csv(index=False))).tolist() == [1234567.5, 12]
    assert sorted(first_feature(Table(x=table(hours)).load()) / 3600) == list(range(24))


def test_long_names_that_recur_are_no_prose():
    firms = [f"Smith, Jones and Sons {row % 40}" for row in range(ROWS)]

    assert Table(x=table(firms)).load().columns[0].kind == "category"
    assert Table(x=table([f"my card {row} is lost" for row in range(ROWS)])).load().columns[0].kind == "text"


def test_names_that_some_rows_share_are_categories():
    merchants = [f"shop {row}" if row % 6 else "corner store" for row in range(ROWS)]

    assert len(Table(x=table(merchants, "merchant")).load().columns[0].categories) == 51


def test_every_column_that_is_left_out_is_listed():
    frame = pd.concat([pd.DataFrame({name: np.arange(ROWS) for name in "abcde"}), table(NUMBERS)], axis=1)

    assert 'left out as row numbers: "a", "b", "c", "d", "e".' in Table(x=frame).load().description


@pytest.mark.parametrize(
    "form", [list, np.array, lambda cells: np.reshape(cells, (2, 2)), str, lambda cells: str(np.array(cells))]
)
def test_a_row_without_a_vector_has_gaps(form):
    data = Table(x=table([form([1.5, 2, 3, 4]), None, form([5, 6, 7, 8.5])])).load()

    np.testing.assert_array_equal(data.features[:, :4], [[1.5, 2, 3, 4], [np.nan] * 4, [5, 6, 7, 8.5]])
    assert [column.kind for column in data.columns] == ["vector"] * 4 + ["number"]


def tensors():
    import torch

    return [torch.tensor([0.5, row]) for row in range(4)]


KEYS = [uuid.UUID(int=row % 2) for row in range(4)]
MONTHS = pd.PeriodIndex(["1970-01", "1970-02", None, "1970-01"], freq="M")
COLUMNS = {
    "cut": (lambda: pd.cut([1, 9, np.nan, 1], 2), [0, 1, np.nan, 0]),
    "interval": (lambda: pd.arrays.IntervalArray.from_arrays([0, 1, 1, 0], [1, 2, 2, 1]), [0, 1, 1, 0]),
    "period": (lambda: MONTHS, [0, 31, np.nan, 0]),
    "categories of periods": (lambda: pd.Categorical(MONTHS), [0, 1, np.nan, 0]),
    "no categories": (lambda: pd.Categorical([None] * 4), [0.5] * 4),
    "uuid": (lambda: KEYS, [0, 1, 0, 1]),
    "bytes": (lambda: [b"a", b"b", None, b"a"], [0, 1, np.nan, 0]),
    "decimal": (lambda: [decimal.Decimal("1.5"), None] * 2, [1.5, np.nan] * 2),
    "zoned": (lambda: pd.to_datetime(["1970-01-02 01:00+01:00"] * 4), [1] * 4),
    "sparse": (lambda: pd.arrays.SparseArray([0, 2.5, 0, 0], fill_value=0), [0, 2.5, 0, 0]),
    "mixed": (lambda: [1, "2.5", pd.NA, True], [1, 2.5, np.nan, 1]),
    "tensors": (tensors, [0.5] * 4),
    "arrow text": (lambda: pd.array(["a", None, "b", "a"], pd.ArrowDtype(pa.string())), [0, np.nan, 1, 0]),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_any_pandas_column_is_read(name):
    make, expected = COLUMNS[name]

    np.testing.assert_array_equal(first_feature(Table(x=table(make())).load()), expected)


ARROW = {
    "uuid": (pa.array([key.bytes for key in KEYS], pa.uuid()), [0, 1, 0, 1]),
    "tensor": (pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(16.0).reshape(4, 2, 2)), [0, 4, 8, 12]),
    "half": (pa.array(np.array([0.5, 1, 2, 3], np.float16)), [0.5, 1, 2, 3]),
    "time": (pa.array([0, 1000, None, 60_000], pa.time32("ms")), [0, 1, np.nan, 60]),
    "codes": (pa.array(["02134", "10001", None, "9"]), [1, 2, np.nan, 0]),
}


@pytest.mark.parametrize("name", ARROW)
def test_any_parquet_column_is_read_as_declared(tmp_path, name):
    column, expected = ARROW[name]
    parquet.write_table(pa.table({"value": column, "y": list("abab")}), tmp_path / "rows.parquet")

    np.testing.assert_array_equal(first_feature(Table(path=tmp_path / "rows.parquet").load()), expected)


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_delta_encoded_text_and_periods_in_parquet(tmp_path, encoding):
    frame = table(MONTHS).assign(y=["b", "a", None, "a"])
    frame.to_parquet(tmp_path / "rows.parquet", use_dictionary=False, column_encoding={"y": encoding})

    data = Table(path=tmp_path / "rows.parquet").load()

    assert (data.labels.tolist(), data.features[1, 0]) == ([1, 0, -1, 0], 31)


class Touchy:
    def __repr__(self):
        raise RuntimeError("looked at")


@pytest.mark.parametrize(
    "values",
    [
        [{"a": 1}] * 4,
        [[1], [1, 2]] * 2,
        [1j] * 4,
        np.array(["12000-01-01"] * 4, "M8[s]"),
        [object()] * 4,
        [Touchy()] * 4,
    ],
)
def test_any_other_column_is_refused_by_name_unless_ignored(values):
    with pytest.raises(ImbfwError, match=r'column "value".*`ignore`'):
        Table(x=table(values)).load()
    assert Table(x=table(values), ignore="value").load().features.shape == (4, 1)


def test_an_ignored_column_has_no_say(read):
    content = "a;part;release;v;y\n1,234;train;1.2;[1, 2];p\n0,5;test;1.3;[1, 2];q\n"

    data = read(
        content.replace("a;", "b;a;").replace("\n1,", "\n8.500;1,").replace("\n0,", "\n1;0,"),
        ignore=["part", "release", "v"],
    )

    assert (data.features.tolist(), data.split) == ([[8500, 1.234], [1, 0.5]], None)


def test_the_values_of_a_frame_with_text():
    frame = table(["a", "b", None, "a"]).assign(team=list("pqpq"))

    data = Table(x=frame[["value", "x"]].values, y=frame["team"].values).load()

    np.testing.assert_array_equal(data.features, [[0, 0.5], [1, 0.5], [np.nan, 0.5], [0, 0.5]])


@pytest.mark.parametrize(
    ("cell", "order", "day"),
    [("02.01.1970", None, 1), ("02.01.1970", "month-first", 31), ("70-02-01", "year-first", 31)],
)
def test_date_order_is_obeyed(read, cell, order, day):
    assert first_feature(read(table([cell] * 2).to_csv(index=False), date_order=order)).tolist() == [day] * 2


def arff(kind, *rows):
    return f"@relation r\n@attribute value {kind}\n@attribute y {{p,q}}\n@data\n" + "\n".join(rows)


@pytest.mark.parametrize(
    ("pattern", "cell"),
    [
        ("yy-MM-dd", "70-02-01"),
        ("MM.dd.yyyy", "02.01.1970"),
        ("yyyyMMdd", "19700201"),
        ("d MMM yy 'at' HH", "1 Feb 70 at 00"),
    ],
)
def test_an_arff_date_format_is_obeyed(read, pattern, cell):
    data = read(arff(f'date "{pattern}"', f"'{cell}',p", "?,q"), "rows.arff")

    np.testing.assert_array_equal(first_feature(data), [31, np.nan])
    with pytest.raises(ImbfwError, match=r"line 6.*not a date of the format"):
        read(arff(f'date "{pattern}"', f"'{cell}',p", "soon,q"), "rows.arff")


@pytest.mark.parametrize("values", [("2024-01-01", "2024-01-02"), ("AAA", "Aaa"), ("'?'", "a"), ("1", "1.0")])
def test_each_nominal_value_is_a_category(read, values):
    data = read(arff("{" + ",".join(values) + "}", f"{values[0]},p", f"{values[1]},q"), "rows.arff")

    assert dense(Encoding.fit(data, np.arange(2)).view(data).features).tolist() == [[1, 0], [0, 1]]


def test_a_flag_takes_only_its_declared_values(read):
    with pytest.raises(ImbfwError, match=r"line 6.*does not declare 2"):
        read(arff("{0,1}", "1,p", "2,q"), "rows.arff")


def test_instance_weights(read):
    data = read(arff("real", "1.5,p,{5}", "2.5,q", "{0 3.5, 1 q}, {0.5} % rare"), "rows.arff")

    assert (data.weights.tolist(), data.labels.tolist()) == ([5, 1, 0.5], [0, 1, 1])
