import numpy as np
import pytest
from scipy import sparse

from imbfw.core.data.columns import Cells, Column
from imbfw.core.data.copies import find_copies, merged, with_copies_grouped
from imbfw.core.data.dataset import Data

TABLES = {
    "measurements": lambda rng: rng.normal(size=(300, 5)),
    "wide": lambda rng: rng.normal(size=(300, 40)).astype(np.float32),
    "gaps": lambda rng: np.where(rng.random((300, 20)) < 0.2, np.nan, rng.normal(size=(300, 20))),
    "signs": lambda rng: rng.choice([-1.0, 1.0], (300, 60)),
    "categories": lambda rng: rng.integers(8, size=(300, 12)).astype(float),
    "words": lambda rng: sparse.csr_array((rng.random((300, 500)) < 0.03).astype(float)),
}


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("copied", [[7], list(range(300)), list(range(10)) * 25], ids=["one", "all", "oversampled"])
def test_copies_point_to_their_first_row(kind, copied):
    table, rows = TABLES[kind](np.random.default_rng(0)), [*range(300), *copied]

    assert find_copies(Cells(table)) is None
    assert find_copies(Cells(table[rows])).tolist() == rows


@pytest.mark.parametrize("one_hot", [False, True])
@pytest.mark.parametrize(("columns", "levels"), [(2, 30), (3, 4), (4, 6), (6, 5), (8, 6), (12, 2), (18, 2)])
def test_rows_that_are_equal_by_chance_are_no_copies(columns, levels, one_hot):
    table = np.random.default_rng(0).integers(levels, size=(3000, columns))
    table = np.eye(levels)[table].reshape(3000, -1) if one_hot else table.astype(float)

    assert len(np.unique(table, axis=0)) < len(table)
    assert find_copies(Cells(table)) is None


def test_columns_that_follow_each_other_do_not_make_chance_look_unlikely():
    rng = np.random.default_rng(0)
    table = np.where(rng.random((3000, 12)) < 0.7, rng.integers(10, size=(3000, 1)), rng.integers(10, size=(3000, 12)))

    assert find_copies(Cells(table.astype(float))) is None


def test_a_repeated_sentence_is_a_copy_and_a_repeated_word_is_not():
    texts = (
        "ok",
        *(f"the parcel with the number {number} has still not arrived, and nobody answers" for number in range(99)),
    )
    values = np.array([*range(100), 0, 5, np.nan, np.nan])[:, None]

    found = find_copies(Cells(values, (Column("note", texts, "text"),)))

    assert found[100:].tolist() == [100, 5, 102, 103]


def test_empty_rows_and_a_default_row_are_no_copies():
    table = np.random.default_rng(0).normal(size=(300, 10))
    table[:5], table[5:50] = 0, -1

    assert find_copies(Cells(table)) is None


def test_groups_that_share_a_copy_become_one():
    table = np.random.default_rng(0).normal(size=(100, 10))
    table[99] = table[0]
    data = Data(features=table, labels=np.zeros(100), classes=("a",), groups=np.arange(100) // 10)

    groups = with_copies_grouped(data.view(), data).groups

    assert groups.tolist() == (np.arange(100) // 10 % 9).tolist()


def test_copies_do_not_chain_all_groups_into_one():
    groups = np.arange(8) // 2

    assert merged(groups, np.array([0, 1, 1, 3, 3, 5, 5, 7])) is groups
