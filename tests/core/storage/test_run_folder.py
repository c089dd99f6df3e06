import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import imbfw
from imbfw.plugins import W1, Sklearn


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_resumes_to_the_results_of_an_unbroken_one(study, contents, how, status):
    unbroken = imbfw.run(study.pipeline, study.folder / "unbroken")
    every_seed = sorted(fit[0] for fit in study.take_fits())
    process = study.start_and_hold()
    study.until(lambda: len(imbfw.open_run(study.output).units) == 3)

    with pytest.raises(imbfw.ImbfwError, match="another run is writing"):
        imbfw.run(study.pipeline, study.output)
    process.send_signal(how)

    assert process.wait() == status
    assert "Traceback" not in process.stdout.read()
    assert not (study.output / "results.csv").exists()
    study.release()
    resumed = imbfw.run(study.pipeline, study.output)
    assert sorted(fit[0] for fit in study.take_fits()) == every_seed
    assert contents(study.output) == contents(unbroken.folder)
    for ours, theirs in zip(resumed.units, unbroken.units, strict=True):
        assert (ours.key, ours.info, ours.n_train) == (theirs.key, theirs.info, theirs.n_train)
        np.testing.assert_array_equal(ours.probabilities, theirs.probabilities, strict=True)


def test_a_finished_run_is_not_run_again_even_from_its_resolved_pipeline(study):
    imbfw.run(study.pipeline, study.output)
    study.take_fits()

    assert len(imbfw.run(study.output / "resolved.toml", study.output).scores) == 8
    assert study.take_fits() == []


def test_damaged_and_foreign_units_run_again_and_partial_files_go(study, contents):
    imbfw.run(study.pipeline, study.output)
    before = contents(study.output)
    for file in study.output.glob("units/*.npz"):
        file.write_bytes(file.read_bytes()[:-100])
    study.write(seed=1)
    shutil.copytree(
        imbfw.run(study.pipeline, study.folder / "other").folder / "units", study.output / "units", dirs_exist_ok=True
    )
    study.write()
    (study.output / ".results.csv.0123456789abcdef.partial").touch()
    (study.output / ".notes.partial").touch()
    study.take_fits()

    imbfw.run(study.pipeline, study.output)

    assert len(study.take_fits()) == 8
    assert contents(study.output) == before
    assert [file.name for file in study.output.glob(".*.partial")] == [".notes.partial"]


@pytest.fixture
def refuses(contents):
    def check(pipeline, output, message):
        before = contents(output, untouched=True)
        with pytest.raises(imbfw.ImbfwError, match=message):
            imbfw.run(pipeline, output)
        assert contents(output, untouched=True) == before

    return check


def test_other_settings_are_refused(study, refuses):
    imbfw.run(study.pipeline, study.output)
    study.write(seed=1)

    refuses(study.pipeline, study.output, "with other settings, and is left as it is")


def test_other_data_is_refused_but_moved_data_is_not(tmp_path, refuses):
    def pipeline(name, last):
        np.savez(tmp_path / name, x=np.r_[np.arange(1, 40), last][:, None], y=np.arange(40) % 2)
        return imbfw.Pipeline(datasets=[{"use": "table", "path": tmp_path / name}], methods=["knn"])

    first = imbfw.run(pipeline("a.npz", 0.5), tmp_path / "out")

    assert imbfw.run(pipeline("b.npz", 0.5), tmp_path / "out").units[0].seconds == first.units[0].seconds
    refuses(pipeline("a.npz", 0.25), tmp_path / "out", "with other data")


@pytest.mark.parametrize("changed", ["helped.py", "helping/deep.py"])
def test_a_changed_plugin_is_refused(study, install_plugin, probe_source, monkeypatch, refuses, changed):
    install_plugin("helped", f"import helping\n{probe_source}")
    site = Path(sys.path[0])
    (site / "helping").mkdir()
    (site / "helping" / "__init__.py").touch()
    (site / "helping" / "deep.py").touch()
    monkeypatch.delitem(sys.modules, "helping", raising=False)
    study.write("helped")
    imbfw.run(study.pipeline, study.output)

    (site / changed).write_text((site / changed).read_text() + "\nLIMIT = 2\n")

    refuses(study.pipeline, study.output, "with other code")


def test_units_of_code_that_was_edited_after_its_import_are_not_taken_for_the_new_codes(study, refuses):
    pipeline = imbfw.Pipeline.from_toml(study.pipeline)
    source = Path(study.site, "probe.py")
    source.write_text(source.read_text().replace(">= 3", ">= 30"))
    imbfw.run(pipeline, study.output)

    del sys.modules["probe"]

    refuses(study.pipeline, study.output, "with other code")


def test_a_class_without_a_file_resumes_in_another_process_until_it_changes(tmp_path):
    script = """if True:
        import sys, imbfw
        POWER = float(sys.argv[1])
        def powered(sizes):
            return [size**POWER for size in sizes if "a" in {"a", "b", "c"}]
        class Own(imbfw.Sampler):
            def weights(self, train):
                return powered(train.class_sizes[train.labels])
        pipeline = imbfw.Pipeline(datasets=["gaussian-mixture"], methods=[{"use": "knn", "sampler": Own()}])
        print(imbfw.run(pipeline, "out").units[0].seconds)
    """
    first, same, changed = (
        subprocess.run([sys.executable, "-c", script, power], cwd=tmp_path, capture_output=True, text=True)
        for power in "112"
    )

    assert float(first.stdout) == float(same.stdout)
    assert "holds a run with other code" in changed.stderr


