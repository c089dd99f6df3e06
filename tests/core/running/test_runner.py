import pytest

import imbfw
from imbfw.core.base.seeds import derive_seed


@pytest.mark.parametrize(
    ("fault", "message"), [("1 / 0", r"ZeroDivisionError.*line 1"), ("raise SystemExit(3)", "SystemExit")]
)
def test_a_failing_unit_discards_no_other_and_runs_again_next_time(study, fault, message):
    study.write(more='"knn"')
    (study.folder / "fail").write_text(fault)

    with pytest.warns(RuntimeWarning, match=f"probe failed on block-graph in . runs: {message}") as warned:
        results = imbfw.run(study.pipeline, study.output)

    failed = len(results.failures)
    assert (len(warned), len(study.take_fits()) + failed) == (1, 8)
    assert len(imbfw.open_run(study.output).scores) == 16 - failed
    assert "probe failed" in (study.output / "report.html").read_text()
    (study.folder / "fail").unlink()
    assert len(imbfw.run(study.pipeline, study.output).scores) == 16
    assert len(study.take_fits()) == failed


def test_a_run_in_which_everything_fails_still_writes_its_files(tmp_path):
    class Wrong(imbfw.Method):
        def fit(self, task):
            return imbfw.Fitted({})

        def predict(self, fitted, part, device="cpu"):
            return [0.5]

    with pytest.warns(RuntimeWarning, match="must predict probabilities in shape"):
        results = imbfw.run(imbfw.Pipeline(datasets=["digits"], methods=[Wrong()]), tmp_path)

    saved = imbfw.open_run(tmp_path)
    assert [len(table) for table in (results.scores, results.predictions, saved.scores, saved.predictions)] == [0] * 4


def test_faults_of_the_data_and_of_the_methods_on_it_come_together_before_any_fit(study):
    class Faulty(imbfw.Dataset):
        def load(self):
            return {}[self.name] if self.name == "raises" else None

    pipeline = imbfw.Pipeline(
        datasets=[Faulty(name="raises"), "digits", Faulty(name="nothing")],
        methods=[{"use": "probe", "folder": str(study.folder)}, {"use": "knn", "n_neighbors": 5000}],
    )

    with pytest.raises(imbfw.PipelineError) as raised:
        imbfw.run(pipeline, study.output)

    faults = dict(raised.value.faults)
    assert "KeyError" in faults.pop("dataset[0]")
    assert "must give an imbfw.Data" in faults.pop("dataset[2]")
    assert "on digits: n_neighbors must be below" in faults.pop("method[1]")
    assert (faults, study.take_fits(), study.output.exists()) == ({}, [], False)


def test_seeds_come_from_the_pipelines_seed_the_names_and_the_fold(study):
    study.write(seed=7)

    seeds = [unit.info["seed"] for unit in imbfw.run(study.pipeline).units]

    assert seeds == [derive_seed(7, "block-graph", "probe", repeat, fold) for repeat in range(2) for fold in range(4)]


def test_splits_are_the_same_for_every_method_whatever_the_others_are(study):
    alone = imbfw.run(study.pipeline).predictions
    study.write(more='"knn"')

    both = imbfw.run(study.pipeline).predictions

    assert both[both.method == "probe"].equals(alone)
    assert both[both.method == "knn"].id.tolist() == alone.id.tolist()


@pytest.mark.parametrize(("option", "message"), [({"device": "gpu"}, "device must be"), ({"jobs": 0}, "at least 1")])
def test_a_wrong_option_is_refused_before_any_work(study, option, message):
    with pytest.raises(imbfw.ImbfwError, match=message):
        imbfw.run(study.pipeline, study.output, **option)
    assert not study.output.exists()


def test_a_class_with_no_training_row_keeps_its_column_and_is_never_predicted(as_dataset):
    data = imbfw.Data.from_arrays([[1], [9], [1.1], [9.1], [5], [8]], ["a", "c", "a", "c", "b", "c"])
    protocol = {"use": "holdout", "order": "given", "ratios": [0.67, 0.33]}
    methods = [{"use": "knn", "voter": "majority", "n_neighbors": 1}]

    results = imbfw.run(imbfw.Pipeline(datasets=[as_dataset(data)], protocol=protocol, methods=methods))

    assert results.predictions.predicted.tolist() == ["a", "c"]
    assert results.units[0].probabilities.tolist() == [[1, 0, 0], [0, 0, 1]]
