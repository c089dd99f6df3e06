"""Which of a sheet's columns is what: worked out for a file, kept as JSON, and laid over another file."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from imbfw.core.base.arrays import Integers
from imbfw.core.base.errors import ImbfwError, suggestion
from imbfw.core.reading.header import LABEL_NAMES
from imbfw.core.reading.kinds import DATES, ROW_IDS, UNUSED, Kind, empty_columns, kinds_of, unit_of
from imbfw.core.reading.settings import Reading
from imbfw.core.reading.sheet import Sheet, folded
from imbfw.core.reading.source import quoted

PARTS = ("train training tr", "val valid validation dev va", "test testing te")
_SPLIT_NAME = re.compile(r"(.*[\W_])?(split|part|partition|fold|(sub|data)?set|mask|usage|train.?test)([\W_].*)?")
_TREATMENTS = {
    "category": "categories",
    "duration": "times",
    "row number": "left out as row numbers",
    "row name": "left out as row names",
    "text": "text",
    "empty": "left out as empty",
    "ignored": "ignored",
}
PART_OF = {word: part for part, words in enumerate(PARTS) for word in words.split()}


@dataclass(frozen=True)
class Layout:
    width: int
    names: list[str] | None = None
    roles: dict[str, int] = field(default_factory=dict)
    """The positions of "label", "id" and "split"."""
    kinds: dict[int, Kind] = field(default_factory=dict)
    """Of the other columns, those that are not plain numbers."""
    units: dict[int, str] = field(default_factory=dict)
    """Those of the amounts."""

    @classmethod
    def of(cls, sheet: Sheet, settings: Reading, id_column: int | None = None) -> "Layout":
        """`id_column` serves where neither the settings nor the format name one."""
        ignored, kept, categorical, texts, groups = (
            {position_of(sheet, key, setting) for key in getattr(settings, setting)}
            for setting in ("ignore", "keep", "categorical", "text", "group")
        )
        ignored |= sheet.unused - kept
        times = set() if settings.time is None else {position_of(sheet, settings.time, "time")}
        roles = _roles(sheet, settings, ignored | texts | groups | times, kept | categorical, id_column)
        if roles["label"] in texts | groups | times:
            raise ImbfwError(
                f"{sheet.source}: {sheet.title(roles['label'])} is the label, and so no `text`, `time` or `group`."
            )
        kinds = kinds_of(sheet, settings, {*roles.values(), *ignored, *categorical, *texts, *groups, *times}, kept)
        kinds.update(dict.fromkeys(categorical, "category"))
        kinds.update(dict.fromkeys(texts, "text"))
        kinds.update(dict.fromkeys(ignored, "ignored"))
        kinds.update(dict.fromkeys(groups, "group"))
        kinds.update(dict.fromkeys(times, "time"))
        kinds = {position: kinds[position] for position in sorted(kinds.keys() - roles.values())}
        kinds = {position: kind for position, kind in kinds.items() if kind != "number"}
        units = {position: unit_of(sheet.texts[position]) for position, kind in kinds.items() if kind == "amount"}
        return cls(sheet.width, sheet.names, roles, kinds, units)

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Layout":
        kinds, units = ({int(position): one for position, one in values[key].items()} for key in ("kinds", "units"))
        return cls(values["width"], values["names"], values["roles"], kinds, units)

    def to_json(self) -> dict[str, Any]:
        by_position: dict[str, dict[int, Any]] = {"kinds": self.kinds, "units": self.units}
        return vars(self) | {key: {str(at): one for at, one in given.items()} for key, given in by_position.items()}

    @property
    def features(self) -> Integers:
        unused = [position for position, kind in self.kinds.items() if kind in UNUSED]
        return np.delete(np.arange(self.width), [*unused, *self.roles.values()])

    def places_in(self, sheet: Sheet, id_column: int | None = None) -> Integers:
        """For each of these columns, its position in another sheet, or -1. Every feature has one."""
        features = self.features
        if self.names and sheet.names:
            places: Integers = np.array(match_names(self.names, sheet.names))
            if absent := [self.names[position] for position in features[places[features] < 0]]:
                spare = [sheet.names[position] for position in np.setdiff1d(np.arange(sheet.width), places)]
                raise ImbfwError(f"{sheet.source} {lacks(absent, spare[:1000])}")
        else:
            places = self._by_position(sheet, id_column)
        return places

    def _by_position(self, sheet: Sheet, id_column: int | None) -> Integers:
        """A file without names holds all columns, or else lacks the label, or else also those that play no part."""
        everything, features = np.arange(self.width), self.features
        label, split, own_id = ([self.roles[role]] if role in self.roles else [] for role in ("label", "split", "id"))
        choices = [everything, np.delete(everything, label), np.delete(everything, label + split)]
        choices += [np.union1d(features, extra).astype(int) for extra in (own_id, label, [])]
        offered = sheet.numeric if sheet.matrix else np.arange(sheet.width)
        if id_column is not None and id_column not in own_id and self.kinds.get(id_column) not in UNUSED:
            offered = offered[offered != id_column]
        widths, empty = [len(offered)], set() if sheet.matrix else set(empty_columns(sheet))
        while widths[-1] and offered[widths[-1] - 1] in empty:
            widths.append(widths[-1] - 1)
        for width, present in product(widths, [features] if sheet.matrix else choices):
            if len(present) == width:
                places = np.full(self.width, -1)
                places[present] = offered[:width]
                if not any(_has_fractions(sheet, places[one]) for one, kind in self.kinds.items() if kind in ROW_IDS):
                    return places
        raise ImbfwError(
            f"{sheet.source} has {widths[0]:,} columns. The model was fitted on {self.width:,}, of which "
            f"{len(features):,} are features, and without names on both sides they are matched by position."
        )

    def summary(self, sheet: Sheet, settings: Reading) -> str:
        """How the columns were treated, in a sentence."""
        facts = [*sheet.notes]
        if not sheet.matrix:
            facts += ["no header"] * (sheet.names is None)
            facts += [f"{role} from {sheet.title(position)}" for role, position in self.roles.items()]
        for role, keys in (("time", [] if settings.time is None else [settings.time]), ("group", settings.group)):
            titles = " and ".join(sheet.title(position_of(sheet, key, role)) for key in keys)
            facts += [f"{role} from {titles}"] * bool(keys)
        groups = defaultdict(list)
        for position, kind in self.kinds.items():
            if kind not in ("time", "group"):
                groups["date" if kind in DATES else kind].append(position)
        for kind, positions in groups.items():
            listed = positions if kind in UNUSED else positions[:3]
            more = f" and {len(positions) - len(listed):,} more" * (listed != positions)
            shown = [
                sheet.title(one).removeprefix("column " * bool(sheet.names and sheet.names[one])) for one in listed
            ]
            facts.append(f"{_TREATMENTS.get(kind, f'{kind}s')}: {', '.join(shown)}{more}")
        sentence = "; ".join(facts)
        return sentence and f"{sentence[0].upper()}{sentence[1:]}."


def _has_fractions(sheet: Sheet, position: int) -> bool:
    return position >= 0 and position not in sheet.texts and bool((sheet.numbers_at(position) % 1 > 0).any())


def match_names(wanted: list[str], names: list[str]) -> list[int]:
    """The position of each wanted name, or -1. Exact spellings go first, and a repeated name matches in turn."""
    places = [-1] * len(wanted)
    for spelling in (str, folded):
        free, taken = defaultdict(list), set(places)
        for position in reversed(range(len(names))):
            if position not in taken:
                free[spelling(names[position])].append(position)
        for index, name in enumerate(wanted):
            if places[index] < 0 and (candidates := free.get(spelling(name))):
                places[index] = candidates.pop()
    return places


def lacks(absent: list[str], spare: list[str]) -> str:
    """The end of a message about missing columns."""
    shown = ", ".join(map(quoted, absent[:5])) + f" and {len(absent) - 5:,} more" * (len(absent) > 5)
    hint = suggestion(absent[0], spare)
    advice = hint if hint.endswith("?") else "Add it; its cells may be empty."
    return f"lacks the column{'s' * (len(absent) > 1)} {shown}, which the model needs. {advice}"


def position_of(sheet: Sheet, key: str | int, setting: str) -> int:
    """A name comes before a position, since a command line gives both as text."""
    if isinstance(key, str):
        for spelling in (str, folded):
            found = [position for position, name in enumerate(sheet.names or ()) if spelling(name) == spelling(key)]
            if len(found) > 1:
                raise ImbfwError(f"{sheet.source} has {quoted(key)} at the positions {found}. Set `{setting}` to one.")
            if found:
                return found[0]
        if not key.removeprefix("-").isdecimal():
            no_names = "It seems to have no header: give a position from 0, or set header = true."
            advice = suggestion(key, sheet.names) if sheet.names else no_names
            raise ImbfwError(f"{sheet.source} has no column {quoted(key)}, which `{setting}` names. {advice}")
    width = sheet.width - sheet.n_added * (int(key) < 0)
    if not -width <= int(key) < width:
        raise ImbfwError(f"{sheet.source} has the columns 0 to {sheet.width - 1}, and `{setting}` names {key}.")
    return int(key) % width


def _roles(
    sheet: Sheet, settings: Reading, ignored: set[int], wanted: set[int], id_column: int | None
) -> dict[str, int]:
    roles = dict(sheet.roles)
    for role in ("label", "id", "split"):
        if (key := getattr(settings, role)) is not None and not (sheet.matrix and role in roles):
            roles[role] = position_of(sheet, key, role)
    if len(set(roles.values())) < len(roles):
        raise ImbfwError(f"{sheet.source}: `label`, `id` and `split` must be different columns.")
    if id_column is not None:
        roles.setdefault("id", id_column)
    free = set() if sheet.matrix else set(range(sheet.width)) - ignored - set(roles.values())
    if "label" not in roles:
        # A delimiter at the end of each line makes a last column with no name and no values.
        free -= {position for position in empty_columns(sheet) if not (sheet.names and sheet.names[position])}
    splits = [] if "split" in roles else [one for one in sorted(free - wanted) if _holds_parts(sheet, one)]
    if splits:
        position = next((one for one in splits if _SPLIT_NAME.fullmatch(_name(sheet, one))), None)
        if position is None and "label" not in roles and splits[0] == max(free):
            raise ImbfwError(
                f"{sheet.source}: {sheet.title(splits[0])}, the last, may hold the classes or the split. "
                "Set `label` to the column of classes."
            )
        roles["split"] = splits[0] if position is None else position
    if "label" not in roles and (free := free - set(roles.values())):
        roles["label"] = max(free)
    if "label" not in roles:
        raise ImbfwError(f'{sheet.source} has no labels. Add a column or an array "y", or set `label_file`.')
    return {role: roles[role] for role in ("label", "id", "split") if role in roles}


def _name(sheet: Sheet, position: int) -> str:
    return folded(sheet.names[position][:100]) if sheet.names else ""


def _holds_parts(sheet: Sheet, position: int) -> bool:
    text = sheet.texts.get(position)
    if text is None or _name(sheet, position) in LABEL_NAMES or text.iso_days is not None:
        return False
    parts = {PART_OF.get(value.lower()) for value in text.counts} if text.n_distinct <= len(PART_OF) else set()
    return None not in parts and {0, 2} <= parts
