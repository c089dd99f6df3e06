"""A plugin whose method tells of each fit, and can be made to wait or fail, for the tests of running and resuming."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

PROBE = """
import os, time
from pathlib import Path
import numpy as np
import imbfw

class Probe(imbfw.Method):
    folder: str

    def fit(self, task):
        folder = Path(self.folder)
        if (folder / "hold").exists() and len((folder / "fits").read_text().splitlines()) >= 3:
            (folder / f"waiting-{os.getpid()}").touch()
            while (folder / "hold").exists():
                time.sleep(0.02)
        if (folder / "fail").exists() and task.seed % 2:
            exec((folder / "fail").read_text())
        with (folder / "fits").open("a") as log:
            log.write(f"{task.seed} {os.getpid()} {imbfw.ops.thread_count()}\\n")
        return imbfw.Fitted({}, {"seed": np.int64(task.seed), "classes": (task.train.n_classes,)})

    def predict(self, fitted, part, device="cpu"):
        return np.random.default_rng(fitted.info["seed"]).random((len(part), *fitted.info["classes"]))

@imbfw.hookimpl
def imbfw_register(registry):
    registry.add("method", __name__, f"{__name__}:Probe")
"""


class Study:
    """A pipeline file of eight units, with what its method has done so far."""

    def __init__(self, folder, site):
        self.folder, self.site, self.pipeline, self.output = folder, site, folder / "p.toml", folder / "out"
        self.processes = []
        (folder / "fits").touch()
        self.write()

    def write(self, plugin="probe", more="", seed=0):
        self.pipeline.write_text(
            f"""
            seed = {seed}
            dataset = [{{use = "block-graph", nodes = 200}}]
            protocol = {{use = "cross-validation", folds = 4, repeats = 2}}
            method = [{{use = "{plugin}", folder = "{self.folder}"}}, {more}]
            """
        )

    def take_fits(self):
        """The seed, process and thread count of each fit since the last call."""
        lines = (self.folder / "fits").read_text().splitlines()
        (self.folder / "fits").write_text("")
        return [tuple(map(int, line.split())) for line in lines]

    def start_and_hold(self, *options):
        """`imbfw run` as a process of its own, once it has saved a unit and is stuck in a later one."""
        (self.folder / "hold").touch()
        process = subprocess.Popen(
            [sys.executable, "-m", "imbfw", "run", self.pipeline, "--output", self.output, *options],
            env=os.environ | {"PYTHONPATH": os.pathsep.join([self.site, *sys.path])},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
        )
        self.processes.append(process)
        self.until(lambda: process.poll() is not None or (self.waiting() and any(self.output.glob("units/*.npz"))))
        assert process.poll() is None, process.stdout.read()
        return process

    def waiting(self):
        return [int(file.name.removeprefix("waiting-")) for file in self.folder.glob("waiting-*")]

    def release(self):
        (self.folder / "hold").unlink(missing_ok=True)

    @staticmethod
    def until(condition):
        deadline = time.monotonic() + 180
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)


@pytest.fixture(scope="session")
def probe_source():
    return PROBE


@pytest.fixture
def study(install_plugin, tmp_path):
    install_plugin("probe", PROBE)
    study = Study(tmp_path, sys.path[0])
    yield study
    study.release()
    for process in study.processes:
        if process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        process.stdout.close()


@pytest.fixture(scope="session")
def contents():
    """A folder's files by name. The seconds that units took are left out, unless it must be `untouched`."""

    def read(folder, untouched=False):
        if untouched:
            return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
        files = {name: (folder / name).read_text() for name in ("predictions.csv", "classes.csv", "results.csv")}
        return files | {"results.csv": [line.rpartition(",")[0] for line in files["results.csv"].splitlines()]}

    return read
