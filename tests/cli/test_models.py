import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import imbfw
from imbfw.core.base.outputs import write_table

ROWS = [
    f"{'=a' if row == 0 else f'{row:03}'},{row % 2 * 5 + row / 50},{'-1' if row % 2 else '@b'}" for row in range(20)
]
PIPELINE = '[[dataset]]\nuse = "table"\npath = "rows.csv"\nid = "key"\n[[method]]\nuse = "knn"\n'


@pytest.fixture
def model(cli):
    Path("rows.csv").write_text("\n".join(["key,size,kind", *ROWS, "late,5.2,"]))
    Path("pipeline.toml").write_text(PIPELINE)
    assert cli("fit", "pipeline.toml", "--model", "model").status == 0
    return "model"


def read(name):
    return list(csv.reader(Path(name).read_text().splitlines()))


def test_predictions_keep_text_as_text(cli, model):
    assert cli("predict", model, "rows.csv", "--output", "out.csv").status == 0

    header, *rows = read("out.csv")
    assert header == ["id", "predicted", "p_-1", "p_@b"]
    assert [row[:2] for row in rows[:2]] == [["'=a", "'@b"], ["001", "-1"]]
    assert len(rows) == 21


@pytest.mark.parametrize("data", ["rows.csv", "pipeline.toml"])
def test_the_unlabelled_rows_alone(cli, model, data):
    cli("predict", model, data, "--unlabelled", "--output", "out.csv")

    assert [row[:2] for row in read("out.csv")[1:]] == [["late", "-1"]]


def test_an_ambiguous_file_names_the_option_that_settles_it(cli, model):
    Path("new.csv").write_bytes("nom;size\né;5,100\n".encode("cp1252"))
    command = "predict", model, "new.csv", "--output", "out.csv", "--id", "nom"

    refused = cli(*command)
    done = cli(*command, "--set", "encoding=cp1252", "--set", "decimal=,")

    assert (refused.status, done.status) == (2, 0)
    assert "--set encoding=" in refused.err
    assert read("out.csv")[1][:2] == ["é", "-1"]


def test_earlier_outputs_are_replaced(cli, model):
    for _ in range(2):
        assert cli("fit", "pipeline.toml", "--model", model).status == 0
        assert cli("predict", model, "rows.csv", "--output", "out.csv").status == 0


@pytest.mark.parametrize("target", ["rows.csv", "pipeline.toml", "edited.csv", "."])
def test_no_other_file_is_replaced(cli, model, target):
    Path("edited.csv").write_text("id,predicted,p_a,p_b,checked\n1,a,1,0,yes\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}

    outcomes = cli("fit", "pipeline.toml", "--model", target), cli("predict", model, "rows.csv", "--output", target)

    assert all(outcome.status == 2 and "left as it is" in outcome.err for outcome in outcomes)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("predict model rows.csv --output model", "left as it is"),
        ("predict rows.csv model --output out.csv", "no imbfw model"),
        ("predict absent rows.csv --output out.csv", "no file absent"),
        ("predict model absent.csv --output out.csv", "cannot read absent.csv"),
        ("predict model rows.csv --output out.csv --set decimals=,", 'Did you mean "decimal"'),
        ("predict model rows.csv --output out.csv --set decimal", "NAME=VALUE"),
        ("predict model rows.csv --output out.csv --device tpu", "tpu"),
        ("fit pipeline.toml --model other --device tpu", "tpu"),
        ("fit two.toml --model other", "must have one method"),
        ("predict model rows.csv --output out.xls", "format of its name"),
        ("run pipeline.toml --output out.xlsx", "writes a folder"),
        ("fit pipeline.toml --model rows.csv/model", "cannot write"),
    ],
)
def test_a_mistake_exits_with_2(cli, model, command, message):
    Path("two.toml").write_text(PIPELINE + '[[method]]\nuse = "knn"\nname = "other"\n')

    outcome = cli(*command.split())

    assert outcome.status == 2
    assert message in outcome.err


