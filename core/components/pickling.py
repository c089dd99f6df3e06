"""Components as bytes, for a worker of the same run. Nothing pickled is ever written to a file."""

import io
import pickle
from typing import Any

import cloudpickle

from imbfw.core.components.component import Settings

UNPICKLABLE = (pickle.PicklingError, TypeError)


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type) and issubclass(value, Settings) and value.__pydantic_complete__:
            # All variables of the function that defined the class, which pydantic kept to resolve annotations.
            value.__pydantic_parent_namespace__ = None
        return super().reducer_override(value)


def pickled(value: object) -> bytes:
    """A class that cannot be imported, such as a notebook's, goes with its code."""
    stream = io.BytesIO()
    _Pickler(stream).dump(value)
    return stream.getvalue()
