"""`imbfw info`."""

import platform
from importlib.metadata import entry_points

from imbfw.cli.terminal import show_table, warn_of_broken_plugins
from imbfw.core import ops
from imbfw.core.storage.provenance import versions


def show_info() -> None:
    plugins = ", ".join(sorted(entry_points(group="imbfw").names))
    facts = {**versions(), "platform": platform.platform(), **ops.build_info()}
    facts |= {"CUDA": ops.cuda_status(), "plugins": plugins}
    show_table("imbfw", ["", ""], facts.items(), text_columns=2)
    warn_of_broken_plugins()
