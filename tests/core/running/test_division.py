from collections import Counter

import imbfw
from imbfw.core.running.division import divided
from imbfw.core.running.group import Group, splits_of
from imbfw.plugins import KNN, Sklearn


def group_of(folds):
    methods = [KNN(name="a"), Sklearn(name="b"), KNN(name="c", voter="nhbnn"), KNN(name="d", metric="cosine")]
    [(splits, trials)] = splits_of(imbfw.Pipeline(datasets=["digits"], methods=methods), "digits", "cpu")
    return Group(splits, {(0, fold): trials for fold in range(folds)})


def test_votes_on_one_search_stay_together_and_other_methods_part():
    assert [[key.method for key in part.keys] for part in divided([group_of(1)], 4)] == [["a", "c"], ["b"], ["d"]]


def test_many_units_make_few_groups_that_hold_each_once():
    group = group_of(1000)

    parts = divided([group], 2)

    assert len(parts) == 32
    assert Counter(key for part in parts for key in part.keys) == Counter(group.keys)
