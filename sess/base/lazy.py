"""Patterns that cost nothing to import."""

import re
from functools import cache
from typing import Any, AnyStr, cast


class _LazyPattern:
    def __init__(self, source: Any, flags: int) -> None:
        self._recipe = source, flags

    def __getattr__(self, name: str) -> Any:
        from sess.base.patterns import compiled

        self.__dict__[name] = found = getattr(compiled(*self._recipe), name)
        return found


def regex(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """`re.compile`, put off until a method is first used."""
    return cast(re.Pattern[AnyStr], _LazyPattern(source, flags))


@cache
def cached_regex(source: str) -> re.Pattern[str]:
    """For a pattern that is kept as text, in a table or built from parts."""
    return regex(source)
