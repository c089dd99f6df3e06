"""Fits experts within a bounded time and memory, and stacks them by their held-out scores.

Those come either from the training rows, each scored without its label, or from the validation part.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.seeds import generator
from imbfw.core.data.sampling import Sample
from imbfw.core.data.task import Part, Task
from imbfw.core.ensemble.ensemble import Ensemble, scores_of
from imbfw.core.ensemble.expert import Examples, Expert, Member
from imbfw.core.ensemble.representation import Context, Rows
from imbfw.core.ensemble.stacker import Stacker

MOST_CLASSES = 2000
PILOT_ROWS = 1600  # experts that would take over `PILOT_MARGIN` times as many are first tuned and tried on these
PILOT_MARGIN = 1.5
LEAST_SHARE = 0.08  # of the pilot's stack, for an expert to be fitted in full
MOST_CELLS = 40_000_000  # an expert's rows × columns
MOST_SCORES = 8_000_000  # an expert's rows × classes
MOST_REPRESENTED_ROWS = 10_240  # that a representation is fitted on
FEWEST_OF_A_CLASS = 4  # in the validation part, on average
MOST_STACKED_ROWS = 100_000  # a few of the common rows hold most of a rare class's false probability
MOST_STACKED_CELLS = 2_000_000  # rows × classes


def check_classes(n_classes: int) -> None:
    if n_classes < 2:
        raise ImbfwError("the training rows have only one class. At least two are needed.")
    if n_classes > MOST_CLASSES:
        raise ImbfwError(
            f"there are {n_classes:,} classes, and the limit is {MOST_CLASSES:,}. "
            "Check that the label is a class, and not an id or a measurement."
        )


class Stacking:
    """Fits experts on one task. With `validated`, the validation part gives the held-out scores."""

    def __init__(self, task: Task, *, validated: bool = False, label_noise: bool = True) -> None:
        train = task.train
        check_classes(train.n_classes)
        if task.weights is not None:  # so that a class of weight 0 stays a class
            task = replace(task, weights=np.maximum(task.weights / task.weights.mean(), 1e-6))
        self.task, self.label_noise, self.n_classes = task, label_noise, train.n_classes
        self.validation = task.validation if validated else None
        self.sample = Sample.draw(train.labels, generator(task.seed, "sample"))
        self.pilot_rows = max(PILOT_ROWS, 2 * train.n_classes)
        self._order = train.rows[self.sample.positions]
        represented = Part(train.view, self._order[: min(MOST_REPRESENTED_ROWS, self._room(train.view.features))])
        self.context = Context(
            train.view.ids[train.rows], train.labels, train.n_classes, task.device, train=represented
        )
        self._first = cache(lambda count, context: Rows(train.view, self._order[:count], context))

    @property
    def rows(self) -> Rows:
        """The training rows, in the order of the sample."""
        return self._first(len(self.sample), self.context)

    @property
    def is_scarce(self) -> bool:
        """Whether the validation part is too small to tell how large the classes are."""
        return self.validation is not None and len(self.validation) < FEWEST_OF_A_CLASS * self.n_classes

    @cached_property
    def stacked(self) -> tuple[Integers, Floats]:
        """The labels of the rows that weigh the experts, and how many rows each stands for."""
        count = min(MOST_STACKED_ROWS, max(MOST_STACKED_CELLS // self.n_classes, 2 * self.n_classes))
        sample = self._validation_sample if self.validation else self.sample
        stands_for = sample.stands_for(count)
        if self.task.weights is not None and not self.validation:
            stands_for = stands_for * self.task.weights[sample.positions[:count]]
        elif self.task.weights is not None:  # the validation rows have none, and weigh as their class does
            train, labels = self.task.train, sample.labels[:count]
            stands_for = stands_for * (np.bincount(train.labels, self.task.weights) / train.class_sizes)[labels]
        return sample.labels[:count], stands_for

    def fit(self, experts: Sequence[Expert]) -> tuple[Ensemble, Floats]:
        """The ensemble, without members of no weight, and their held-out scores on the `stacked` rows."""
        first, second = _rounds(self._piloted(experts))
        members = [self._member(expert) for expert in first]
        scores = self._stacked_scores(members)
        ensemble, kept = self.stack(members, scores).pruned()
        if second:
            if not self.validation:
                raise ImbfwError(
                    "an expert that learns from the predictions of others needs a validation part, as auto has on a "
                    "graph. Leave it out."
                )
            self.context = replace(self.context, first_round=ensemble.probabilities)
            taught = [self._member(expert) for expert in second]
            scores = np.concatenate([scores, self._stacked_scores(taught)])
            ensemble, kept = replace(self.stack(members + taught, scores), first_round=ensemble).pruned()
        return ensemble, scores[kept]

    def refit(self, ensemble: Ensemble) -> Ensemble:
        """The same experts under the same stacker, on this task's training rows."""
        fitted: dict[str, Member] = {}

        def renewed(old: Ensemble) -> Ensemble:
            for expert, _, held_out in old.members:
                if repr(expert) not in fitted:
                    fitted[repr(expert)] = Member(expert, expert.fit(self._examples(expert)), held_out[:, :0])
            return replace(old, members=[fitted[repr(member.expert)] for member in old.members])

        first_round = None
        if ensemble.first_round and any(member.expert.reads_predictions for member in ensemble.members):
            first_round = renewed(ensemble.first_round)
            self.context = replace(self.context, first_round=first_round.probabilities)
        return replace(renewed(ensemble), first_round=first_round)

    def stack(self, members: list[Member], scores: Floats) -> Ensemble:
        return Ensemble(members, Stacker.fit(scores, *self.stacked, noisy=self.label_noise, scarce=self.is_scarce))

    def held_out(self, members: list[Member], rows: Rows, some: slice) -> Floats:
        """[outputs, rows, classes] for `rows.take(some)`, made without their labels. `rows` start as `self.rows` do."""
        beyond = cache(lambda start: rows.take(slice(start, some.stop)))
        scores = []
        for member in members:
            pieces, start = [member.held_out[:, some]], max(some.start, member.held_out.shape[1])
            if start < some.stop:
                pieces.append(member.predict(beyond(start)))
            scores.append(np.concatenate(pieces, axis=1, dtype=np.float32))
        return np.concatenate(scores)

    @cached_property
    def _validation_sample(self) -> Sample:
        assert self.validation
        return Sample.draw(self.validation.labels, generator(self.task.seed, "validation sample"))

    def _validation_rows(self, count: int) -> Rows:
        assert self.validation
        view, positions = self.validation.view, self.validation.rows[self._validation_sample.positions[:count]]
        return self.context.cached(("validation", count), lambda: Rows(view, positions, self.context))

    def _stacked_scores(self, members: list[Member]) -> Floats:
        count = len(self.stacked[0])
        if self.validation:
            return scores_of(members, self._validation_rows(count)).astype(np.float32)
        return self.held_out(members, self.rows, slice(0, count))

    def _member(self, expert: Expert) -> Member:
        if not self.validation:
            return expert.cross_fit(self._examples(expert))
        member = Member(expert, expert.fit(self._examples(expert)), np.empty((0, 0, self.n_classes)))
        return member._replace(held_out=member.predict(self._validation_rows(1))[:, :0])

    def _room(self, matrix: np.ndarray) -> int:
        width = matrix.size // matrix.shape[0] + 1  # the size of a sparse matrix counts what it stores
        return max(min(MOST_CELLS // width, MOST_SCORES // self.n_classes), self.pilot_rows)

    def _size(self, expert: Expert) -> int:
        room = self._room(self._first(100, self.context)[expert.input])
        return min(len(self.sample), room, max(expert.most_rows, self.n_classes))

    def _examples(self, expert: Expert, most: int | None = None) -> Examples:
        count = min(self._size(expert), most or len(self.sample))
        weights = None if self.task.weights is None else self.task.weights[self.sample.positions[:count]]
        rows, labels = self._first(count, self.context), self.sample.labels[:count]
        return Examples(rows, expert.input, labels, self.n_classes, self.task.seed, weights)

    def _piloted(self, experts: Sequence[Expert]) -> list[Expert]:
        tried = [expert for expert in experts if expert.piloted and not expert.reads_predictions]
        if not tried or max(map(self._size, tried)) <= PILOT_MARGIN * self.pilot_rows:
            return list(experts)
        members = [expert.cross_fit(self._examples(expert, self.pilot_rows)) for expert in tried]
        if self.validation:
            labels = self._validation_sample.labels[: self.pilot_rows]
            scores = scores_of(members, self._validation_rows(len(labels)))
        else:
            labels = self.sample.labels[: self.pilot_rows]
            scores = self.held_out(members, self.rows, slice(0, self.pilot_rows))
        shares = Ensemble(members, Stacker.fit(scores, labels, np.ones(len(labels)))).shares
        shares[0] += 1  # the first expert gains most from more rows, so it always stays
        useful = [member.expert for member, share in zip(members, shares, strict=True) if share > LEAST_SHARE]
        return useful + [expert for expert in experts if expert not in tried]


def _rounds(experts: list[Expert]) -> tuple[list[Expert], list[Expert]]:
    """Predictions that others read must read no labels, or a node's own would come back through its neighbours."""
    if not any(expert.reads_predictions for expert in experts):
        return experts, []
    first = [expert for expert in experts if not expert.reads_predictions and not expert.reads_labels]
    if not first:
        raise ImbfwError("an expert that learns from the predictions of others needs another expert beside it.")
    return first, [expert for expert in experts if expert not in first]
