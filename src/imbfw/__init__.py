"""Classify and audit graphs and wide tables whose rare classes matter."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from imbfw import ops as ops
    from imbfw.core.base.errors import ImbfwError as ImbfwError
    from imbfw.core.components.dataset import Dataset as Dataset
    from imbfw.core.components.decision import Decision as Decision
    from imbfw.core.components.method import Method as Method
    from imbfw.core.components.protocol import Protocol as Protocol
    from imbfw.core.components.sampler import Sampler as Sampler
    from imbfw.core.data.dataset import Data as Data
    from imbfw.core.ensemble.expert import Expert as Expert
    from imbfw.core.ensemble.representation import Representation as Representation
    from imbfw.core.evaluation.pipeline import Pipeline as Pipeline
    from imbfw.core.neighbours.reduction import Reduction as Reduction
    from imbfw.core.neighbours.search import Search as Search
    from imbfw.core.neighbours.voter import Voter as Voter
    from imbfw.core.running.runner import run as run
    from imbfw.core.training.augmenter import Augmenter as Augmenter
    from imbfw.core.training.backbone import Backbone as Backbone
    from imbfw.core.training.loss import Loss as Loss

# Each name is imported on first use, so that the command line starts at once and tables need no torch.
_MODULES = ["hubness", "ops", "plugins", "testing"]
_NAMES = {
    "core.audit": ["audit"],
    "core.base.errors": ["ImbfwError", "PipelineError"],
    "core.components.component": ["InputFile"],
    "core.components.dataset": ["Dataset"],
    "core.components.decision": ["Decision", "DecisionWarning"],
    "core.components.method": ["Method"],
    "core.components.protocol": ["Protocol"],
    "core.components.registry": ["hookimpl"],
    "core.components.sampler": ["Sampler"],
    "core.data.dataset": ["Data", "Split"],
    "core.data.held_out": ["HeldOut"],
    "core.data.neighbourhood": ["Neighbourhood"],
    "core.data.task": ["Fitted", "LabelledPart", "Part", "Task", "View"],
    "core.ensemble.expert": ["Examples", "Expert", "Member"],
    "core.ensemble.representation": ["Representation", "Rows"],
    "core.evaluation.pipeline": ["Pipeline"],
    "core.evaluation.results": ["Results"],
    "core.neighbours.ldi": ["ldi"],
    "core.neighbours.reduction": ["Reduction"],
    "core.neighbours.search": ["Search"],
    "core.neighbours.voter": ["Voter"],
    "core.running.runner": ["run"],
    "core.storage.model": ["Model", "fit", "load"],
    "core.storage.model.drift": ["DriftWarning"],
    "core.storage.saved_run": ["open_run"],
    "core.training.addition": ["Addition"],
    "core.training.adjacency": ["Adjacency"],
    "core.training.augmenter": ["Augmenter"],
    "core.training.backbone": ["Backbone"],
    "core.training.batch": ["Batch", "Output"],
    "core.training.loss": ["Loss"],
    "core.training.method": ["GraphMethod"],
    "plugins.estimators.auto": ["AutoClassifier"],
    "plugins.estimators.classifier": ["HubnessClassifier"],
    "plugins.estimators.transformer": ["HubnessReduction"],
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}

__all__ = [*_MODULES, *_HOMES]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
