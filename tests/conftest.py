import gc
import os
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings

import imbfw
from imbfw.core.components.registry import installed

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets."""
    folder = os.environ.get("IMBFW_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("IMBFW_DATA does not name a folder of data sets")
    return Path(folder).resolve()


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Runs the command line in this process, in an empty folder."""
    from imbfw.cli.main import main

    monkeypatch.chdir(tmp_path)

    def invoke(*arguments):
        monkeypatch.setattr(sys, "argv", ["imbfw", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        gc.unfreeze()  # the command froze all that exists, which hides it from Hypothesis
        printed = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=printed.out, err=printed.err)

    return invoke


@pytest.fixture(scope="session")
def as_dataset():
    """Wraps a `Data` as a component."""

    class Fixed(imbfw.Dataset):
        data: imbfw.Data

        def load(self):
            return self.data

        def resolved(self):
            return {"name": self.title}

    return lambda data, name="fixed": Fixed(data=data, name=name)


@pytest.fixture(scope="session")
def small_graph():
    """Three classes of 90, 45 and 15 nodes, which edges and features both tell apart."""
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat([0, 1, 2], [90, 45, 15]))
    pairs = rng.integers(150, size=(2, 1000))
    edges = pairs[:, (labels[pairs[0]] == labels[pairs[1]]) | (rng.random(1000) < 0.05)]
    rare = rng.choice(np.flatnonzero(labels == 2), (2, 40))
    return imbfw.Data.from_arrays(
        rng.normal(size=(150, 9)) + 2 * np.tile(np.eye(3), 3)[labels], labels, np.hstack([edges, rare])
    )


@pytest.fixture(scope="session")
def training_batch():
    """A batch in training whose targets are the nodes with a label other than -1."""
    from imbfw.core.training.batch import Batch, TrainingState
    from imbfw.core.training.subgraph import Subgraph

    def make(labels, edges=(), epoch=1, epochs=10):
        labels = np.array(labels)
        graph = imbfw.Neighbourhood.from_edges(np.array(edges, int).T, len(labels))
        view = imbfw.View.of(np.ones((len(labels), 1), np.float32), graph)
        rows = np.flatnonzero(labels >= 0)
        state = TrainingState(
            imbfw.LabelledPart(view, rows, labels[rows], labels.max() + 1), np.random.default_rng(0), epochs
        )
        return Batch(Subgraph(view, rows, 1), state=state, epoch=epoch)

    return make


@pytest.fixture
def install_plugin(monkeypatch, tmp_path_factory):
    """Makes a module of the given source an installed plugin, for one test."""

    def install(name, source):
        site = tmp_path_factory.mktemp("site")
        (site / f"{name}.py").write_text(textwrap.dedent(source))
        metadata = site / f"{name}-1.0.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (metadata / "entry_points.txt").write_text(f"[imbfw]\n{name} = {name}\n")
        monkeypatch.syspath_prepend(site)
        monkeypatch.delitem(sys.modules, name, raising=False)
        installed.cache_clear()

    yield install
    installed.cache_clear()
