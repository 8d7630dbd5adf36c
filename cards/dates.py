"""Dates as people type them."""

import re
from datetime import date

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th|\.)?"
# Compiled on first use: nearly every date matches the first.
_SPELLINGS = (
    r"(?<!\d)(?P<year>\d{4}) ?[-/.年‐‑–] ?(?P<month>\d{1,2}) ?[-/.月‐‑–] ?(?P<day>\d{1,2})(?!\d)",
    rf"(?i)(?<!\d){_DAY}[ -](?:of )?{_MONTH},?[ -](?P<year>\d{{4}})(?!\d)",
    rf"(?i)\b{_MONTH} {_DAY},? (?P<year>\d{{4}})(?!\d)",
    r"(?<![\d.])(?P<day>\d{1,2})\. ?(?P<month>\d{1,2})\. ?(?P<year>\d{4})(?!\d)",
    r"(?<!\w)(?P<year>20\d\d)(?P<month>\d\d)(?P<day>\d\d)(?!\w)",
)
_EITHER_ORDER = r"(?<!\d)(\d{1,2})[-/](\d{1,2})[-/](\d{4})(?!\d)"


def _iso(year: str, month: str, day: str) -> str | None:
    try:
        number = int(month) if month.isdecimal() else _MONTHS.index(month.lower()) + 1
        return date(int(year), number, int(day)).isoformat()
    except ValueError:
        return None


def find_date(text: str) -> str | None:
    """The date in `text`, as ISO. None where there is none, or where it reads two ways, like 01/02/2026."""
    for spelling in _SPELLINGS:
        if match := re.search(spelling, text):
            return _iso(match["year"], match["month"], match["day"])
    if match := re.search(_EITHER_ORDER, text):
        readings = {_iso(match[3], match[1], match[2]), _iso(match[3], match[2], match[1])} - {None}
        return readings.pop() if len(readings) == 1 else None
    return None
