"""What a worker does with a group, and how the group gets there."""

import pickle
from collections.abc import Callable, Collection, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field

from imbfw.core import ops
from imbfw.core.base.errors import ImbfwError, explained
from imbfw.core.base.progress import Listener, listener, listening
from imbfw.core.base.startup import importing
from imbfw.core.components.pickling import UNPICKLABLE, pickled
from imbfw.core.data.dataset import Data
from imbfw.core.data.task import View
from imbfw.core.evaluation.pipeline import Pipeline
from imbfw.core.evaluation.unit import Outcome
from imbfw.core.running.group import Group
from imbfw.core.storage.code_identity import is_importable, packages_of, source_sha256
from imbfw.core.storage.provenance import snapshot, versions

_latest: dict[tuple[str, str], tuple[Data, View]] = {}  # one data set, whose caches serve its next group too
_met: list[object] = []


@dataclass(frozen=True)
class Needs:
    """What a worker on another machine must have, to give the results that this one would."""

    versions: dict[str, str]
    code_sha256: dict[str, str]
    device: str

    @classmethod
    def of(cls, pipeline: Pipeline, device: str) -> "Needs":
        # A definition that cannot be imported travels with its code.
        packages = packages_of(filter(is_importable, snapshot(pipeline).definitions))
        return cls(_releases(packages), {name: source_sha256(name) for name in packages}, device)

    def unmet(self, *, with_device: bool) -> str:
        """The first need that this process does not meet, or "". Ray shows a GPU only to a task that was given one."""
        if (self.code_sha256, self.versions, with_device) in _met:
            return ""
        own = _releases(self.code_sha256)
        for name, wanted in self.versions.items():
            if name not in own:
                return f"lacks the plugin {name}"
            if own[name] != wanted:
                return f"has {name} {own[name]}, and the run uses {wanted}"
        for name, wanted in self.code_sha256.items():
            try:
                if source_sha256(name) != wanted:
                    return f"has another version of {name}: its source files differ"
            except Exception as error:
                return f"cannot import {name}: {explained(error)}"
        try:
            ops.check_device(self.device if with_device else "cpu")
        except ImbfwError as error:
            return f"says: {error}".removesuffix(".")
        _met.append((self.code_sha256, self.versions, with_device))
        return ""


def _releases(packages: Collection[str]) -> dict[str, str]:
    """Builds of one release, such as torch's +cpu and +cu128, count as the same. Ray itself compares Python's."""
    return {name: found.partition("+")[0] for name, found in versions(packages).items() if name != "python"}


@dataclass
class Answer(Listener):
    """A group's outcomes, and what its methods had to tell the user."""

    outcomes: list[Outcome] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        self.notes.append(text)

    def received(self) -> Iterator[Outcome]:
        for text in self.notes:
            listener().note(text)
        return iter(self.outcomes)


def packed(group: Group) -> bytes:
    try:
        return pickled(group)
    except UNPICKLABLE as error:
        raise ImbfwError(f"a method cannot be sent to another process: {error}. Run it as one job.") from error


def work(run: str, packed_group: bytes, fetch: Callable[[], Data]) -> Answer:
    """`run` tells this run's data sets from those that had the same names in an earlier one."""
    try:
        with nullcontext() if _latest else importing():
            group: Group = pickle.loads(packed_group)
    except Exception as error:
        raise ImbfwError(f"a worker cannot load the pipeline's components: {explained(error)}") from error
    if (key := (run, group.splits.dataset)) not in _latest:
        _latest.clear()
        data = fetch()
        _latest[key] = data, data.view()
    answer = Answer()
    with listening(answer):
        answer.outcomes += group.run(*_latest[key])
    return answer
