import subprocess
import sys
from pathlib import Path

import pytest

SMALL = """
dataset = [{use = "block-graph", nodes = 300}, "digits"]
protocol = {use = "holdout", repeats = 2}
method = ["knn", {use = "gbbn", epochs = 5}]
"""

TALKER = """
    import numpy as np
    import imbfw

    class Talker(imbfw.Method):
        info: list[dict] = [{}]

        def fit(self, task):
            return imbfw.Fitted({}, self.info.pop() | {"n": task.train.n_classes})

        def predict(self, fitted, part, device="cpu"):
            return np.ones((len(part), fitted.info["n"]))

    @imbfw.hookimpl
    def imbfw_register(registry):
        registry.add("method", "talker", "talker:Talker")
"""


@pytest.fixture
def run(cli):
    def run(pipeline, *options):
        Path("p.toml").write_text(pipeline)
        return cli("run", "p.toml", *options)

    return run


def test_a_run_prints_a_table_for_each_data_set_and_writes_its_files(run):
    result = run(f'baseline = "knn"\n{SMALL}')

    [folder] = Path("runs").iterdir()
    assert (result.status, result.out.count(" ± ")) == (0, 2 * 2 * 7)
    assert all(text in result.out for text in ("block-graph\n", "digits\n", "worse than knn, by the", str(folder)))
    assert "digits: 1,797 rows" in result.err
    assert (
        (folder / "results.csv")
        .read_text()
        .startswith("dataset,method,repeat,fold,accuracy,balanced_accuracy,macro_f1,g_mean,")
    )
    assert (
        (folder / "predictions.csv")
        .read_text()
        .startswith("dataset,method,repeat,fold,id,label,predicted,confidence\n")
    )
    assert {"report.html", "resolved.toml", "comparisons.csv"} < {file.name for file in folder.iterdir()}


def test_the_same_pipeline_resumes_and_a_changed_one_gets_its_own_folder(run):
    pipeline = 'dataset = ["digits"]\nmethod = ["knn"]'
    first, again = run(pipeline), run(pipeline)
    changed = run(f"seed = 1\n{pipeline}")

    assert "Resuming: 1 of 1" in again.err
    assert (again.out, changed.status, len(list(Path("runs").iterdir()))) == (first.out, 0, 2)


def test_predictions_are_the_same_twice_and_with_one_or_two_threads(run, monkeypatch):
    for folder, threads in {"a": "1", "b": "1", "c": "2"}.items():
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        assert run(SMALL, "--output", folder).status == 0

    assert len({Path(folder, "predictions.csv").read_bytes() for folder in "abc"}) == 1


def test_all_faults_come_at_once_with_status_2(run):
    result = run('sed = 1\ndataset = ["digit"]\nmethod = [{use = "knn", voter = "hwknn", n_neighbors = 0}]')

    assert (result.status, result.out, Path("runs").exists()) == (2, "", False)
    lines = dict(line.split(maxsplit=1) for line in result.err.splitlines())
    assert lines.pop("p.toml") == "has 4 problems:"
    expected = {
        "sed": '"seed"?',
        "dataset[0]": '"digits"?',
        "method[0].voter": '"hw-knn"?',
        "method[0].n_neighbors": "at least 1",
    }
    assert [key for key, advice in expected.items() if advice not in lines[key]] == []


@pytest.mark.parametrize(
    ("pipeline", "options", "message"),
    [
        ("seed = ", [], "is not TOML"),
        ("", [], "is missing"),
        ('dataset = [{use = "table", path = "none.csv"}]\nmethod = ["knn"]', [], "there is no file"),
        (SMALL, ["--device", "tpu"], "device must be"),
        (SMALL, ["--output", "p.toml/inside"], "cannot write p.toml/inside"),
    ],
)
def test_a_mistake_gives_a_message_and_status_2(run, pipeline, options, message):
    result = run(pipeline, *options)

    assert (result.status, message in result.err) == (2, True)


def test_a_failed_unit_shows_in_the_table_and_the_status(run, install_plugin):
    install_plugin("talker", TALKER)

    result = run('dataset = ["digits"]\nprotocol = {use = "holdout", repeats = 3}\nmethod = ["talker", "knn"]')

    assert result.status == 1
    assert "1 (2 failed)" in result.out
    assert "talker failed on digits in 2 runs: IndexError: pop from empty list (" in result.err


def test_the_commonest_choice_and_the_recall_stand_under_the_table(run, install_plugin):
    install_plugin("talker", TALKER)
    info = '[{choice = "Took A.", recall = 1}, {choice = "Took B.", recall = 0.9}, {choice = "Took A."}]'
    method = f'method = [{{use = "talker", info = {info}}}]'

    out = run(f'dataset = ["digits"]\nprotocol = {{use = "holdout", repeats = 3}}\n{method}').out

    assert "talker, in 2 of 3 runs: Took A.\n" in out
    assert "recall of 0.950 (lowest 0.900)" in out


def test_users_text_is_neither_markup_nor_control_codes(run, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "200")
    name = r"[/red]:smile:\u001b]0;x\u0007"

    result = run(f'dataset = [{{use = "digits", name = "{name}"}}]\nmethod = [{{use = "knn", name = "{name}"}}]')

    assert result.out.count(r"[/red]:smile:\x1b]0;x\x07") == 3
    assert "\x1b]" not in result.out + result.err


def test_voters_alone_import_no_torch(tmp_path):
    (tmp_path / "p.toml").write_text(
        'dataset = ["gaussian-mixture", "block-graph"]\nmethod = [{use = "knn", sampler = "w3"}]'
    )
    command = [sys.executable, "-X", "importtime", "-m", "imbfw", "run", "p.toml"]

    imports = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr.split()

    assert "imbfw.core.report" in imports
    assert "torch" not in imports
