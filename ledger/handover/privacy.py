"""Keeping what is private out of the files that git carries."""

from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple, replace

from sess.base.files import read_bytes, write_atomic
from sess.base.text import scrub
from sess.ledger.handover.excerpts import cut, without_code_blocks
from sess.ledger.summary import Quotations, Summary
from sess.ledger.workspace import CARRY_FOLDER, HANDOVER_FILE, Workspace

_WORDS_LIMIT = 3000  # For the quoted words of one open item.
_COMPLETED_KEPT = 8
_EXCLUDED = (f"/{HANDOVER_FILE}", f"/{CARRY_FOLDER}/")


def _scrubbed(value: Any) -> Any:
    """Return a copy of a string, a tuple or a struct with every string in it scrubbed."""
    if isinstance(value, str):
        return scrub(value)
    if isinstance(value, Struct):
        return type(value)(*_scrubbed(astuple(value)))
    if isinstance(value, tuple):
        return tuple(_scrubbed(part) for part in value)
    return value


def for_commit(summary: Summary) -> Summary:
    """Return the summary as a committed file may hold it.

    It has no conversation, e-mail address or home path, and only the latest of the finished work. It has no
    code blocks either, since those are where people and agents paste the output of tools.
    """
    items = []
    for item in summary.open_items:
        items.append(replace(item, words=cut(without_code_blocks(item.words), _WORDS_LIMIT, 0.6)))
    completed = summary.completed[-_COMPLETED_KEPT:]
    summary = replace(summary, completed=completed, open_items=tuple(items), conversation=Quotations())
    public: Summary = _scrubbed(summary)
    return public


def hide_ledgers(workspace: Workspace) -> None:
    """Keep carries and HANDOVER.md out of `git status`, if `ledger.carries` says that they are private."""
    if workspace.settings.carries != "private":
        return
    path = Path(workspace.common_dir, "info", "exclude")
    content = read_bytes(path) or b""
    missing = [pattern for pattern in _EXCLUDED if pattern.encode() not in content.splitlines()]
    if missing:
        added = "\n".join(["", '# Added by sess for ledger.carries = "private".', *missing, ""])
        write_atomic(path, content + added.encode())
