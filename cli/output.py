"""Commands whose output may be `-`, for standard output."""

import sys
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from pathlib import Path

from imbfw.core.base.files import is_standard_output


def talking_beside(output: Path) -> AbstractContextManager[object]:
    """Where the output goes to standard output, all else goes to standard error."""
    return redirect_stdout(sys.stderr) if is_standard_output(output) else nullcontext()


def output_name(output: Path) -> str:
    return "standard output" if is_standard_output(output) else str(output)
