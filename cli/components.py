"""Components on the command line."""

import tomllib
from typing import Any

from imbfw.core.base.errors import ImbfwError

_EXAMPLES = {"--expert": '{use = "kernel"}', "--decision": '{use = "precision", at_least = 0.8}'}


def name_or_table(option: str, text: str) -> Any:
    try:
        return tomllib.loads(f"table = {text}")["table"] if text.lstrip().startswith("{") else text
    except tomllib.TOMLDecodeError as error:
        raise ImbfwError(f"{option} takes a name, or a table such as '{_EXAMPLES[option]}'. {error}") from error