READERS = {
    "csv": pd.read_csv,
    "csv.gz": pd.read_csv,
    "tsv": pd.read_table,
    "jsonl": lambda path, dtype: pd.read_json(path, lines=True, dtype=dtype),
    "parquet": lambda path, dtype: pd.read_parquet(path),
    "XLSX": lambda path, dtype: pd.read_excel(path, dtype=dtype, engine="openpyxl"),
}


@pytest.mark.parametrize("suffix", READERS)
def test_an_output_is_in_the_format_of_its_name_until_it_is_edited(cli, model, suffix):
    output = Path(f"out.{suffix}")
    assert [cli("predict", model, "rows.csv", "--output", output).status for _ in range(2)] == [0, 0]

    found, expected = READERS[suffix](output, dtype={"id": str}), imbfw.load(model).predict("rows.csv").frame()
    assert found["id"].tolist()[1:] == expected["id"].tolist()[1:]
    pd.testing.assert_frame_equal(found.iloc[:, 2:], expected.iloc[:, 2:], check_dtype=False, atol=1e-7)

    edited = output.read_bytes()[:-2]
    output.write_bytes(edited)
    refused = cli("predict", model, "rows.csv", "--output", output)
    assert (refused.status, output.read_bytes()) == (2, edited)
    assert "has been edited" in refused.err


def test_a_workbook_holds_text_as_text(tmp_path):
    from openpyxl import load_workbook

    cells = ["=1+1", "{=1}", "007", "http://a.example", "<r><t>x</t></r>", 10**17 + 1]

    write_table(tmp_path / "t.xlsx", "cells", {"=a": np.array(cells, object)})

    found = [(cell.data_type, cell.value) for cell in load_workbook(tmp_path / "t.xlsx").active["A"]]
    assert found == [("s", str(cell)) for cell in ["=a", *cells]]


def test_a_dash_is_standard_output_and_gets_the_rows_alone(cli, model):
    cli("predict", model, "rows.csv", "--output", "out.csv")

    piped, audited = cli("predict", model, "rows.csv", "--output", "-"), cli("audit", "rows.csv", "--output", "-")

    assert piped.out.splitlines() == Path("out.csv").read_text().splitlines()
    assert "21 rows to standard output" in piped.err
    assert len(pd.read_csv(io.StringIO(audited.out))) == 21
    assert not Path("-").exists()


def test_an_audit_named_as_a_table_is_one_and_predictions_do_not_replace_it(cli, model):
    assert cli("audit", "rows.csv", "--output", "rows.parquet").status == 0

    assert cli("predict", model, "rows.csv", "--output", "rows.parquet").status == 2
    assert len(pd.read_parquet("rows.parquet")["suspicion"]) == 21


def test_outputs_keep_their_link_and_permissions(cli, model):
    cli("predict", model, "rows.csv", "--output", "out.csv")
    for name in (model, "out.csv"):
        Path(name).chmod(0o600)
        Path(f"latest-{name}").symlink_to(name)

    assert cli("fit", "pipeline.toml", "--model", "latest-model").status == 0
    assert cli("predict", model, "rows.csv", "--unlabelled", "--output", "latest-out.csv").status == 0

    assert len(read("out.csv")) == 2
    for name in (model, "out.csv"):
        assert Path(f"latest-{name}").is_symlink() and Path(name).stat().st_mode & 0o777 == 0o600


def test_data_far_from_the_fitted_is_predicted_with_a_warning(cli, model):
    Path("new.csv").write_text("size\n" + "".join(f"{5000 + row}.5\n" for row in range(20)))

    outcome = cli("predict", model, "new.csv", "--output", "out.csv")

    assert (outcome.status, len(read("out.csv"))) == (0, 21)
    assert 'Warning: Column "size" has values of about 5.01e+03' in outcome.err
