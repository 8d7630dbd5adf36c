"""Leaving word for the owners of other parts of the repository, and keeping lessons."""

import re
import time
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from sess.base.config import Route
from sess.base.errors import SessError
from sess.base.files import TextFile, fingerprint, inside, locked, read_text, write_atomic
from sess.base.notices import warn
from sess.base.text import code, listing, markdown, one_line, unmarkdown
from sess.ledger.files import inbox
from sess.ledger.files.inbox import Message
from sess.ledger.files.index import is_ledger
from sess.ledger.model import session_document
from sess.ledger.situation import Situation
from sess.ledger.state.session_flags import claim_files
from sess.ledger.summary import Summary

LESSONS_FILE = "LESSONS.md"
Relayed = dict[str, str]


class _Outgoing(NamedTuple):
    message: Message
    subjects: tuple[str, ...]  # What it tells of. Each is told to an owner once.


def covers(pattern: str, path: str) -> bool:
    """A glob or a folder. As in .gitignore, a pattern with no slash matches at any depth."""
    pattern, path = (normalize("NFC", each) for each in (pattern.replace("\\", "/"), path))
    anchored = "/" in pattern.rstrip("/")
    stem = pattern.removeprefix("./").strip("/")
    stems = {stem, stem.replace("**/", ""), *([] if anchored else [f"*/{stem}"])}
    return any(fnmatchcase(path, each) or fnmatchcase(path, f"{each}/*") for each in stems)


def _owns(route: Route, path: str) -> bool:
    return any(covers(pattern, path) for pattern in route.paths)


def _is_named(route: Route, name: str | None) -> bool:
    return (name or "").strip().lstrip("@").casefold() == route.owner.lstrip("@").casefold()


def _concerns(route: Route, lesson: str) -> bool:
    words = [word.rstrip(".") for word in re.findall(r"[\w@./-]+", lesson)]
    return any(_is_named(route, word) or (re.search(r"[./]", word) and _owns(route, word)) for word in words)


def _outgoing(
    route: Route, situation: Situation, summary: Summary, changed: Sequence[str]
) -> Iterator[_Outgoing]:
    """Everything but the note on changed files."""
    for item in summary.open_items:
        if item.status == "deferred" and _is_named(route, item.owner):
            text = f"{item.text} ({item.detail})" if item.detail else item.text
            yield _Outgoing(Message("todo", text), (f"todo {item.text}",))
    for note in situation.notes:
        if note.kind == "relay" and _is_named(route, note.to):
            yield _Outgoing(Message("note", one_line(note.text)), (f"note {note.text}",))
    addressees = {
        one_line(note.text): note.to or note.owner for note in situation.notes if note.kind == "lesson"
    }
    for lesson in summary.lessons:
        named = addressees.get(lesson)
        if _is_named(route, named) if named else changed or _concerns(route, lesson):
            yield _Outgoing(Message("note", f"Lesson: {lesson}"), (f"lesson {lesson}",))


def _changed_files(route: Route, situation: Situation, summary: Summary) -> list[str]:
    own = {LESSONS_FILE, *(each.inbox for each in situation.workspace.settings.routes)}
    paths = (file.path for file in summary.files if not is_ledger(file.path))
    return sorted(path for path in paths if path not in own and _owns(route, path))


def _origin(situation: Situation) -> tuple[str, str]:
    """The session that began this work, so that its takers do not send its messages again."""
    first = next((source for source in situation.inheritance.sources if source.session), None)
    return (first.agent, first.session) if first else (situation.subject.agent, situation.subject.id)


def _write(situation: Situation, path: Path, data: bytes) -> None:
    write_atomic(path, data)
    subject = situation.subject
    claim_files(situation.workspace.store, subject.agent, subject.id, {str(path): fingerprint(data)})


def _deliver(route: Route, situation: Situation, summary: Summary) -> list[Relayed]:
    store, origin = situation.workspace.store, _origin(situation)
    record = session_document(*origin, "relayed")
    told = set(store.load(record).get(route.owner, ()))
    changed = _changed_files(route, situation, summary)
    outgoing = list(_outgoing(route, situation, summary, changed))
    if untold := [path for path in changed if f"file {path}" not in told]:
        text = f"Changed {listing([code(path) for path in untold], 10)}."
        outgoing.append(_Outgoing(Message("note", text), tuple(f"file {path}" for path in untold)))
    outgoing = [each for each in outgoing if not told.issuperset(each.subjects)]
    if not outgoing:
        return []
    path = inside(situation.workspace.root, route.inbox)
    file = read_text(path) or TextFile(inbox.title(route.owner))
    present = inbox.sent_keys(file.text, route.inbox)
    keyed = {
        fingerprint(repr((route.owner, summary.label, each.subjects))): each.message for each in outgoing
    }
    fresh = {key: message for key, message in keyed.items() if key not in present}
    if fresh:
        date = time.strftime("%Y-%m-%d")
        items = [inbox.entry(message, summary.label, date, key) for key, message in fresh.items()]
        _write(situation, path, inbox.with_items(file, items))
    with store.editing(record) as data:
        data[route.owner] = sorted(told.union(*(each.subjects for each in outgoing)))
    return [{"to": route.owner, "path": route.inbox, **message._asdict()} for message in fresh.values()]


def _keep_lessons(situation: Situation, summary: Summary) -> list[Relayed]:
    path = inside(situation.workspace.root, LESSONS_FILE) if summary.lessons else None
    if path is None or (file := read_text(path)) is None:
        return []
    known = " ".join(f"{file.text} {unmarkdown(file.text)}".split()).casefold()
    new = [lesson for lesson in dict.fromkeys(summary.lessons) if one_line(lesson).casefold() not in known]
    if new:
        items = [f"- {markdown(lesson)} _({time.strftime('%Y-%m-%d')})_" for lesson in new]
        _write(situation, path, inbox.with_items(file, items))
    return [{"to": LESSONS_FILE, "path": LESSONS_FILE, "priority": "note", "text": lesson} for lesson in new]


def relay(situation: Situation, summary: Summary) -> list[Relayed]:
    """What was newly written, each as `{to, path, priority, text}`. A file that fails holds up no other."""
    routes, relayed = situation.workspace.settings.routes, []
    for note in situation.notes:
        if note.kind == "relay" and not any(_is_named(route, note.to) for route in routes):
            warn(f"Note {note.number} was not relayed: no route in .sess.toml has the owner `{note.to}`.")
    senders = [*(partial(_deliver, route) for route in routes), partial(_keep_lessons)]
    with locked(situation.workspace.root):
        for send in senders:
            try:
                relayed += send(situation, summary)
            except SessError as error:
                warn(f"Not relayed: {error}")
    return relayed
