"""When each row arose and whose it is: the columns under `time` and `group`, and advice on those that look so."""

import re

import numpy as np

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.dataset import UNLABELLED
from imbfw.core.reading import values
from imbfw.core.reading.kinds import DATES, Kind, kind_of_time
from imbfw.core.reading.layout import Layout, position_of
from imbfw.core.reading.settings import Reading
from imbfw.core.reading.sheet import Sheet, gist
from imbfw.core.reading.source import quoted

FEWEST_ROWS = 50  # fewer get no advice
FEWEST_GROUPS = 10
MOST_GROUPS = 0.9  # as a share of the rows
_OWNERS = (
    "account|acct|author|buyer|card|cardholder|case|client|cust|customer|device|driver|employee|household|member|"
    "participant|patient|person|session|speaker|student|subject|subscriber|user"
)
# Without a word such as "id", a device or a subject is as likely to be a sort of thing.
_OWNER = re.compile(
    rf"(.*_)?({_OWNERS})_?(id|key|no|nr|num|number|code)|account|client|customer|household|participant|patient|user"
)
_CLOCK = re.compile(r"(.*_)?(timestamp|datetime|unix_?time)|date|year")
_MAY_BE_CLOCK = re.compile(
    r"(.*_)?(time|date|day|week|month|year\w*|step|ts|dt|period)"
)  # if the rows are in its order
_NO_CLOCK = re.compile(r"birth|born|dob|expir|due")


def time_of(sheet: Sheet, settings: Reading) -> Floats | None:
    if settings.time is None:
        return None
    position = position_of(sheet, settings.time, "time")
    time = values.column_of(sheet, position, kind_of_time(sheet, position, settings), settings)
    if (gaps := np.isnan(time)).any():
        raise ImbfwError(
            f"{sheet.where(int(gaps.argmax()), position)}: the row has no time, so it is neither earlier nor later "
            f"than others ({gaps.sum():,} in all). Fill in or remove such rows, or leave `time` out."
        )
    return time


def groups_of(sheet: Sheet, settings: Reading) -> tuple[Integers | None, str]:
    """Numbered from 0, and a note on gaps. A row with nothing in any of the columns is a group of its own."""
    if not settings.group:
        return None, ""
    groups, unknown = np.zeros(len(sheet), np.int64), np.ones(len(sheet), bool)
    for position in (position_of(sheet, key, "group") for key in settings.group):
        values.check_readable(sheet, position)
        codes, names = values.coded(sheet.text(position).mapped(gist), settings.missing)
        if position not in sheet.texts:
            codes[np.isnan(sheet.numbers_at(position))] = UNLABELLED
        if (codes == UNLABELLED).all():
            raise ImbfwError(f"{sheet.source}: {sheet.title(position)}, which `group` names, is empty.")
        groups = np.unique(groups * (len(names) + 1) + codes, return_inverse=True)[1]
        unknown &= codes == UNLABELLED
    if not (count := int(unknown.sum())):
        return groups, ""
    groups[unknown] = len(sheet) + np.arange(count)
    note = "1 row has no group, and is" if count == 1 else f"{count:,} rows have no group, and each is"
    return np.unique(groups, return_inverse=True)[1], f"{note} one of its own."


def advice(sheet: Sheet, layout: Layout, settings: Reading) -> str:
    """Which setting a column that looks like a clock or a customer calls for. A given split needs none."""
    if not sheet.names or len(sheet) < FEWEST_ROWS or "split" in layout.roles or sheet.split or sheet.matrix:
        return ""
    free = {
        position: re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", name[:100]).strip("_").lower()
        for position, name in enumerate(sheet.names[:1000])
        if position not in {*layout.roles.values(), *sheet.doubts}
        and layout.kinds.get(position) not in ("empty", "group", "time", "text")
    }
    sentences = []
    clocks = (at for at, name in free.items() if _is_clock(sheet, at, name, layout.kinds.get(at)))
    if settings.time is None and (clock := next(clocks, None)) is not None:
        name = quoted(sheet.names[clock])
        sentences.append(f"If {name} says when each row arose, set time = {name} to test on later rows.")
    owners = (at for at, name in free.items() if _OWNER.fullmatch(name) and _recurs(sheet, at))
    if not settings.group and (owner := next(owners, None)) is not None:
        name = quoted(sheet.names[owner])
        sentences.append(f"Rows share their {name}: set group = {name} to test on unseen ones.")
    return " ".join(sentences)


def _is_clock(sheet: Sheet, position: int, name: str, kind: Kind | None) -> bool:
    if _NO_CLOCK.search(name):
        return False
    if position in sheet.texts:
        is_index = kind == "row name" and bool(_CLOCK.fullmatch(name) or _MAY_BE_CLOCK.fullmatch(name))
        return (kind in DATES or is_index) and sheet.texts[position].n_distinct > 2
    if not _CLOCK.fullmatch(name) and not _MAY_BE_CLOCK.fullmatch(name):
        return False
    steps = np.diff(sheet.numbers_at(position))
    return bool(np.count_nonzero(steps) > 1 and (_CLOCK.fullmatch(name) or (steps >= 0).all()))


def _recurs(sheet: Sheet, position: int) -> bool:
    counts = sheet.text(position).counts
    is_whole = position in sheet.texts or not (sheet.numbers_at(position) % 1 > 0).any()
    return is_whole and FEWEST_GROUPS <= len(counts) <= MOST_GROUPS * sum(counts.values())
