"""Which code a component depends on, and bytes that change whenever that code does."""

import hashlib
import inspect
import pickle
import re
import secrets
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType, SimpleNamespace
from typing import Any

LIBRARIES = {"numpy": "numpy", "scipy": "scipy", "sklearn": "scikit-learn", "torch": "torch"}
"""By import name. Their versions stand for their code."""

_BEHAVIOUR = ("co_code", "co_consts", "co_exceptiontable", "co_flags", "co_names", "co_varnames", "co_freevars")
"""Of a code object: what it does, but not where it stands."""
_BOOKKEEPING = re.compile(r"__(?!private_attributes__).*|_abc_impl|model_config")
"""What Python and pydantic add to a class."""


def sha256(pieces: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(hashlib.sha256(piece).digest())
    return digest.hexdigest()


class Snapshot(pickle.Pickler):
    """A digest of objects, and of the code that they run as it is in memory.

    Files alone would not do: one may have been edited since its import, and a notebook's class has none.
    """

    def __init__(self, values: Iterable[object]) -> None:
        self._digest = hashlib.sha256()
        super().__init__(SimpleNamespace(write=self._digest.update), protocol=5)
        self.definitions: list[Any] = []
        """The classes and functions that were met, less those of imbfw, its libraries and Python."""
        for value in values:
            self._add(value)
        for definition in self.definitions:  # which grows meanwhile
            self._add_code(definition)
        self.sha256 = self._digest.hexdigest()

    def persistent_id(self, value: Any) -> str | None:
        """Stands in for whatever pickle would refuse, or write otherwise in another process."""
        if isinstance(value, set | frozenset | CodeType):
            return _stable_text(value)
        if inspect.ismodule(value):
            return value.__name__
        if not _is_code(value):
            wrapped = getattr(value, "__wrapped__", None) if callable(value) else None  # as by functools.cache
            return self.persistent_id(wrapped) if _is_code(wrapped) else None
        for one in value.__mro__ if inspect.isclass(value) else [value]:
            if _is_foreign(one.__module__) and one not in self.definitions:
                self.definitions.append(one)
        return f"{value.__module__}:{value.__qualname__}"

    def _add(self, value: object) -> None:
        try:
            self.dump(value)
        except (pickle.PicklingError, TypeError, AttributeError, RuntimeError):
            self._digest.update(secrets.token_bytes())  # nothing can show that it is unchanged
        self.clear_memo()

    def _add_code(self, definition: Any) -> None:
        """With the variables that it reads, unless a module's file shows them."""
        in_module = is_importable(definition) and _has_source(sys.modules.get(definition.__module__))
        if inspect.isclass(definition):
            values = [member for member in _members(definition) if inspect.isfunction(member) or not in_module]
        else:
            values = [definition.__code__, *(() if in_module else _variables(definition))]
            # A method's `fit` and `predict` are wrapped by its base class.
            values += [definition.__wrapped__] if hasattr(definition, "__wrapped__") else []
        for value in values:
            self._add(value)


def is_importable(definition: Any) -> bool:
    return definition.__module__ != "__main__" and "<locals>" not in definition.__qualname__


def packages_of(defined: Iterable[Any]) -> list[str]:
    """imbfw, the packages and scripts that hold these definitions, and the user's own packages that those import."""
    waiting = [sys.modules.get(one.__module__) for one in defined]
    names = {"imbfw"}
    while waiting:
        module: Any = waiting.pop()
        if _has_source(module) and _is_foreign(module.__name__) and module.__name__ not in names:
            names.add(module.__name__)
            imported = (inspect.getmodule(value) for value in vars(module).values() if _is_code(value))
            waiting += [other for other in imported if _has_source(other) and not _is_installed(other)]
    return sorted({name.partition(".")[0] for name in names})


def source_sha256(package: str) -> str:
    """Of the Python files of a package or a lone module, wherever it is installed."""
    module = import_module(package)
    files = {path.relative_to(root): path for root in getattr(module, "__path__", ()) for path in _sources(Path(root))}
    if not files and _has_source(module):
        files = {Path(): Path(inspect.getfile(module))}
    return sha256(files[name].read_bytes() for name in sorted(files))


def _members(kind: type) -> Iterator[Any]:
    """Less the annotations, which do nothing, and whose function holds the whole namespace of the class."""
    for name, member in vars(kind).items():
        if isinstance(member, classmethod | staticmethod):
            member = member.__func__
        elif isinstance(member, property | cached_property):
            member = member.fget if isinstance(member, property) else member.func
        if not (name.startswith("__annotate") if inspect.isfunction(member) else _BOOKKEEPING.fullmatch(name)):
            yield member


def _variables(function: FunctionType) -> Iterator[Any]:
    yield from (function.__globals__[name] for name in _names(function.__code__) if name in function.__globals__)
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not yet assigned
            yield cell.cell_contents
    yield from (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())


def _names(code: CodeType) -> list[str]:
    return [*code.co_names, *(name for one in code.co_consts if isinstance(one, CodeType) for name in _names(one))]


def _stable_text(value: object) -> str:
    """The same in every process, and whether code was just compiled or read from a .pyc file."""
    if isinstance(value, CodeType):
        value = tuple(getattr(value, name) for name in _BEHAVIOUR)
    if isinstance(value, set | frozenset):
        return f"{{{', '.join(sorted(map(_stable_text, value)))}}}"
    return f"({', '.join(map(_stable_text, value))})" if isinstance(value, tuple) else repr(value)


def _sources(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir() if folder.is_dir() else ():
        if path.suffix == ".py" and path.is_file():
            yield path
        elif path.name.isidentifier() and path.name != "__pycache__":
            yield from _sources(path)


def _is_code(value: object) -> bool:
    return inspect.ismodule(value) or inspect.isclass(value) or inspect.isfunction(value)


def _is_foreign(module: str | None) -> bool:
    package = str(module).partition(".")[0]
    return package not in ("imbfw", "pydantic", *LIBRARIES) and package not in sys.stdlib_module_names


def _has_source(module: Any) -> bool:
    return Path(getattr(module, "__file__", None) or "").is_file()


def _is_installed(module: Any) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(module.__file__).parts)
