import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import imbfw
from imbfw.core.components.registry import installed
from imbfw.testing import check_component, plugin_components

SAMPLE = Path(__file__).parents[1] / "docs" / "examples" / "plugin"


@pytest.fixture
def sample(tmp_path, monkeypatch):
    """Installed by pip into a folder of its own, from a copy, since building leaves files in the source."""
    source, site = shutil.copytree(SAMPLE, tmp_path / "source"), tmp_path / "site"
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *offline, "--target", site, source], check=True)
    monkeypatch.syspath_prepend(site)
    installed.cache_clear()
    yield
    installed.cache_clear()


def test_the_sample_installs_keeps_its_contracts_and_runs_by_name(sample, cli):
    components = plugin_components("sample")

    kinds = ["backbone", "dataset", "decision", "expert", "loss", "reduction", "representation", "sampler", "voter"]
    assert sorted(component.kind for component in components) == kinds
    for component in components:
        check_component(component)
    assert cli("run", SAMPLE / "pipeline.toml", "--output", "out").status == 0
    saved = imbfw.open_run("out")
    assert saved.provenance["versions"]["imbfw-sample"] == "1.0"
    assert (saved.scores.groupby("method").balanced_accuracy.mean() > 0.55).tolist() == [True, True]


def test_its_expert_and_voter_take_part_in_auto_and_in_the_audit(sample, cli):
    results = imbfw.run(SAMPLE / "ensemble.toml")

    assert results.failures == []
    assert all("centroids" in unit.info["choice"] for unit in results.units if unit.key.method == "centroids")
    assert (results.scores.query("method != 'centroids'").balanced_accuracy > 0.6).tolist() == [True, True]
    voter = '{use = "neighbours", voters = ["trusted"]}'
    for data in results.data.values():
        edges = {} if data.graph is None else {"edge_index": [data.graph.owners, data.graph.indices]}
        np.savez("data.npz", x=data.features, y=data.labels, **edges)
        found = [cli("audit", "data.npz", "--output", "-", "--expert", one) for one in ("centroids", voter)]
        assert [one.status for one in found] == [0, 0]
        assert found[0].out != found[1].out
