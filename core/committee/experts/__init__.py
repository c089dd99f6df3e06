from typing import Literal

from imbfw.core.committee.experts.base import Expert, Lesson, Trained
from imbfw.core.committee.experts.bayes import Bayes
from imbfw.core.committee.experts.forest import Forest
from imbfw.core.committee.experts.kernel import KernelRidge
from imbfw.core.committee.experts.linear import LinearRidge
from imbfw.core.committee.experts.neighbours import NeighbourVotes

ExpertName = Literal["kernel", "neighbours", "forest", "bayes", "linear"]

EXPERTS: dict[str, type[Expert]] = {
    expert.name: expert for expert in (KernelRidge, NeighbourVotes, Forest, Bayes, LinearRidge)
}

__all__ = ["EXPERTS", "Bayes", "Expert", "Forest", "KernelRidge", "Lesson", "LinearRidge", "NeighbourVotes", "Trained"]
