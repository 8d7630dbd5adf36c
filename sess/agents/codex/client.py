"""Codex: where it keeps its rollouts, and what can be learnt of one from its first line.

A rollout is named `rollout-TIME-THREAD.jsonl`. After a rewind the thread goes on in a new page,
`rollout-TIME-THREAD_PAGE.jsonl`, whose first line says how much of an earlier page still counts.
A fork starts from its parent's page in the same way.
"""

import os
import time
from collections import ChainMap
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

from sess.agents.client import Client, Live, Session, Stored, stored_files
from sess.agents.config_folders import config_folders, folder_in_use
from sess.agents.folders import modified, names_in, size_of
from sess.agents.lines import COMPRESSED, open_lines, records_in
from sess.agents.records import WRONG_SHAPE, Record, first_text, number, table, table_if_any, text

CONFIG = ("CODEX_HOME", ".codex")  # The variable that names the config folder, and the default.
_DAY = 24 * 60 * 60
_ID_LENGTH = 36
_SUFFIX = ".jsonl"
_labels: dict[str, "Label"] = {}  # By path. A first line never changes.


class Label(NamedTuple):
    """What the first line of a rollout says."""

    id: str
    cwd: str
    is_subagent: bool = False
    parent: str = ""  # The thread that started this subagent.
    base_page: str = ""  # The page that holds its history,
    base_size: int = 0  # and how many bytes of it count.


def home_in_use() -> Path:
    return Path(folder_in_use(*CONFIG))


def homes() -> list[str]:
    """Return every config folder, the one in use first."""
    return config_folders(*CONFIG)


def home_of(rollout: str | Path) -> str | None:
    """Return the config folder that holds a rollout, or None for one that was archived or copied away."""
    for folder in homes():
        if str(rollout).startswith(f"{folder}/sessions/"):
            return folder
    return None


def _stem(rollout: str) -> str:
    return rollout.removesuffix(COMPRESSED).removesuffix(_SUFFIX)


def _page_of(rollout: str) -> str:
    """Return the id of a page. A thread's first page has the thread's own."""
    return _stem(rollout)[-_ID_LENGTH:]


def thread_of(rollout: str) -> str:
    stem = _stem(rollout)
    if stem[:-_ID_LENGTH].endswith("_"):
        stem = stem[: -_ID_LENGTH - 1]
    return stem[-_ID_LENGTH:]


def _pages_below(folder: str, depth: int, last_folder: str | None = None) -> Iterator[str]:
    for name in reversed(names_in(folder)):
        path = f"{folder}/{name}"
        is_too_new = last_folder is not None and path > last_folder
        is_only_packed = name.endswith(_SUFFIX + COMPRESSED) and not os.path.exists(_stem(path) + _SUFFIX)
        if name.endswith(_SUFFIX) or is_only_packed:
            yield path
        elif depth and not is_too_new:
            yield from _pages_below(path, depth - 1, last_folder)


def _pages(*, archived: bool) -> Iterator[str]:
    """Yield every page, the newest first. They lie in a folder for each year, month and day."""
    for folder in homes():
        yield from _pages_below(f"{folder}/sessions", 3)
        if archived:
            yield from _pages_below(f"{folder}/archived_sessions", 0)


def _pages_around(rollout: Path, until: float | None = None) -> Iterator[str]:
    """Yield the pages among which a rollout's relatives lie: beside it, if it was archived or copied away.

    Pages that were begun on a later day than `until` may be left out.
    """
    its_home = home_of(rollout)
    if its_home is None:
        return _pages_below(str(rollout.parent), 0)
    last_folder = None
    if until is not None:
        last_folder = f"{its_home}/sessions/{time.strftime('%Y/%m/%d', time.gmtime(until))}"
    return _pages_below(f"{its_home}/sessions", 3, last_folder)


def _pages_during(rollout: Path, thread: str) -> Iterator[str]:
    """Yield the pages of the days on which a thread ran, and of one before, in case the clock was changed."""
    is_before_start = False
    for _, group in groupby(_pages_around(rollout, until=modified(rollout) + 2 * _DAY), os.path.dirname):
        pages = list(group)
        yield from pages
        if is_before_start:
            return
        is_before_start = thread in map(_page_of, pages)


def rollouts(*, archived: bool = False) -> Iterator[str]:
    """Yield the newest page of each thread, the newest first."""
    threads = set()
    for page in _pages(archived=archived):
        thread = thread_of(page)
        if thread not in threads:
            threads.add(thread)
            yield page


def rollouts_of(threads: Collection[str]) -> dict[str, str]:
    """Return the newest page of each of these threads that has one."""
    wanted = (rollout for rollout in rollouts() if thread_of(rollout) in threads)
    return {thread_of(rollout): rollout for rollout in islice(wanted, len(threads))}


