"""Amounts with a unit or a currency beside the number, such as 85 kg and EUR 12.50."""

import re

from imbfw.core.reading.numbers import CURRENCY_SIGNS, is_number

_CURRENCY_NAMES = (
    "usd eur gbp jpy cny rmb inr chf cad aud nzd sek nok dkk pln czk huf ron rub uah try brl mxn ars clp cop zar ngn "
    "kes egp aed sar ils sgd hkd twd krw thb idr myr php vnd pkr bdt btc eth rs rp rm kr fr"
)
# Before a number only a currency counts, since other letters there make a code.
_BEFORE = rf"[a-z]{{0,3}}[{CURRENCY_SIGNS}]|(?:{_CURRENCY_NAMES.replace(' ', '|')})\.?"
_BEFORE += r"|[a-z]{3}(?=\s[\d.,]*[.,]\d\d$)"  # any other, told by its cents
_AFTER = rf"[{CURRENCY_SIGNS}%]|(?:(?:sq|cu|fl)\.? )?(?:[^\W\d]|°)(?:[^\W\d]|[°/.]){{0,11}}"
_AMOUNT = re.compile(rf"([-−+]?)(?:({_BEFORE})\s?)?([-−]?[\d.,](?:[\d.,'’\s]{{0,30}}\d)?)\s?({_AFTER})?", re.IGNORECASE)


def split_unit(cell: str) -> tuple[str, str] | None:
    """The number as it is written and its unit, which is "" for a bare number. None if the cell is no amount."""
    match = _AMOUNT.fullmatch(cell)
    if not match or not is_number(number := match[1] + match[3]):
        return None
    unit = ((match[2] or "") + (match[4] or "")).lower().rstrip(".")
    return number, unit.removesuffix("s") if len(unit) > 2 else unit


def without_unit(cell: str, unit: str) -> str:
    """The cell as it is, unless it has that unit."""
    amount = split_unit(cell)
    return amount[0] if amount and amount[1] == unit else cell
