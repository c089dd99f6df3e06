"""Methods, samplers, voters, reductions and searches. Checking them imports no torch."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from imbfw.core import ops
from imbfw.core.base.arrays import Arrays, Floats, Integers
from imbfw.core.base.errors import ImbfwError
from imbfw.core.components.method import Method
from imbfw.core.components.sampler import Sampler
from imbfw.core.contracts.common import Check, equal, fold_of, is_numbers, require, require_scores, steady
from imbfw.core.data.dataset import Data
from imbfw.core.data.task import Fitted, Part, Task
from imbfw.core.evaluation.folds import Fold
from imbfw.core.neighbours.occurrences import Occurrences
from imbfw.core.neighbours.reduction import Reduction
from imbfw.core.neighbours.search import Search
from imbfw.core.neighbours.settings import NeighbourSearch
from imbfw.core.neighbours.space import Space
from imbfw.core.neighbours.voter import Voter

K = 5


def _task(fold: Fold) -> Task:
    return Task(fold.train, fold.validation, seed=1)


def _fit_and_predict(method: Method, fold: Fold) -> Iterator[Floats]:
    yield method.predict(method.fit(_task(fold)), fold.test)


def _where_it_applies(check: Check) -> Check:
    """A method may refuse graphs or tables in its `check`, but not both."""

    def checked(method: Method, data: Data) -> None:
        for candidate in (data, replace(data, graph=None)):
            try:
                method.check(_task(fold_of(candidate)))
            except ImbfwError as error:
                refusal = error
            else:
                check(method, candidate)
                return
        raise refusal

    checked.__name__ = check.__name__
    return checked


def predicts_probabilities(method: Method, data: Data) -> None:
    fold = fold_of(data)
    [found] = _fit_and_predict(method, fold)
    probabilities = require_scores(found, (len(fold.test), len(fold.classes)), "the probabilities")
    require(np.allclose(probabilities.sum(axis=1), 1, atol=1e-4), "each row's probabilities must sum to 1.")


def runs_on_a_table_without_validation_or_says_why_not(method: Method, data: Data) -> None:
    fold = replace(fold_of(replace(data, graph=None)), validation=None)
    try:
        method.check(_task(fold))
    except ImbfwError:
        return
    require_scores(next(_fit_and_predict(method, fold)), (len(fold.test), len(fold.classes)), "the probabilities")


def predicts_the_same_once_saved(method: Method, data: Data) -> None:
    fold = fold_of(data)
    fitted = method.fit(_task(fold))
    saved = Fitted(saved_copy(fitted.arrays), json.loads(json.dumps(fitted.info)))
    fresh = type(method)(**{key: getattr(method, key) for key in method.model_fields_set})
    same = np.allclose(method.predict(fitted, fold.test), fresh.predict(saved, fold_of(data).test), atol=1e-6)
    require(same, "it predicts otherwise from a copy of `arrays` and `info`. Keep all that it learns there.")


def saved_copy(arrays: Arrays) -> Arrays:
    others = [name for name, array in arrays.items() if not is_numbers(array)]
    require(not others, f"only numpy arrays of numbers can be saved, and these are not: {', '.join(others)}.")
    return {name: array.copy() for name, array in arrays.items()}


def _weights(sampler: Sampler, fold: Fold) -> Iterator[Floats]:
    yield sampler.weights(fold.train)


def weighs_each_training_row(sampler: Sampler, data: Data) -> None:
    train = fold_of(data).train
    require(require_scores(sampler.weights(train), (len(train),), "the weights").any(), "every weight is 0.")


def _learnt(voter: Voter, fold: Fold) -> tuple[Space, Occurrences, Arrays]:
    space = Space.fit(NeighbourSearch(n_neighbors=K), fold.train, "cpu")
    occurrences = Occurrences(space.own.at(K), fold.train.labels, fold.train.n_classes)
    return space, occurrences, voter.learn(occurrences)


def _scores(voter: Voter, fold: Fold) -> Iterator[Floats]:
    space, _, learnt = _learnt(voter, fold)
    yield voter.scores(saved_copy(learnt), space.queries(fold.test, K))


def scores_each_class(voter: Voter, data: Data) -> None:
    fold = fold_of(data)
    require_scores(next(_scores(voter, fold)), (len(fold.test), len(fold.classes)), "the scores")


def scores_each_query_by_itself(voter: Voter, data: Data) -> None:
    fold = fold_of(data)
    [of_all], [of_some] = (
        _scores(voter, fold),
        _scores(voter, replace(fold, test=Part(fold.test.view, fold.test.rows[:7]))),
    )
    require(np.allclose(of_all[:7], of_some), "a query's scores depend on which other rows are predicted with it.")


def leaves_the_occurrences_alone(voter: Voter, data: Data) -> None:
    _, used, _ = _learnt(voter, fold_of(data))
    fresh, shared = replace(used), ("by_class", "total", "good", "bad", "class_sizes", "prior", "class_to_class")
    same = equal(*([getattr(one, name) for name in shared] for one in (used, fresh)))
    require(same, "it changed counts that other voters share. Work on a copy.")


def _lists(search: Search, fold: Fold, k: int = K) -> Iterator[Any]:
    index = search.index(fold.train.features, "euclidean", 2.0, K)
    yield from (*index.search(None, k), *index.search(fold.test.features, k))


def _require_lists(distances: Floats, indices: Integers, shape: tuple[int, ...], n_candidates: int, own: bool) -> None:
    require(indices.shape == shape and 0 <= indices.min() <= indices.max() < n_candidates, "an index is no row's.")
    require((np.diff(distances, axis=1) >= 0).all(), "each list must have the nearest first.")
    require(np.diff(np.sort(indices, axis=1), axis=1).all(), "a list holds a row twice.")
    require(not own or (np.arange(len(indices)) != indices.T).all(), "a row is its own neighbour.")


def finds_neighbours(search: Search, data: Data) -> None:
    fold = fold_of(data)
    x, found = fold.train.features, list(_lists(search, fold))
    for queries, distances, indices in [(None, *found[:2]), (fold.test.features, *found[2:])]:
        truth = ops.knn(x, K, queries=queries).indices
        require_scores(distances, truth.shape, "the distances")
        _require_lists(distances, indices, truth.shape, len(fold.train), own=queries is None)
        require(not search.exact or np.array_equal(indices, truth), "it is marked `exact`, and misses neighbours.")


def longer_lists_start_with_the_shorter(search: Search, data: Data) -> None:
    short, long = (list(_lists(search, fold_of(data), k)) for k in (K, 3 * K))
    require(equal(short, [lists[:, :K] for lists in long]), "the first neighbours depend on how many are asked for.")


def _reduced(reduction: Reduction, fold: Fold) -> Iterator[Any]:
    space = Space.fit(NeighbourSearch(reduction=reduction), fold.train)
    yield from (*space.own.nearest(K), *space.lookup(fold.test).nearest(K))


def ranks_neighbours(reduction: Reduction, data: Data) -> None:
    fold = fold_of(data)
    found = list(_reduced(reduction, fold))
    for part, (scores, indices) in [(fold.train, found[:2]), (fold.test, found[2:])]:
        shape = (len(part), K)
        require_scores(abs(scores) if reduction.signed else scores, shape, "unless it is `signed`, the dissimilarities")
        _require_lists(scores, indices, shape, len(fold.train), own=part is fold.train)


def rescales_in_order(reduction: Reduction, data: Data) -> None:
    if type(reduction).rescale is not Reduction.rescale:
        values = np.geomspace(1e-3, 1e3, 25)
        scores = reduction.rescale(*np.meshgrid(values, values, values, indexing="ij"))
        rounding = 1e-12 * abs(scores)
        require((scores[1:] >= (scores - rounding)[:-1]).all(), "`rescale` must never fall as the distance grows.")
        require((scores[..., 1:] <= (scores + rounding)[..., :-1]).all(), "`rescale` must never rise as `theirs` does.")


def ranks_each_query_by_itself_once_saved(reduction: Reduction, data: Data) -> None:
    fold, search = fold_of(data), NeighbourSearch(reduction=reduction)
    space = Space.fit(search, fold.train)
    of_some = Space.from_arrays(search, saved_copy(space.arrays)).lookup(Part(fold.test.view, fold.test.rows[:7]))
    same = np.allclose(space.lookup(fold.test).nearest(K).distances[:7], of_some.nearest(K).distances)
    require(same, "a query's list depends on the other queries, or on something that `learn` does not give.")


CHECKS: dict[str, list[Check]] = {
    "method": [
        *map(_where_it_applies, [predicts_probabilities, predicts_the_same_once_saved, *steady(_fit_and_predict)]),
        runs_on_a_table_without_validation_or_says_why_not,
    ],
    "sampler": [weighs_each_training_row, *steady(_weights)],
    "voter": [scores_each_class, scores_each_query_by_itself, leaves_the_occurrences_alone, *steady(_scores)],
    "reduction": [ranks_neighbours, rescales_in_order, ranks_each_query_by_itself_once_saved, *steady(_reduced)],
    "search": [finds_neighbours, longer_lists_start_with_the_shorter, *steady(_lists)],
}
