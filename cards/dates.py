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
    """The first date in `text`, as ISO. None where there is none, or it reads two ways: 01/02/2026."""
    text = " ".join(text.split())
    if (match := re.search(_SPELLINGS[0], text)) and not any(map(str.isdigit, text[: match.start()])):
        return _iso(match["year"], match["month"], match["day"])
    matches = (re.search(spelling, text) for spelling in (*_SPELLINGS, _EITHER_ORDER))
    first = min(filter(None, matches), key=lambda match: match.start(), default=None)
    if first is None or first.re.groupindex:
        return first and _iso(first["year"], first["month"], first["day"])
    readings = {_iso(first[3], first[1], first[2]), _iso(first[3], first[2], first[1])} - {None}
    return readings.pop() if len(readings) == 1 else None
