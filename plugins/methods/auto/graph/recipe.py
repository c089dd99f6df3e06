"""Train many cheap candidates, average those that validate best, let them teach a second round, and average again."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import torch
from torch import Tensor

from imbfw.core.base.arrays import Floats
from imbfw.core.base.progress import listener
from imbfw.core.data.task import Fitted, LabelledPart, Part, Task
from imbfw.core.training.trainer import as_weights, repeatable
from imbfw.plugins.methods.auto.graph.candidates import Candidate, Member, first_round, second_round, trained
from imbfw.plugins.methods.auto.graph.ensemble import Ensemble, Teachers
from imbfw.plugins.methods.auto.graph.heads import Examples, confident
from imbfw.plugins.methods.auto.graph.judge import Judge
from imbfw.plugins.methods.auto.graph.nodes import for_prediction, for_training, learnt_arrays, thinned
from imbfw.plugins.methods.auto.graph.representations import CONTEXT, Representations

SHIFTS = (0.0, 0.5, 1.0, 2.0, 4.0, -0.5, -1.0)


def fit_graph(task: Task, without: Collection[str]) -> Fitted:
    task = replace(task, validation=task.validation and thinned(task.validation, task.seed))
    held = task.with_validation()
    with repeatable(), torch.no_grad(), listener().track("auto", None):
        nodes = for_training(task)
        whole = nodes.rows is None
        judge = Judge(held.validation, nodes)
        first, second = first_round(whole, without), second_round(whole, without)
        scored = judge.scored(_from_labels(first, nodes, held.train, task.seed))
        teachers = _teachers(judge.ensemble(scored), held.train)
        students = _from_teachers(second, teachers, nodes, held.train, task.seed)
        scored += judge.scored(students, teachers.context(judge.nodes) if whole else None)
        ensemble = judge.ensemble(scored, 1) if "averaging" in without else judge.ensemble(scored)
        ensemble = ensemble._replace(teachers=teachers)

        found, shares = ensemble.probabilities(judge.nodes), _predicted_shares(ensemble, nodes)
        scores = {shift: judge.score(found * shares**shift) for shift in SHIFTS[: 1 if "prior" in without else None]}
        shift = max(scores, key=lambda shift: scores[shift] - (judge.doubt / 2 if shift else 0))
        if held is not task:
            ensemble, teachers = _retrained(ensemble, teachers, nodes, task)

    arrays, members = ensemble.stored("members")
    arrays |= learnt_arrays(nodes, ensemble.representations) | {"factors": (shares**shift).cpu().numpy()}
    info = {"scale": nodes.scaling.scale, "whole": whole, "members": members, "shift": shift}
    if CONTEXT in ensemble.representations:
        stored, info["teachers"] = teachers.ensemble.stored("teachers")
        arrays |= stored | {"known.ids": teachers.ids, "known.labels": teachers.labels}
    choice = f"The mean of the best {len(members)} of {len(scored)} models, led by {ensemble.members[0].candidate}."
    return Fitted(arrays, info | {"validation_score": scores[shift], "choice": choice})


def predict_graph(fitted: Fitted, part: Part, device: str) -> Floats:
    with repeatable(), torch.no_grad():
        weights = as_weights(fitted.arrays, device)
        ensemble = Ensemble.restored("members", weights, fitted.info["members"])
        if "teachers" in fitted.info:
            teaching = Ensemble.restored("teachers", weights, fitted.info["teachers"])
            teachers = Teachers(teaching, fitted.arrays["known.ids"], fitted.arrays["known.labels"])
            ensemble = ensemble._replace(teachers=teachers)
        nodes = for_prediction(part, fitted, device)
        found = (ensemble.probabilities(nodes)[nodes.positions(part.rows)] * weights["factors"]).double()
        return (found / found.sum(dim=1, keepdim=True)).cpu().numpy()


def _teachers(ensemble: Ensemble, train: LabelledPart) -> Teachers:
    return Teachers(ensemble, train.view.ids[train.rows], train.labels)


def _examples(train: LabelledPart, nodes: Representations) -> Examples:
    return Examples(nodes.positions(train.rows), train.labels, train.n_classes)


def _from_labels(
    candidates: list[Candidate], nodes: Representations, train: LabelledPart, seed: int
) -> Iterator[Member]:
    return trained(candidates, nodes.__getitem__, _examples(train, nodes), seed)


def _from_teachers(
    candidates: list[Candidate], teachers: Teachers, nodes: Representations, train: LabelledPart, seed: int
) -> Iterator[Member]:
    examples = _examples(train, nodes)
    if taught := [one for one in candidates if one.representation != CONTEXT]:
        yield from trained(taught, nodes.__getitem__, confident(teachers.ensemble.probabilities(nodes), examples), seed)
    if informed := [one for one in candidates if one.representation == CONTEXT]:
        context = teachers.context(nodes)
        yield from trained(informed, lambda _: context, examples, seed)


def _retrained(ensemble: Ensemble, teachers: Teachers, nodes: Representations, task: Task) -> tuple[Ensemble, Teachers]:
    """The same choice, now also on the labels that were set aside to make it."""

    def renewed(old: Ensemble) -> Ensemble:
        return old._replace(members=[again[member.candidate] for member in old.members])

    wanted = sorted({member.candidate for member in ensemble.members + teachers.ensemble.members})
    first, second = ([one for one in wanted if one.taught == taught] for taught in (False, True))
    again = {member.candidate: member for member in _from_labels(first, nodes, task.train, task.seed)}
    teachers = _teachers(renewed(teachers.ensemble), task.train)
    again |= {member.candidate: member for member in _from_teachers(second, teachers, nodes, task.train, task.seed)}
    return renewed(ensemble)._replace(teachers=teachers), teachers


def _predicted_shares(ensemble: Ensemble, nodes: Representations) -> Tensor:
    """Of each class, over the largest. A power of them undoes the candidates' pull towards classes of equal size."""
    probabilities = ensemble.probabilities(nodes)
    counts = torch.bincount(probabilities.argmax(dim=1), minlength=probabilities.shape[1]) + 1
    return counts / counts.max()
