"""Errors that a user can put right. The command line prints them without a traceback and exits with 2."""

import traceback
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import NamedTuple


class ImbfwError(ValueError):
    """A mistake in a pipeline, a file or an argument. The message says where it is and what to do."""


class Fault(NamedTuple):
    key: str
    message: str


class PipelineError(ImbfwError):
    """Every fault of a pipeline or of one component, each under its key."""

    def __init__(self, source: str, faults: Sequence[Fault]) -> None:
        super().__init__(source, faults)
        self.source = source
        self.faults = list(faults)

    def __str__(self) -> str:
        count = len(self.faults)
        width = max(len(fault.key) for fault in self.faults)
        lines = [f"  {fault.key:<{width}}  {fault.message}" for fault in self.faults]
        return "\n".join([f"{self.source} has {count} problem{'s' * (count > 1)}:", *lines])


def suggestion(found: object, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    names = {name.casefold(): name for name in known}
    if close := get_close_matches(str(found).casefold(), names, n=1):
        return f'Did you mean "{names[close[0]]}"?'
    if not names:
        return "There are none to choose from."
    shown = list(names.values())
    return f"Choose from: {', '.join(shown[:20])}{', ...' if len(shown) > 20 else '.'}"


def explained(error: BaseException) -> str:
    """What went wrong, in a line. An error that is no user's mistake also says where it arose."""
    if isinstance(error, ImbfwError | OSError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"
