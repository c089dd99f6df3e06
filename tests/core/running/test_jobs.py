import os
import signal
import threading

import numpy as np
import psutil
import pytest

import imbfw


def running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_jobs_divide_the_threads_and_predict_as_one_does(study, monkeypatch):
    class Even(imbfw.Sampler):
        """Cannot be imported, and so travels with its code."""

        def weights(self, train):
            return 1 / train.class_sizes[train.labels]

    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    pipeline = imbfw.Pipeline(
        datasets=[{"use": "block-graph", "nodes": 600, "features": 500}, "digits"],  # the first is mapped, not copied
        protocol={"use": "holdout", "repeats": 2, "mislabel": 0.1},
        methods=[{"use": "probe", "folder": str(study.folder)}, {"use": "grw", "sampler": Even(), "epochs": 3}, "knn"],
    )

    shared = imbfw.run(pipeline, jobs=2)

    _, workers, threads = map(set, zip(*study.take_fits(), strict=True))
    assert threads == {2}
    assert os.getpid() not in workers
    assert not any(map(running, workers))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    for ours, theirs in zip(shared.units, imbfw.run(pipeline).units, strict=True):
        assert ours.key == theirs.key
        np.testing.assert_array_equal(ours.probabilities, theirs.probabilities)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_jobs_end_with_their_run_which_then_resumes(study, contents, how):
    process = study.start_and_hold("--jobs", "2")
    study.until(lambda: len(study.waiting()) == 2)

    (os.killpg if how == signal.SIGINT else os.kill)(process.pid, how)  # Ctrl-C reaches every process

    study.until(lambda: not any(map(running, [process.pid, *study.waiting()])))
    assert "Traceback" not in process.stdout.read()
    study.release()
    study.take_fits()
    imbfw.run(study.pipeline, study.output)
    assert len(study.take_fits()) < 8
    assert contents(study.output) == contents(imbfw.run(study.pipeline, study.folder / "unbroken").folder)


def test_a_job_that_dies_costs_only_the_unfinished_units(study):
    process = study.start_and_hold("--jobs", "2")

    os.kill(study.waiting()[0], signal.SIGKILL)

    assert process.wait() == 1
    assert "a job died" in process.stdout.read()
    assert 0 < len(imbfw.open_run(study.output).scores) < 8


def test_a_method_that_cannot_be_sent_is_refused():
    class Locked(imbfw.plugins.KNN):
        lock: object

    pipeline = imbfw.Pipeline(datasets=["digits"], protocol="cross-validation", methods=[Locked(lock=threading.Lock())])

    with pytest.raises(imbfw.ImbfwError, match="Run it as one job"):
        imbfw.run(pipeline, jobs=2)
