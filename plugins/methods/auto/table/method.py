from collections import Counter
from typing import get_args

import numpy as np
from pydantic import Field

from imbfw.core.base.arrays import Floats
from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.seeds import generator
from imbfw.core.committee import Blend, ExpertName, Panel, Sample, Seating, repeatable
from imbfw.core.committee.representation import WORDS
from imbfw.core.components.method import Method
from imbfw.core.data.task import Fitted, Part, Task
from imbfw.plugins.methods.auto.table.prior import best_exponent

NOISE_WORTH_SAYING = 0.05
KEPT_NOISE = 0.02


class TableAuto(Method):
    """Blends kernel ridge, hubness-aware votes and a forest by their leave-one-out scores, wary of wrong labels."""

    experts: tuple[ExpertName, ...] = Field(default=get_args(ExpertName), min_length=1)
    """On tables: the kinds of model that may take part."""
    hubness: bool = True
    """On tables: let neighbours be found under hubness reduction, and vote by their occurrences."""
    label_noise: bool = True
    """On tables: estimate the share of wrong labels, and discount them in the blend."""
    prior_exponent: float | None = Field(default=None, ge=0, le=1)
    """On tables: probabilities are divided by the class prior to this power. 0 leaves them calibrated, and 1 aims at
    balanced accuracy. By default it is chosen, chiefly for macro-F1."""

    def check(self, task: Task) -> None:
        if task.train.n_classes < 2:
            raise ImbfwError("the training rows have only one class. At least two are needed.")
        Panel.check(task.train.n_classes)

    def fit(self, task: Task) -> Fitted:
        self.check(task)
        features = task.train.features
        sample = Sample.draw(task.train.labels, task.train.n_classes, generator(task.seed, "sample"))
        stands_for = sample.stands_for(sample.judged)
        with repeatable():
            panel = Panel.fit(features, sample, task.seed, Seating(self.experts, self.hubness))
            opinions = panel.left_out(features, sample.rows, sample.judged)
            blend = Blend.fit(opinions, sample.labels[sample.judged], stands_for, noisy=self.label_noise)
            exponent = self.prior_exponent
            if exponent is None:
                exponent = best_exponent(blend, opinions, stands_for)
            tilt = -exponent * np.log(blend.class_sizes(opinions, stands_for))
        panel, kept = panel.heeded(blend.shares)
        blend = blend.only(kept)
        arrays, members = panel.saved()
        info = {"choice": _choice(panel, blend), "label_noise": blend.noise, "prior_exponent": exponent}
        return Fitted({**arrays, **blend.arrays, "tilt": tilt}, {**info, "panel": members})

    def predict(self, fitted: Fitted, part: Part, device: str = "cpu") -> Floats:
        panel, blend = Panel.restored(fitted.arrays, fitted.info["panel"]), Blend.from_arrays(fitted.arrays)
        probabilities = np.empty((len(part), panel.n_classes))
        with repeatable():
            for some in panel.blocks(part.view.features, len(part)):
                opinions = panel.opinions(part.view.features[part.rows[some]])
                probabilities[some] = blend.probabilities(opinions, fitted.arrays["tilt"])
        # Noise that may be an illusion goes back in, and so does a little that any labels have. Spread evenly, it
        # leaves the likeliest class as it is.
        noise = float(blend.strays.sum())
        even = max(blend.doubt * noise, min(noise, KEPT_NOISE))
        return (1 - even) * probabilities + even / panel.n_classes


def _choice(panel: Panel, blend: Blend) -> str:
    """Coarse on purpose: the folds of a run should mostly agree on it."""
    experts: Counter[str] = Counter()
    representations: Counter[str] = Counter()
    for member, share in zip(panel.members, panel.shares(blend.shares), strict=True):
        experts[member.expert.words] += share
        representations[WORDS[member.expert.representation]] += share
    leading = " with ".join(words for words, share in experts.most_common(2) if share >= 0.2 * experts.total())
    choice = f"Chose mainly {leading}, on {representations.most_common(1)[0][0]}"
    if blend.noise >= NOISE_WORTH_SAYING and blend.doubt < 0.1:
        choice += f", and took about {round(blend.noise * 20) / 20:.0%} of the labels to be wrong"
    return f"{choice}."
