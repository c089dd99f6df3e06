import csv
import os
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imbfw.core.base.files import as_it_was, atomic, csv_lines, csv_text, inert, write_text

CELLS = st.text("'=+-@ \t\r\n\",;.1eé\x00", max_size=6)


@pytest.mark.parametrize("cell", ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "  =1", "-1 or so"])
def test_a_formula_is_escaped(cell):
    assert inert(cell) == f"'{cell}"


@pytest.mark.parametrize("cell", ["-1", "+1", "-0.5", "-.5", "-1e-3", "007", "a=b", "NA", "'quoted'", "", -1, -0.5])
def test_plain_numbers_and_other_text_are_not(cell):
    assert inert(cell) == cell


@given(st.lists(st.tuples(CELLS, CELLS), max_size=3))
def test_any_text_comes_back_as_it_was(rows):
    lines = [f"{line}\r\n" for line in csv_lines(rows)]

    assert [tuple(map(as_it_was, row)) for row in csv.reader(lines)] == rows


def test_a_long_table_is_written_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("imbfw.core.base.files.ROWS_AT_ONCE", 2)

    write_text(tmp_path / "t.csv", csv_text(["=a", "b"], ((number, "\udcff") for number in range(-1, 3))))

    assert (tmp_path / "t.csv").read_text().split() == ["'=a,b", *(f"{number},\\udcff" for number in range(-1, 3))]


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    write_text(tmp_path / "a", "old")

    with pytest.raises(KeyboardInterrupt), atomic(tmp_path / "a") as file:
        file.write(b"new")
        raise KeyboardInterrupt

    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)

    write_text(tmp_path / "pipe", "through")

    assert os.read(reader, 100) == b"through"
    assert stat.S_ISFIFO((tmp_path / "pipe").stat().st_mode)
    os.close(reader)


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o750])
def test_a_replaced_file_has_its_permissions_from_the_first_byte(tmp_path, mode):
    write_text(tmp_path / "a", "old")
    (tmp_path / "a").chmod(mode)

    with atomic(tmp_path / "a") as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == mode
        file.write(b"new")

    assert (stat.S_IMODE((tmp_path / "a").stat().st_mode), (tmp_path / "a").read_text()) == (mode, "new")


@pytest.mark.parametrize("exists", [True, False])
def test_a_link_stays_and_its_target_is_written(tmp_path, exists):
    if exists:
        write_text(tmp_path / "store" / "v1", "old")
    (tmp_path / "latest").symlink_to("store/v1")

    write_text(tmp_path / "latest", "new")

    assert (tmp_path / "latest").is_symlink()
    assert (tmp_path / "store" / "v1").read_text() == "new"


def test_a_read_only_file_is_not_replaced(tmp_path, monkeypatch):
    write_text(tmp_path / "a", "old")
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write to anything

    with pytest.raises(ValueError, match="read-only"):
        write_text(tmp_path / "a", "new")

    assert (tmp_path / "a").read_text() == "old"
