"""`imbfw init`."""

import os
import shlex
from importlib.resources import files
from pathlib import Path

from imbfw.cli.terminal import say
from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.files import is_standard_output, write_text


def write_starter(path: Path) -> None:
    if path.is_dir():
        path /= "pipeline.toml"
    if os.path.lexists(path):
        raise ImbfwError(f"{path} exists and is left as it is. Name another file: imbfw init other.toml")
    write_text(path, files(__package__).joinpath("starter.toml").read_text(encoding="utf-8"))
    if not is_standard_output(path):
        say(f"Wrote {path}. Run it with: imbfw run {shlex.quote(str(path))}")
