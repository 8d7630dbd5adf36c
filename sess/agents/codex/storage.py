"""Where Codex keeps rollouts, and what can be learnt of one from its first line."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from sess.agents.folders import names_in
from sess.agents.lines import parse_record, read_lines
from sess.agents.records import Record, table, text

_ID_LENGTH = 36
_SUFFIX = ".jsonl"
_labels: dict[str, "Label"] = {}  # A first line never changes.


class Label(NamedTuple):
    id: str
    cwd: str
    is_subagent: bool = False
    parent: str = ""


def home() -> Path:
    return Path(os.path.abspath(os.path.expanduser(os.environ.get("CODEX_HOME") or "~/.codex")))


def thread_of(rollout: str) -> str:
    return rollout.removesuffix(_SUFFIX)[-_ID_LENGTH:]


def _below(folder: str, depth: int) -> Iterator[str]:
    for name in reversed(names_in(folder)):
        if name.endswith(_SUFFIX):
            yield f"{folder}/{name}"
        elif depth:
            yield from _below(f"{folder}/{name}", depth - 1)


def rollouts(*, archived: bool = False) -> Iterator[str]:
    """The newest first. They lie in a folder for each year, month and day."""
    yield from _below(f"{home()}/sessions", 3)
    if archived:
        yield from _below(f"{home()}/archived_sessions", 0)


def rollouts_of(threads: Collection[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for path in rollouts() if threads else ():
        if (thread := thread_of(path)) in threads:
            found.setdefault(thread, path)
            if len(found) == len(threads):
                break
    return found


def _label_in(meta: Record) -> Label:
    source = meta.get("source")
    origin = source.get("subagent") if isinstance(source, dict) else None
    spawn = table(origin, "thread_spawn") if isinstance(origin, dict) else {}
    parent = text(meta, "parent_thread_id") or text(spawn, "parent_thread_id")
    return Label(text(meta, "id"), text(meta, "cwd"), bool(origin or parent), parent)


def read_label(path: str) -> Label | None:
    """None for a file that does not begin as a rollout does."""
    if path not in _labels:
        with suppress(OSError, TypeError), open(path, "rb") as file:
            record = parse_record(next(read_lines(file), (None, 0))[0] or b"") or {}
            if record.get("type") == "session_meta" and (label := _label_in(table(record, "payload"))).id:
                _labels[path] = label
    return _labels.get(path)


def _around(transcript: Path) -> Iterator[str]:
    """Where its relatives lie: among all the rollouts, or beside it if it was archived or copied away."""
    is_filed = transcript.is_relative_to(home() / "sessions")
    return rollouts() if is_filed else _below(str(transcript.parent), 0)


def root_of(label: Label, rollout: str) -> tuple[Label, str]:
    """A subagent's work belongs to the session that started it."""
    for path in sorted(_around(Path(rollout)), key=thread_of, reverse=True) if label.parent else ():
        if thread_of(path) == label.parent and (parent := read_label(path)):
            label, rollout = parent, path
    return label, rollout


def subagent_rollouts(transcript: Path, thread: str) -> list[Path]:
    """Of its subagents and theirs. They began later, but a change of clock can put them on the day before."""
    day, later, days_before = str(transcript.parent), [], set()
    for path in _around(transcript):
        if (folder := path.rpartition("/")[0]) < day:
            days_before.add(folder)
            if len(days_before) > 1:
                break
        if thread_of(path) > thread:
            later.append(path)
    family, found = {thread}, []
    for path in sorted(later, key=thread_of):
        if (label := read_label(path)) and label.parent in family:
            family.add(label.id)
            found.append(Path(path))
    return found


def thread_names() -> dict[str, str]:
    """What the client's model, or the person, has called each thread."""
    path = f"{home()}/session_index.jsonl"
    try:
        details = os.stat(path)
        return _names_at(path, details.st_size, details.st_mtime_ns)
    except OSError:
        return {}


@lru_cache(maxsize=1)
def _names_at(path: str, _size: int, _time: int) -> dict[str, str]:
    with open(path, "rb") as file:
        entries = [parse_record(line or b"") or {} for line, _ in read_lines(file)]
    return {str(each.get("id")): name for each in entries if isinstance(name := each.get("thread_name"), str)}
