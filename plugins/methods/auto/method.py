from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from imbfw.core.base.arrays import Floats
from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.progress import listener
from imbfw.core.components.component import Component
from imbfw.core.components.decision import Decision
from imbfw.core.data.task import Fitted, Part, Task
from imbfw.core.ensemble.ensemble import Ensemble
from imbfw.core.ensemble.expert import Expert
from imbfw.core.ensemble.fitting import Stacking, check_classes
from imbfw.core.ensemble.method import EnsembleMethod
from imbfw.core.ensemble.representation import Rows
from imbfw.core.ops.threads import repeatable
from imbfw.plugins.decisions.balance import Balanced, MacroF1
from imbfw.plugins.methods.auto.candidates import candidates, without_hubness
from imbfw.plugins.methods.auto.held_out import held_out_of

NOISE_WORTH_SAYING = 0.05


class Auto(EnsembleMethod):
    """Fits many cheap models and weighs them by their held-out scores. The one to start with, on graphs and tables."""

    hubness: bool = True
    """Let neighbours be found under hubness reduction, and vote by their occurrences."""
    decision: Decision = Field(default="macro-f1")  # type: ignore[assignment]
    """How probabilities become a class; `imbfw list decision` shows the ways."""
    prior_exponent: float | None = Field(default=None, ge=0, le=1)
    """The class is the likeliest once divided by its prior to this power: 0 aims at accuracy, and 1 at balanced
    accuracy. By default "macro-f1" chooses it. The probabilities stay as they are."""

    @model_validator(mode="after")
    def _decides_one_way(self) -> Self:
        if self.prior_exponent is not None and not isinstance(self.decision, MacroF1):
            raise ImbfwError(f'has both `prior_exponent` and the decision "{self.decision.use}". Give one of them.')
        return self

    @property
    def deciding(self) -> Decision:
        return self.decision if self.prior_exponent is None else Balanced(prior_exponent=self.prior_exponent)

    def check(self, task: Task) -> None:
        check_classes(task.train.n_classes)

    def candidates(self, rows: Rows, *, auditing: bool = False) -> list[Expert]:
        found = candidates(self.experts, rows, auditing)
        return found if self.hubness else list(map(without_hubness, found))

    def fit(self, task: Task) -> Fitted:
        held, view = task, task.train.view
        if validated := view.graph is not None or view.time is not None:
            held = task.with_validation()
            held = replace(held, validation=held.validation or held.train)  # one label a class leaves none to spare
        with repeatable(), listener().track("auto", None):
            stacking = Stacking(held, validated=validated, label_noise=self.label_noise)
            ensemble, scores = stacking.fit(self.candidates(stacking.rows))
            stacker, held_out = ensemble.stacker, held_out_of(stacking, ensemble, scores)
            if held.train is not task.train:
                stacking = Stacking(task)
                ensemble = stacking.refit(ensemble)
            arrays, saved = ensemble.saved(stacking.context)
        info = {"choice": _choice(ensemble), "label_noise": stacker.noise, "ensemble": saved}
        return Fitted(arrays, info, held_out=held_out)

    def predict(self, fitted: Fitted, part: Part, device: str = "cpu") -> Floats:
        unregistered = {one.use: type(one) for one in _within(self.experts) if one.use == type(one).__name__}
        ensemble, rows = Ensemble.restored(fitted.arrays, fitted.info["ensemble"], part, device, unregistered)
        with repeatable():
            return ensemble.stacker.as_labelled(ensemble.probabilities(rows))


def _within(value: Any) -> Iterator[Component]:
    if isinstance(value, Component):
        yield value
        value = tuple(inner for _, inner in value)
    for inner in value if isinstance(value, tuple) else ():
        yield from _within(inner)


def _choice(ensemble: Ensemble) -> str:
    """Coarse on purpose: the folds of a run should mostly agree on it."""
    experts: Counter[str] = Counter()
    representations: Counter[str] = Counter()
    for member, share in zip(ensemble.members, ensemble.shares, strict=True):
        experts[member.expert.words] += share
        representations[member.expert.input.words] += share
    leading = " with ".join(words for words, share in experts.most_common(2) if share >= 0.2 * experts.total())
    choice = f"Chose mainly {leading or 'a mixture'}, on {representations.most_common(1)[0][0]}"
    if (noise := ensemble.stacker.noise) >= NOISE_WORTH_SAYING and ensemble.stacker.overlap < 0.1:
        choice += f", and took about {np.round(noise * 20) / 20:.0%} of the labels to be wrong"
    return f"{choice}."
