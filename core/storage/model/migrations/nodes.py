from typing import Any

import numpy as np

from imbfw.core.base.arrays import Arrays


def from_format_1(facts: dict[str, Any], arrays: Arrays) -> None:
    """A node had only hashes of its id and its features, and its label only where `auto` had kept it."""
    if "nodes.ids" not in arrays:
        return
    labels = np.full(len(arrays["nodes.ids"]), -1)
    if "method.known.ids" in arrays:
        labels[arrays["method.known.ids"]] = arrays["method.known.labels"]
    arrays["nodes.canonical_ids"], arrays["nodes.labels"] = arrays["nodes.ids"], labels
    arrays["nodes.sketch"], arrays["nodes.edges"] = np.empty((len(labels), 0), np.float32), np.empty((2, 0), np.int32)
    if facts["method"].get("neighbours") == "edges":
        votes, nobody = arrays.get("method.voter.votes"), np.full(len(facts["classes"]), -1)
        arrays["method.stand_ins.labels"] = np.full(len(arrays["method.train.ids"]), -1)
        arrays["method.stand_ins.rows"] = nobody if votes is None else votes.argmax(axis=0)
