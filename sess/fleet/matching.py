"""Choosing live sessions by a pattern, as `sess send --filter` does."""

import fnmatch
import re
from collections.abc import Sequence

from sess.base.errors import SessError, UsageError
from sess.base.text import one_line
from sess.fleet.state import SessionState

_REGEX_SYNTAX = r"^\^|\$$|\||\.[*+]|\\"
_GLOB_SYNTAX = r"[*?\[]"


def matching_states(pattern: str, states: Sequence[SessionState]) -> list[SessionState]:
    """Return the sessions that a part, a glob or a regex fits. A whole name means only that name."""
    regex = _compile(pattern)
    matches = [state for state in states if pattern.casefold() in _names(state)]
    if not matches:
        matches = [state for state in states if any(map(regex.search, _names(state)))]
    if not matches:
        raise SessError(f"No live session matches `{one_line(pattern, 80)}`.", "`sess list` shows them.")
    return matches


def _compile(pattern: str) -> re.Pattern[str]:
    if re.search(_REGEX_SYNTAX, pattern):
        source = pattern
    elif re.search(_GLOB_SYNTAX, pattern):
        source = f"^{fnmatch.translate(pattern)}"
    else:
        source = re.escape(pattern)
    try:
        return re.compile(source, re.IGNORECASE)
    except re.error as error:
        raise UsageError(f"--filter is not a valid regex: {error}.", "Correct it, or use --to.") from error


def _names(state: SessionState) -> list[str]:
    """Return the names of the session, its tmux session and its folder."""
    names = [state.name]
    if state.pane:
        names.append(state.pane.session)
    if state.session.cwd:
        names.append(state.session.cwd.name)
    return [name.casefold() for name in names]
