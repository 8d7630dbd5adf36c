"""Dates as people type them."""

import re
from datetime import date
from functools import lru_cache

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th|\.)?"
_EITHER_ORDER = r"(?<!\d)(?P<day>\d{1,2})[-/](?P<month>\d{1,2})[-/](?P<year>\d{4})(?!\d)"
_SPELLINGS = (
    r"(?<!\d)(?P<year>\d{4}) ?[-/.年‐‑–] ?(?P<month>\d{1,2}) ?[-/.月‐‑–] ?(?P<day>\d{1,2})(?!\d)",
    rf"(?i)(?<!\d){_DAY}[ -](?:of )?{_MONTH},?[ -](?P<year>\d{{4}})(?!\d)",
    rf"(?i)\b{_MONTH} {_DAY},? (?P<year>\d{{4}})(?!\d)",
    r"(?<![\d.])(?P<day>\d{1,2})\. ?(?P<month>\d{1,2})\. ?(?P<year>\d{4})(?!\d)",
    r"(?<!\w)(?P<year>20\d\d)(?P<month>\d\d)(?P<day>\d\d)(?!\w)",
    _EITHER_ORDER,
)


def _iso(year: str, month: str, day: str) -> str | None:
    try:
        number = int(month) if month.isdecimal() else _MONTHS.index(month.lower()) + 1
        return date(int(year), number, int(day)).isoformat()
    except ValueError:
        return None


@lru_cache(maxsize=1024)  # Cards share their dates and the headings of their blocks.
def find_date(text: str) -> str | None:
    """Return the first date in `text` as YYYY-MM-DD. None if there is none, or it reads two ways."""
    text = " ".join(text.split())
    matches = filter(None, (re.search(spelling, text) for spelling in _SPELLINGS))
    first = min(matches, key=re.Match.start, default=None)
    if first is None:
        return None
    readings = {_iso(first["year"], first["month"], first["day"])}
    if first.re.pattern == _EITHER_ORDER:
        readings.add(_iso(first["year"], first["day"], first["month"]))
    readings.discard(None)
    return readings.pop() if len(readings) == 1 else None
