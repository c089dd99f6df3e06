"""The checks' sample data, and the checks that hold for every kind."""

import tomllib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import tomli_w
from numpy.typing import NDArray

from imbfw.core.components.component import Component
from imbfw.core.components.pickling import pickled
from imbfw.core.data.dataset import UNLABELLED, Data, Split
from imbfw.core.data.stratify import stratified_parts
from imbfw.core.evaluation.folds import Fold, cut

type Check = Callable[[Any, Data], object]
"""Takes a component and sample data, and raises if the promise in its name is broken."""

CLASS_SIZES = (130, 70, 40)


class ContractError(AssertionError):
    """A component breaks a promise of its interface."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise ContractError(message)


def equal(these: Sequence[Any], those: Sequence[Any]) -> bool:
    return len(these) == len(those) and all(map(np.array_equal, these, those))


def is_numbers(array: object) -> bool:
    return isinstance(array, np.ndarray) and array.dtype.kind in "biuf"


def require_scores(found: object, shape: tuple[int, ...], what: str) -> NDArray[np.float64]:
    scores = np.asarray(found, np.float64)
    require(scores.shape == shape, f"{what} must have the shape {shape}, got {scores.shape}.")
    require(np.isfinite(scores).all() and scores.min() >= 0, f"{what} must be finite and not negative.")
    return scores


def sample_graph() -> Data:
    """Three classes of unequal size. Some nodes have no label, and the first few no edge."""
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat(np.arange(len(CLASS_SIZES)), CLASS_SIZES))
    pairs = rng.integers(8, len(labels), size=(2, 6 * len(labels)))
    edges = pairs[:, (labels[pairs[0]] == labels[pairs[1]]) | (rng.random(pairs.shape[1]) < 0.15)]
    features = rng.normal(size=(len(labels), 12)) + 1.5 * np.tile(np.eye(len(CLASS_SIZES)), 4)[labels]
    labels[-10:] = UNLABELLED
    return Data.from_arrays(features, labels, edges)


def with_split(data: Data) -> Data:
    if data.split is not None:
        return data
    parts = stratified_parts(data.labels[data.labelled], (0.5, 0.2, 0.3), np.random.default_rng(0))
    return replace(data, split=Split(*(data.labelled[part] for part in parts)))


def fold_of(data: Data) -> Fold:
    """With empty caches."""
    assert data.split is not None
    return cut(data, data.split, data.view())


def steady(use: Callable[[Any, Fold], Iterable[Any]]) -> list[Check]:
    """The promises of any component, given a function that uses it on a fold and returns the arrays that came out."""

    def repeats_itself(component: Component, data: Data) -> None:
        first, second = (list(use(component, fold_of(data))) for _ in range(2))
        require(equal(first, second), "two equal uses differ. Draw only from the seed or generator that is given.")

    def leaves_its_input_alone(component: Component, data: Data) -> None:
        def state() -> list[Any]:
            parts = [fold.train, fold.test, *([fold.validation] if fold.validation else [])]
            arrays = [part.rows for part in parts] + [fold.train.labels, fold.train.class_sizes]
            return [replace(data).checksum, pickled(fold.train.features), *map(np.copy, arrays)]

        fold = fold_of(data)
        before = state()
        list(use(component, fold))
        require(equal(before, state()), "it changed arrays that other methods share. Work on a copy.")

    return [repeats_itself, leaves_its_input_alone]


def is_documented(component: Component, data: Data) -> None:
    require(type(component).__doc__, "the class needs a docstring, whose first paragraph `imbfw list` shows.")
    bare = [key for key, field in type(component).model_fields.items() if not field.description]
    require(not bare, f"these settings need a docstring on the line below them: {', '.join(bare)}.")


def is_rebuilt_by_its_settings(component: Component, data: Data) -> None:
    """As from a run's resolved.toml or a model file."""
    settings = tomllib.loads(tomli_w.dumps(component.resolved()))
    rebuilt = type(component)(**{key: value for key, value in settings.items() if key != "use"})
    same = rebuilt.resolved() == component.resolved()
    same = same and [type(value) for key, value in rebuilt if key != "name"] == [
        type(value) for key, value in component if key != "name"
    ]
    require(same, "its settings do not survive a TOML file. Use numbers, text, lists, tables and components.")


def can_be_sent_to_a_worker(component: Component, data: Data) -> None:
    pickled(component)


FOR_ALL: list[Check] = [is_documented, is_rebuilt_by_its_settings, can_be_sent_to_a_worker]
