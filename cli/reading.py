"""Reading settings on the command line."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from imbfw.core.base.errors import ImbfwError, PipelineError
from imbfw.core.data.dataset import Data
from imbfw.core.reading.load import read_data
from imbfw.core.reading.settings import Reading

_LISTS = [key for key, field in Reading.model_fields.items() if field.default == ()]
_NAMED_SETTING = re.compile(r'`({0})`|\b({0}) = \[?"?([^" ]*[\w,.](?=")|\w+)'.format("|".join(Reading.model_fields)))


def settings_of(assignments: Sequence[str], **given: str | None) -> dict[str, Any]:
    """From `--set NAME=VALUE`, which is repeated for each item of a list, and from options of the same names."""
    settings: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise ImbfwError(f'--set takes NAME=VALUE, such as date_order=day-first. Got "{assignment}".')
        key = key.strip().replace("-", "_")
        value = "\t" if key == "delimiter" and value in ("tab", r"\t") else value
        settings[key] = [*settings.get(key, []), value] if key in _LISTS else value
    try:
        Reading(**settings)
    except PipelineError as error:
        raise PipelineError("--set", error.faults) from None
    return settings


@contextmanager
def naming_options(*options: str) -> Iterator[None]:
    """Adds to a message that names a setting how to give it here. `options` are settings with options of their own."""
    try:
        yield
    except ImbfwError as error:
        if not (found := _NAMED_SETTING.search(str(error))):
            raise
        key = found[1] or found[2]
        example = f"--{key} COLUMN" if key in options else f"--set {key}={found[3] or 'VALUE'}"
        raise ImbfwError(f"{error} On the command line, that is written {example}") from error


def read_input(path: Path, edges: Path | None, assignments: Sequence[str], **given: str | None) -> Data:
    settings = settings_of(assignments, **given)
    with naming_options(*given):
        return read_data(path, edges, **settings)
