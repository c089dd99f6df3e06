"""Turns pydantic's validation errors into faults that say where, what was found and what to do."""

import re
import reprlib
from collections.abc import Iterable, Iterator
from itertools import groupby

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from imbfw.core.base.errors import Fault, PipelineError, suggestion

_REWORDINGS = {
    "Input should be greater than or equal to": "must be at least",
    "Input should be less than or equal to": "must be at most",
    "Input should be a valid integer": "must be a whole number",
    "Input should be a valid string": "must be text in quotes",
    "Input should be a valid boolean": "must be true or false",
    "Input should be a valid tuple": "must be a list",
    "Input should be a valid dictionary": "must be a table",
    "Input should be a valid": "must be a",
    "Input should be": "must be",
}
_TYPE_NAME = re.compile(r"constrained-|[a-z-]+\[|(bool|float|int|str)$")  # as pydantic names a union's members


def faults_of(error: ValidationError, settings: Iterable[str] = ()) -> Iterator[Fault]:
    """`settings` are the keys that would have been accepted."""
    by_setting = groupby(error.errors(), lambda detail: detail["loc"][:1])
    for detail in (one for _, details in by_setting for one in _of_one_alternative(list(details))):
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in detail["loc"])
        cause = detail.get("ctx", {}).get("error")
        if isinstance(cause, PipelineError):
            for inner in cause.faults:
                separator = "." if inner.key and not inner.key.startswith("[") else ""
                yield Fault(f"{key}{separator}{inner.key}".removeprefix("."), inner.message)
        else:
            yield Fault(key.removeprefix("."), str(cause) if cause else _message(detail, settings))


def _of_one_alternative(details: list[ErrorDetails]) -> list[ErrorDetails]:
    """A setting of several types fails once for each. Keep the faults of the type that its value has, if any."""
    if not all(len(one["loc"]) > 1 and _TYPE_NAME.match(str(one["loc"][1])) for one in details):
        return details
    details = [{**one, "loc": (one["loc"][0], *one["loc"][2:])} for one in details]
    if fitting := [one for one in details if len(one["loc"]) > 1 or not one["type"].endswith(("_type", "_parsing"))]:
        return fitting
    wanted = dict.fromkeys(_reworded(one["msg"]).removeprefix("must be ") for one in details)
    return [{**details[0], "msg": f"must be {' or '.join(wanted)}"}]


def _message(detail: ErrorDetails, settings: Iterable[str]) -> str:
    found = detail["input"]
    if detail["type"] == "extra_forbidden":
        return f"is not a setting here. {suggestion(detail['loc'][-1], settings)}"
    if detail["type"] == "missing":
        return "is missing and has no default. Add it."
    if detail["type"] == "literal_error":
        choices = re.findall(r"'([^']*)'", detail["ctx"]["expected"])
        return f"cannot be {_shown(found)}. {suggestion(found, choices)}"
    if detail["type"] == "too_short" and not found:
        return "is empty. Give at least one value."
    return f"{_reworded(detail['msg'])}, got {_shown(found)}."


def _reworded(message: str) -> str:
    message = message.split(", unable")[0].split(", got")[0]
    for theirs, ours in _REWORDINGS.items():
        message = message.replace(theirs, ours)
    return message


def _shown(value: object) -> str:
    return f'"{value}"' if isinstance(value, str) else reprlib.repr(value)
