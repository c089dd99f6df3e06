"""Several kinds of model, each scored on rows whose label it never saw, and blended by those scores.

`Panel` fits the experts, and `Blend` weighs them while it estimates how many labels are wrong. The method `auto` and
the audit both build on the two.
"""

from imbfw.core.committee.blend import Blend
from imbfw.core.committee.experts import ExpertName
from imbfw.core.committee.panel import Panel, Seating
from imbfw.core.committee.sample import Sample
from imbfw.core.ops.threads import repeatable

__all__ = ["Blend", "ExpertName", "Panel", "Sample", "Seating", "repeatable"]