def _label_in(meta: Record) -> Label:
    source = table_if_any(meta, "source")
    spawn = table(table_if_any(source, "subagent"), "thread_spawn")
    parent = text(meta, "parent_thread_id") or text(spawn, "parent_thread_id")
    base = table(meta, "history_base")
    return Label(
        id=text(meta, "id"),
        cwd=text(meta, "cwd"),
        is_subagent=bool(source.get("subagent") or parent),
        parent=parent,
        base_page=text(base, "thread_id"),
        base_size=number(base, "end_byte_offset"),
    )


def read_label(path: str) -> Label | None:
    """Return None for a file that does not begin as a rollout does."""
    if path not in _labels:
        with suppress(OSError, *WRONG_SHAPE), open_lines(path) as file:
            record = next(records_in(file), {})
            if record.get("type") == "session_meta" and record["payload"]["id"]:
                _labels[path] = _label_in(record["payload"])
    return _labels.get(path)


def history_of(rollout: str) -> list[tuple[str, int]]:
    """Return the earlier pages that a rollout goes on from, the oldest first, with the size that counts."""
    label = read_label(rollout)
    if label is None or not label.base_page or label.is_subagent:
        return []
    pages = {_page_of(path): path for path in (*_pages(archived=True), *_pages_around(Path(rollout)))}
    history: list[tuple[str, int]] = []
    while label and label.base_page in pages:
        history.insert(0, (pages.pop(label.base_page), label.base_size))
        label = read_label(history[0][0])
    return history


def root_of(label: Label, rollout: str) -> tuple[Label, str]:
    """Return the newest page of the session that a rollout belongs to. A subagent's is its parent's."""
    newest: dict[str, str] = {}
    for page in _pages_around(Path(rollout)):
        newest.setdefault(thread_of(page), page)
    if home_of(rollout):
        rollout = newest.get(label.id, rollout)
    while label.parent in newest:
        page = newest.pop(label.parent)
        parent = read_label(page)
        if parent is None:
            break
        label, rollout = parent, page
    return label, rollout


def thread_names() -> Mapping[str, str]:
    """Return what the client's model, or the person, has called each thread."""
    paths = [f"{folder}/session_index.jsonl" for folder in homes()]
    return ChainMap(*(_read_names(path, size_of(path)) for path in paths))


@lru_cache(maxsize=8)
def _read_names(path: str, _size: int) -> dict[str, str]:
    """Codex only appends to this file, so its size tells when to read it again."""
    with suppress(OSError), open_lines(path) as file:
        return {str(entry.get("id")): first_text(entry, ["thread_name"]) for entry in records_in(file)}
    return {}


class Codex(Client):
    name = "codex"
    title = "Codex"
    # In a subagent the first names the root thread. Older versions set only the second.
    session_variables = ("CODEX_SESSION_ID", "CODEX_THREAD_ID")
    launch = "codex -- {prompt}"
    reopen = "codex resume {id}"
    config = CONFIG
    ids_start_with_time = True

    def id_of(self, transcript: str) -> str:
        return thread_of(transcript)

    def labelled(self, label: Label, rollout: str | None, live: Live | None = None) -> Session:
        return self.session(label.id, label.cwd, thread_names().get(label.id, ""), rollout, live)

    def all_stored(self) -> Iterator[Stored]:
        names = thread_names()
        for stored in stored_files(rollouts(archived=True)):
            yield stored._replace(title=names.get(thread_of(stored.file), ""))

    def read_stored(self, stored: Stored) -> Session | None:
        label = read_label(stored.file) or Label(thread_of(stored.file), "")
        return None if label.is_subagent else self.labelled(label, stored.file)

    def stored_near(self, worktree: Path) -> Iterable[Stored]:
        """Leave out the threads that the person has archived."""
        return stored_files(rollouts())

    def from_transcript(self, path: Path) -> Session | None:
        label = read_label(str(path))
        if label:
            return self.labelled(*root_of(label, str(path)))
        if path.is_file() and home_of(path):  # It is damaged, which reading it will say.
            return self.labelled(Label(thread_of(str(path)), ""), str(path))
        return None

    def subagent_files(self, transcript: Path, session_id: str) -> Iterable[str]:
        """Return the rollouts of a thread's subagents, and of theirs."""
        later = [page for page in _pages_during(transcript, session_id) if thread_of(page) > session_id]
        family, found = {session_id}, []
        for page in sorted(later, key=thread_of):  # Ids sort by time, so a parent comes first.
            label = read_label(page)
            if label and label.parent in family:
                family.add(label.id)
                found.append(page)
        return found


CLIENT = Codex()
