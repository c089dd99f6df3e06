"""Takes the classes out of a sheet."""

import re
from collections.abc import Callable, Sequence
from unicodedata import normalize

import numpy as np

from imbfw.core.base import limits
from imbfw.core.base.arrays import Integers
from imbfw.core.base.errors import ImbfwError, suggestion
from imbfw.core.data.dataset import UNLABELLED
from imbfw.core.reading.kinds import FEW
from imbfw.core.reading.numbers import is_number, is_number_or_truth
from imbfw.core.reading.settings import Reading
from imbfw.core.reading.sheet import Sheet, Text, essence, finder
from imbfw.core.reading.source import quoted
from imbfw.core.reading.values import check_readable, coded

_WHOLE = re.compile(r"\+?(-?(?:0|[1-9]\d*))(?:[.,]0{0,2}|\.0{4,}(?:e\+00)?)?")  # not 1.000, which may be a thousand
_PADDED = re.compile(r"0\d+")
_GAPS = frozenset({"NA", "NaN", "nan", "NULL", "null", "#N/A", "<NA>"})


def labels_of(
    sheet: Sheet, position: int, settings: Reading, known: Sequence[str] = ()
) -> tuple[Integers, tuple[str, ...]]:
    """A class among the `known` ones of a model is spelled as it is there."""
    check_readable(sheet, position)
    if position in sheet.vectors:
        raise ImbfwError(
            f"{sheet.source}, {sheet.title(position)} is part of a list. Set `label` to a column of classes."
        )
    text = sheet.text(position)
    if sheet.classes is None and (not text.declared or settings.spellings == "merge"):
        key = {None: _same_class, "merge": _similar_class, "keep": _composed}[settings.spellings]
        usual = _usual_spellings(text, key)
        values = (text.counts.keys() | known) - {"?", *settings.missing}
        if text.value_type is not str and all(map(is_number_or_truth, values - _GAPS)):
            usual |= dict.fromkeys(_GAPS - set(known), "")  # as R and numpy write a gap among numbers
        text = text.mapped(lambda value: usual.get(value, value)) if usual else text
    if known and sheet.classes is None:
        find = finder(known)
        text = text.mapped(lambda value: known[found] if (found := find(_same_class(value))) >= 0 else value)
    return coded(text, settings.missing, sheet.classes)


def check_labels(sheet: Sheet, position: int, settings: Reading) -> str:
    """Refuse labels from which nothing can be learnt. Gives a remark on any class that may be none."""
    labels, classes = labels_of(sheet, position, settings)
    sizes = np.bincount(labels[labels != UNLABELLED], minlength=len(classes))
    present, labelled, text = np.flatnonzero(sizes), int(sizes.sum()), sheet.text(position)
    where = sheet.source if sheet.matrix else f"{sheet.source}, {sheet.title(position)}"
    advice = "Among arrays, -1 means unlabelled." if sheet.matrix else "If the classes are elsewhere, set `label`."
    if len(present) < 2:
        found = f"a single class, {quoted(classes[present[0]])}" if len(present) else "no labels"
        raise ImbfwError(f"{where} has {found}. At least two classes are needed. {advice}")
    measured = not sheet.matrix and len(present) > max(20, 0.8 * labelled) and labelled > len(labels) / 2
    if len(present) > limits.MAX_CLASSES or measured:
        raise ImbfwError(
            f"{where} has {len(present):,} different values in {labelled:,} rows, too many to be classes (the limit "
            f"is {limits.MAX_CLASSES:,}, and most must repeat). If the classes are elsewhere, set `label`."
        )
    if text.value_type is not str and not text.declared and all(map(is_number, classes)):
        for name in (name for name in classes if "inf" in name.lower()):
            place = sheet.where(text.first_row(name), position)
            raise ImbfwError(f'{place}: the label is infinite. Leave it empty, or set missing = ["inf", "-inf"].')
    guessed_no_header = sheet.names is None and sheet.line_of and not sheet.matrix and settings.header is None
    if guessed_no_header and labelled > 2 * FEW and np.flatnonzero(sizes == 1).tolist() == [labels[0]]:
        raise ImbfwError(
            f"{sheet.where(0, position)}: no other row has the class {quoted(classes[labels[0]])}, so this line may "
            "hold the columns' names. Set header = true if it does, or header = false if not."
        )
    if settings.spellings is None and sheet.classes is None and not text.declared:
        for rare, usual in _usual_spellings(text, _similar_class).items():
            if rare in classes and usual in classes and not any(map(_PADDED.fullmatch, (rare, usual))):
                raise ImbfwError(
                    f"{sheet.where(text.first_row(rare), position)}: {quoted(rare)} may be the class {quoted(usual)}. "
                    'Set spellings = "merge" if such labels are one class, or spellings = "keep" if not.'
                )
    doubtful = next((name for name in classes if name in _GAPS), None)
    return (
        f"{quoted(doubtful)} is read as a class; if it means unlabelled, list it under `missing`." if doubtful else ""
    )


def positive_class(classes: tuple[str, ...], labels: Integers, name: str | None) -> str | None:
    if name is None:
        return None
    present = [classes[label] for label in np.unique(labels[labels != UNLABELLED])]
    if (found := finder(present)(name)) < 0:
        raise ImbfwError(f"`positive` names {quoted(name)}, which is no class. {suggestion(name, present)}")
    if len(present) > 2:
        raise ImbfwError(f"`positive` chooses one of two classes, and there are {len(present):,}. Leave it out.")
    return present[found]


def _composed(value: str) -> str:
    return normalize("NFC", value)


def _same_class(value: str) -> str:
    """Alike for 1, +1 and 1.0."""
    return whole[1] if (whole := _WHOLE.fullmatch(value)) else _composed(value)


def _similar_class(value: str) -> str:
    return essence(_same_class(value))


def _usual_spellings(text: Text, key: Callable[[str], str]) -> dict[str, str]:
    """For each value that shares its key with another: the plain number among them, or else the commonest."""
    usual: dict[str, str] = {}
    ranked = sorted(text.counts, key=lambda value: (not value.lstrip("-").isdecimal(), -text.counts[value], value))
    return {value: found for value in ranked if (found := usual.setdefault(key(value), value)) != value}