def test_a_change_that_the_text_of_the_settings_hides_is_refused(tmp_path, refuses):
    def pipeline(power, weights):
        class Power(imbfw.Sampler):
            table: np.ndarray

            def weights(self, train):
                return train.class_sizes[train.labels] ** power

        return imbfw.Pipeline(datasets=["digits"], methods=[{"use": "knn", "sampler": Power(table=weights)}])

    same = pipeline(1.0, np.zeros(5000))
    imbfw.run(same, tmp_path)
    imbfw.run(pipeline(1.0, np.zeros(5000)), tmp_path)

    refuses(pipeline(-1.0, np.zeros(5000)), tmp_path, "other code")
    same.methods[0].sampler.table[2500] = 1
    refuses(same, tmp_path, "other objects")


NOTEBOOK_CLASS = """
import functools, imbfw
def raised(self, train, power):
    return train.class_sizes[train.labels] ** power
class Own(imbfw.Sampler):
    {}
"""


@pytest.mark.parametrize(
    ("member", "before", "after"),
    [
        ("_power = {}", "1", "2"),
        ("model_power: __import__('typing').ClassVar = {}", "1", "2"),
        ("@functools.cached_property\n    def power(self): return {}", "1", "2"),
        ("@staticmethod\n    def power({0}, {1}): return {0} - {1}", "ab", "ba"),
        ("def power(self): return lambda x: x[{}:]", "1", "2"),
        ("def power(self, by={}): return by", "1", "2"),
        ("power = functools.partialmethod(raised, power={})", "1", "2"),
    ],
)
def test_any_member_of_a_class_without_a_file_counts(tmp_path, small_graph, as_dataset, refuses, member, before, after):
    def pipeline(values):
        cell = {"__name__": "__main__"}
        weights = "\n    def weights(self, train): return raised(self, train, 1)"
        exec(NOTEBOOK_CLASS.format(member.format(*values) + weights), cell)
        return imbfw.Pipeline(datasets=[as_dataset(small_graph)], methods=[{"use": "knn", "sampler": cell["Own"]()}])

    first, again = (imbfw.run(pipeline(before), tmp_path) for _ in range(2))

    assert first.units[0].seconds == again.units[0].seconds
    refuses(pipeline(after), tmp_path, "other code")


def test_an_estimator_counts_with_the_functions_in_it(tmp_path, small_graph, as_dataset, refuses):
    def pipeline(factor):
        estimator = make_pipeline(FunctionTransformer(lambda x: factor * x), LogisticRegression())
        return imbfw.Pipeline(datasets=[as_dataset(small_graph)], methods=[Sklearn(estimator=estimator)])

    first, again = (imbfw.run(pipeline(2), tmp_path) for _ in range(2))

    assert first.units[0].seconds == again.units[0].seconds
    refuses(pipeline(3), tmp_path, "other code")


def test_a_file_that_a_setting_names_counts_with_its_content(tmp_path, small_graph, as_dataset, refuses):
    class Listed(W1):
        path: imbfw.InputFile

    (tmp_path / "weights.txt").write_text("1")
    methods = [{"use": "knn", "sampler": Listed(path=tmp_path / "weights.txt")}]
    pipeline = imbfw.Pipeline(datasets=[as_dataset(small_graph)], methods=methods)
    imbfw.run(pipeline, tmp_path / "out")

    (tmp_path / "weights.txt").write_text("2")

    refuses(pipeline, tmp_path / "out", "or files")


@pytest.mark.parametrize("name", ["results.csv", "report.html", "resolved.toml", "units"])
def test_a_users_file_is_never_overwritten(study, refuses, name):
    study.output.mkdir()
    (study.output / name).write_text("mine")

    refuses(study.pipeline, study.output, f"already holds {name}")
    refuses(study.pipeline, study.output / name, "is a file")
    assert study.take_fits() == []


def test_a_newer_format_is_refused(study, refuses):
    resolved = imbfw.run(study.pipeline, study.output).folder / "resolved.toml"
    resolved.write_text(resolved.read_text().replace("format = 2", "format = 3"))

    refuses(study.pipeline, study.output, "format 3.*Upgrade")
    with pytest.raises(imbfw.ImbfwError, match=r"format 3.*Upgrade"):
        imbfw.open_run(study.output)


@pytest.mark.parametrize("room_for", [0, 1, 3])
def test_a_full_disk_gives_a_message_and_leaves_a_folder_that_resumes(study, contents, monkeypatch, room_for):
    written = iter(range(1000))

    def fsync(descriptor):
        if next(written) >= room_for:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(imbfw.ImbfwError, match=r"cannot write .*No space left"):
        patch.setattr(os, "fsync", fsync)
        imbfw.run(study.pipeline, study.output)

    assert not any(study.output.rglob("*.partial"))
    assert contents(imbfw.run(study.pipeline, study.output).folder) == contents(
        imbfw.run(study.pipeline, study.folder / "b").folder
    )
