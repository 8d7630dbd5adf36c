"""Regular expressions that stay compiled from one run to the next.

`re` compiles in Python, and the patterns that read prose would take a sixth of a warm `sess status`. It has
no public way to keep the result, so this uses its parts, and falls back on `re.compile` where they differ.
"""

import re
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any, AnyStr

from sess.base.cache import recall, remember
from sess.base.cues import ANY_TEXT, Cues, cues_of

_SHELF = "patterns"
_MOST = 800
_CASE_BLIND = int(re.IGNORECASE)  # With the enum itself, compiling takes a third longer.

# By source and flags: what the engine is built from. By source alone: its cues.
_Programs = dict[tuple[str | bytes, int] | str, tuple[Any, ...]]
_fresh: _Programs = {}


@cache
def _kept() -> _Programs:
    return recall(_SHELF, sys.version, dict) or {}


@cache
def _parsed(source: str | bytes, flags: int) -> Any:
    return import_module("re._parser").parse(source, flags)


def _translate(source: str | bytes, flags: int) -> tuple[Any, ...]:
    parsed = _parsed(source, flags)
    code = [int(each) for each in import_module("re._compiler")._code(parsed, flags)]
    numbers = dict(parsed.state.groupdict)
    names = {number: name for name, number in numbers.items()}
    groups = tuple(map(names.get, range(parsed.state.groups)))
    return int(flags | parsed.state.flags), code, len(groups) - 1, numbers, groups


def compiled(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    key = (source, int(flags))
    with suppress(Exception):
        program = _kept().get(key) or _fresh.get(key) or _fresh.setdefault(key, _translate(*key))
        found: re.Pattern[AnyStr] = import_module("_sre").compile(source, *program)
        return found
    return re.compile(source, flags)


@cache
def cues(source: str) -> Cues:
    with suppress(Exception):
        return _kept().get(source) or _fresh.setdefault(source, cues_of(_parsed(source, _CASE_BLIND).data))
    return ANY_TEXT


def keep_patterns() -> None:
    """Save those that this run had to compile."""
    if _fresh:
        _kept.cache_clear()  # Another process may have added its own.
        remember(_SHELF, sys.version, dict([*_kept().items(), *_fresh.items()][-_MOST:]))
        _fresh.clear()
        _kept.cache_clear()
