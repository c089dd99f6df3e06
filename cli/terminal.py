"""Printing. Users' text is never read as markup, and never reaches the terminal with control codes."""

import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from imbfw.core.base.progress import Listener, listening
from imbfw.core.components.registry import installed

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str, style: str = "") -> Text:
    text, encoding = _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text), sys.stdout.encoding or "utf-8"
    return Text(text.encode(encoding, "backslashreplace").decode(encoding), style)


def say(text: str, style: str = "") -> None:
    Console().print(plain(text, style), soft_wrap=True)


def complain(text: str, style: str = "red") -> None:
    Console(stderr=True).print(plain(text, style), soft_wrap=True)


def warn_of_broken_plugins() -> None:
    for problem in installed().problems:
        complain(f"Warning: {problem}", "yellow")


def show_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str | Text]], text_columns: int = 1) -> None:
    """The leading `text_columns` hold words; the others hold numbers."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, show_header=any(header))
    for position, name in enumerate(header):
        table.add_column(plain(name), justify="left" if position < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*(plain(cell) if isinstance(cell, str) else cell for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 160  # a log has no edge to fold at
    say(title and f"\n{title}", "bold")
    console.print(table)


class _Terminal(Listener):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._said: set[str] = set()

    def note(self, text: str) -> None:
        if text not in self._said:  # a method says the same on every fold
            self._said.add(text)
            self._progress.console.print(plain(text, "dim"), soft_wrap=True)

    @contextmanager
    def track(self, description: str, total: float | None) -> Iterator[Callable[[float], None]]:
        task = self._progress.add_task(plain(description).plain, total=total)
        try:
            yield lambda amount: self._progress.advance(task, amount)
        finally:
            self._progress.remove_task(task)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Notes and progress bars go to standard error; the bars only if it is a terminal."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    with progress, listening(_Terminal(progress) if console.is_terminal else _Log(progress)):
        yield


class _Log(_Terminal):
    """With no terminal, work that has run for a while says so in a line now and then."""

    SECONDS_BETWEEN_LINES = 30

    @contextmanager
    def track(self, description: str, total: float | None) -> Iterator[Callable[[float], None]]:
        done, said_at = 0.0, time.monotonic()

        def advance(amount: float) -> None:
            nonlocal done, said_at
            done += amount
            if total and time.monotonic() - said_at >= self.SECONDS_BETWEEN_LINES:
                self.note(f"{description}: {done / total:.0%}")
                said_at = time.monotonic()

        yield advance
