"""A fitted method with its preprocessing: fitting it, keeping it in a file, and predicting new data."""

from imbfw.core.storage.model.fitting import fit as fit
from imbfw.core.storage.model.model import Model as Model
from imbfw.core.storage.model.model import load as load
