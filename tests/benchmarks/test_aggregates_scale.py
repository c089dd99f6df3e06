"""Time and memory of the edge aggregates on 40 million edges. Run one case a process, as in -k even, and with -s."""

import resource
import time
from dataclasses import replace

import numpy as np
import pytest

import imbfw
from imbfw.core.data.columns import Cells, Column
from imbfw.core.data.edges import Edges
from imbfw.core.ensemble.representation import Context
from imbfw.plugins import EdgeAggregates

NODES, EDGES, HUB = 2_000_000, 40_000_000, 200_000


@pytest.mark.parametrize("hubs", [0, 20], ids=["even", "hubs"])
def test_transfers_with_amount_type_and_time(benchmark, hubs):
    rng = np.random.default_rng(0)
    ends = rng.integers(NODES, size=(2, EDGES))
    for hub in range(hubs):
        ends[hub % 2, hub * HUB : (hub + 1) * HUB] = hub
    view = imbfw.View.of(np.ones((NODES, 1)), imbfw.Neighbourhood.from_edges(ends, NODES))
    columns = Column("amount"), Column("type", ("card", "cash", "cheque", "wire"))
    cells = Cells(np.column_stack([rng.lognormal(size=EDGES), rng.integers(4, size=EDGES)]), columns)
    part = imbfw.Part.whole(replace(view, edge_list=Edges(ends, True, cells, 365 * rng.random(EDGES))))
    rows = Context(np.array([0]), np.array([0]), 2, train=part).rows(part).everyone

    start = time.process_time()
    found = benchmark.pedantic(lambda: rows[EdgeAggregates()], rounds=1)

    seconds, gigabytes = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"\n{found.shape[1]} columns, {seconds:.1f} CPU seconds, {gigabytes:.2f} GB at the peak")
    assert np.isfinite(found).all()
    assert gigabytes < 8
