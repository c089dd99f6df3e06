import csv
from pathlib import Path

import numpy as np
import pytest

LABELS = ["<script>alert(1)</script>", "=1+1", "[red]x\x1b[2J"]


@pytest.fixture
def tickets(tmp_path):
    rng = np.random.default_rng(0)
    with (tmp_path / "tickets.csv").open("w", newline="") as file:
        rows = [[f"{row:03}", *rng.normal(9 * (row % 3), size=2), LABELS[(row + (row == 7)) % 3]] for row in range(45)]
        csv.writer(file).writerows([["key", "a", "b", "team"], *rows])
    return ["audit", "tickets.csv", "--id", "key"]


def test_writes_the_ranking_and_the_report_with_text_as_text(cli, tickets):
    done = cli(*tickets)
    (folder,) = Path("audits").iterdir()
    with (folder / "rows.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    page = (folder / "report.html").read_text()

    assert done.status == 0 and len(rows) == 45
    assert [rows[0][key] for key in ("id", "label", "suggested")] == ["007", LABELS[2], "'=1+1"]
    assert "[red]x" in done.out and "\x1b" not in done.out and "What to try" in done.out
    assert "<script>" not in page and "&lt;script&gt;" in page


def test_replaces_only_its_own_unedited_files_of_the_same_data(cli, tickets):
    assert cli(*tickets, "--output", ".").status == cli(*tickets, "--output", ".").status == 0

    assert "audit of other data" in cli(*tickets, "--set", "ignore=a", "--output", ".").err
    Path("rows.csv").write_text("my notes")
    assert "has been edited" in cli(*tickets, "--output", ".").err
    assert Path("rows.csv").read_text() == "my notes"


@pytest.mark.parametrize("name", ["rows.csv", "report.html", "resolved.toml"])
def test_leaves_other_files_and_runs_alone(cli, tickets, name):
    Path("out").mkdir()
    Path("out", name).write_text("mine")
    done = cli(*tickets, "--output", "out")

    assert done.status == 2 and "another output folder" in done.err
    assert [file.read_text() for file in Path("out").iterdir()] == ["mine"]


def test_audits_a_graph_in_two_files(cli):
    Path("nodes.csv").write_text("name,kind\nann,a\nbob,a\ncy,b\ndi,b\ned,\n")
    Path("edges.csv").write_text("from,to\nann,bob\ncy,di\ndi,ed\n")
    done = cli("audit", "nodes.csv", "--edges", "edges.csv", "--id", "name", "--output", "out")

    assert done.status == 0 and "1 unlabelled node" in done.out
    assert Path("out/rows.csv").read_text().splitlines()[-1].startswith("ed,,")
