import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import imbfw
from imbfw.plugins import KNN, Table


def rows(seed, n=400, rare=0.08):
    rng = np.random.default_rng(seed)
    kind = rng.random(n) < rare
    columns = {
        "region": rng.choice(["north", "south", None], n),
        "score": rng.normal(size=n) + 5 * kind,
        "amount": rng.lognormal(3, 1.5, n),
        "height": np.where(rng.random(n) < 0.3, np.nan, rng.normal(170, 10, n)),
        "refund": rng.exponential(50, n) * (rng.random(n) < 0.2),
        "day": pd.Timestamp("2004") + pd.to_timedelta(rng.integers(30, size=n) + 5000 * bool(seed), unit="D"),
    }
    return pd.DataFrame({**columns, "kind": np.where(kind, "fraud", "fine")})


def fitted(**given):
    return imbfw.fit(imbfw.Pipeline(datasets=[Table(**given)], methods=[KNN(scale="standard")]))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("drift") / "model"
    fitted(x=rows(0)).save(path)
    return imbfw.load(path)


def said(model, data):
    with warnings.catch_warnings(record=True, action="always", category=imbfw.DriftWarning) as caught:
        model.predict(data)
    return [str(one.message) for one in caught]


@pytest.mark.parametrize("n", [1, 3, 10, 50, 3000])
def test_later_rows_of_the_same_kind_raise_no_warning(model, n):
    assert [said(model, rows(seed, n)) for seed in range(1, 11)] == [[]] * 10


@pytest.mark.parametrize("column", ["region", "score", "height", "day"])
def test_a_column_that_is_wholly_missing_is_named(model, column):
    (found,) = said(model, rows(1, 50).assign(**{column: None}))

    assert f'"{column}" is missing' in found and "100%" in found


def test_a_column_of_unseen_categories_is_named(model):
    assert '"region" is missing, or a category' in said(model, rows(1).assign(region="N"))[0]


@pytest.mark.parametrize(
    ("column", "factor"), [("amount", 100), ("amount", 0.01), ("height", 1 / 2.54), ("refund", 100), ("score", 1e-3)]
)
def test_a_column_in_other_units_is_named(model, column, factor):
    new = rows(1)
    new[column] *= factor

    (found,) = (one for one in said(model, new) if one.startswith("Column"))

    assert f'"{column}"' in found and "units" in found


def test_a_flood_of_the_rare_class_is_told_with_its_share():
    model, new = fitted(x=rows(0)[["score", "kind"]]), rows(1, rare=0.4)

    with pytest.warns(imbfw.DriftWarning, match='predicted as "fraud"') as caught:
        share = np.mean(model.predict(new).predicted == "fraud")

    assert str(caught[-1].message).startswith(f"{share:.1%}")


def test_wide_sparse_counts_are_quiet_until_their_unit_changes():
    rng = np.random.default_rng(0)
    x = sparse.csr_array(rng.poisson(5 / np.arange(1, 6001) ** 0.8, (600, 6000)))
    model = fitted(x=x[:300], y=np.arange(300) % 2)

    assert said(model, x[300:]) == []
    assert [one.split()[:2] for one in said(model, x[300:] * 100)][:2] == [["Column", "0"], ["Column", "1"]]
