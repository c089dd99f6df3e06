"""Cuts a run into groups that are small enough to share out, and large enough to share their caches."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from imbfw.core.evaluation.sweep import Trial
from imbfw.core.neighbours.settings import NeighbourSearch
from imbfw.core.running.group import Group

GROUPS_PER_WORKER = 16  # of each data set: more cost more to send, and fewer leave workers idle at the end


def divided(groups: Sequence[Group], workers: int) -> list[Group]:
    return [part for group in groups for part in _divided(group, workers * GROUPS_PER_WORKER)]


def _divided(group: Group, most: int) -> Iterator[Group]:
    pieces = [(fold, sharing) for fold, trials in group.trials.items() for sharing in _sharing_a_search(trials)]
    count = min(most, len(pieces))
    for index in range(count):
        trials: dict[tuple[int, int], list[Trial]] = {}
        for fold, sharing in pieces[len(pieces) * index // count : len(pieces) * (index + 1) // count]:
            trials.setdefault(fold, []).extend(sharing)
        yield replace(group, trials=trials)


def _sharing_a_search(trials: list[Trial]) -> list[list[Trial]]:
    """A neighbour search is most of a vote's work, so the votes that it serves stay together."""
    found: dict[Hashable, list[Trial]] = defaultdict(list)
    for trial in trials:
        method = trial.method
        found[method.plain_key if isinstance(method, NeighbourSearch) else trial].append(trial)
    return list(found.values())
