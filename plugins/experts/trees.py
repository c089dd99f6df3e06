import numpy as np

from imbfw.core.base.arrays import Arrays


def joined_trees(trees: list[Arrays]) -> Arrays:
    """The nodes of all trees in one set of arrays, with the `roots`. A leaf's `children` are 0."""
    sizes = [len(tree["children"]) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]], dtype=np.int32)
    joined = {name: np.concatenate([tree[name] for tree in trees]) for name in trees[0]}
    joined["children"] += np.repeat(roots, sizes)[:, None] * (joined["children"] > 0)
    return joined | {"roots": roots}
