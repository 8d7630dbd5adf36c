"""The relay: leaving messages for the owners of other parts of the repository, and keeping lessons."""

import re
import time
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from sess.base.config import Route
from sess.base.errors import SessError
from sess.base.files import TextFile, fingerprint, inside, locked, read_text, write_atomic
from sess.base.notices import warn
from sess.base.text import code, listing, one_line, scrub
from sess.ledger.files import inbox
from sess.ledger.files.inbox import Message
from sess.ledger.files.index import is_ledger
from sess.ledger.files.markup import inline, without_markup
from sess.ledger.model import session_document
from sess.ledger.situation import Situation
from sess.ledger.state.session_flags import claim_writes
from sess.ledger.summary import Summary
from sess.ledger.workspace import LESSONS_FILE

Relayed = dict[str, str]  # The keys are `to`, `path`, `priority` and `text`.


class _Outgoing(NamedTuple):
    message: Message
    subjects: tuple[str, ...]  # What the message is about. An owner hears of each subject once.


def covers(pattern: str, path: str) -> bool:
    """Whether a glob or a folder covers `path`. As in .gitignore, one with no slash matches at any depth."""
    pattern, path = normalize("NFC", pattern.replace("\\", "/")), normalize("NFC", path)
    stem = pattern.removeprefix("./").strip("/")
    globs = [stem, stem.replace("**/", "")]
    if "/" not in pattern.rstrip("/"):
        globs.append(f"*/{stem}")
    return any(fnmatchcase(path, glob) or fnmatchcase(path, f"{glob}/*") for glob in globs)


def _owns(route: Route, path: str) -> bool:
    return any(covers(pattern, path) for pattern in route.paths)


def _is_owner(route: Route, name: str | None) -> bool:
    return (name or "").strip().lstrip("@").casefold() == route.owner.lstrip("@").casefold()


def _mentions_owner_or_path(route: Route, lesson: str) -> bool:
    for word in re.findall(r"[\w@./-]*[\w@/-]", lesson):
        looks_like_path = "." in word or "/" in word
        if _is_owner(route, word) or (looks_like_path and _owns(route, word)):
            return True
    return False


def _changed_files(route: Route, situation: Situation, summary: Summary) -> list[str]:
    relay_files = {LESSONS_FILE, *(other.inbox for other in situation.workspace.settings.routes)}
    paths = [file.path for file in summary.files if not file.is_outside and not is_ledger(file.path)]
    return sorted(path for path in paths if path not in relay_files and _owns(route, path))


def _outgoing(route: Route, situation: Situation, summary: Summary, told: set[str]) -> Iterator[_Outgoing]:
    """Yield the messages for one owner. The one about changed files leaves out those they were `told` of."""
    for item in summary.open_items:
        if item.status == "deferred" and _is_owner(route, item.owner):
            text = f"{item.text} ({item.detail})" if item.detail else item.text
            yield _Outgoing(Message("todo", text), (f"todo {item.text}",))
    addressees = {}
    for note in situation.notes:
        if note.kind == "relay" and _is_owner(route, note.to):
            yield _Outgoing(Message("note", one_line(note.text)), (f"note {note.text}",))
        elif note.kind == "lesson":
            addressees[one_line(note.text)] = note.to or note.owner
    changed = _changed_files(route, situation, summary)
    for lesson in summary.lessons:
        if addressees.get(lesson):
            is_theirs = _is_owner(route, addressees[lesson])
        else:
            is_theirs = bool(changed) or _mentions_owner_or_path(route, lesson)
        if is_theirs:
            yield _Outgoing(Message("note", f"Lesson: {lesson}"), (f"lesson {lesson}",))
    untold = [path for path in changed if f"file {path}" not in told]
    if untold:
        text = f"Changed {listing([code(path) for path in untold], 10)}."
        yield _Outgoing(Message("note", text), tuple(f"file {path}" for path in untold))


def _record_name(situation: Situation) -> str:
    """Return the record of what was sent. It is the first session's, so that takers send nothing again."""
    for source in situation.inheritance.sources:
        if source.session:
            return session_document(source.agent, source.session, "relayed")
    return situation.subject.document("relayed")


def _write_and_claim(situation: Situation, path: Path, data: bytes) -> None:
    before = path.read_bytes() if path.is_file() else None
    write_atomic(path, data)
    subject = situation.subject
    claim_writes(situation.workspace.store, subject.agent, subject.id, {str(path): (before, data)})


def _deliver(route: Route, situation: Situation, summary: Summary) -> list[Relayed]:
    store, record = situation.workspace.store, _record_name(situation)
    told = set(store.load(record).get(route.owner, ()))
    outgoing = [entry for entry in _outgoing(route, situation, summary, told) if set(entry.subjects) - told]
    if not outgoing:
        return []
    path = inside(situation.workspace.root, route.inbox)
    file = read_text(path) or TextFile(inbox.title(route.owner))
    sent_keys = inbox.sent_keys(file.text, route.inbox)
    unsent = {}
    for message, subjects in outgoing:
        told.update(subjects)
        key = fingerprint(repr((route.owner, summary.label, subjects)))
        if key not in sent_keys:
            unsent[key] = message
    if unsent:
        today = time.strftime("%Y-%m-%d")
        items = [inbox.entry(message, summary.label, today, key) for key, message in unsent.items()]
        _write_and_claim(situation, path, inbox.with_items(file, items))
    with store.editing(record) as data:
        data[route.owner] = sorted(told)
    return [{"to": route.owner, "path": route.inbox, **message._asdict()} for message in unsent.values()]


def _keep_lessons(situation: Situation, summary: Summary) -> list[Relayed]:
    """Add the lessons that LESSONS.md lacks, if the repository has that file."""
    if not summary.lessons:
        return []
    path = inside(situation.workspace.root, LESSONS_FILE)
    file = read_text(path)
    if file is None:
        return []
    paragraphs = [without_markup(paragraph) for paragraph in file.text.split("\n\n")]
    known = one_line(" ".join([file.text, *paragraphs])).casefold()
    lessons = dict.fromkeys(scrub(one_line(lesson)) for lesson in summary.lessons)
    new = [lesson for lesson in lessons if lesson.casefold() not in known]
    if new:
        items = [f"- {inline(lesson)} _({time.strftime('%Y-%m-%d')})_" for lesson in new]
        _write_and_claim(situation, path, inbox.with_items(file, items))
    return [{"to": LESSONS_FILE, "path": LESSONS_FILE, "priority": "note", "text": lesson} for lesson in new]


def relay(situation: Situation, summary: Summary) -> list[Relayed]:
    """Write what is new to each inbox and to LESSONS.md, and return it. A file that fails stops no other."""
    routes = situation.workspace.settings.routes
    for note in situation.notes:
        if note.kind == "relay" and not any(_is_owner(route, note.to) for route in routes):
            warn(f"Note {note.number} was not relayed: no route in .sess.toml has the owner `{note.to}`.")
    relayed = []
    with locked(situation.workspace.root):
        for route in routes:
            try:
                relayed += _deliver(route, situation, summary)
            except SessError as error:
                warn(f"Not relayed: {error}")
        try:
            relayed += _keep_lessons(situation, summary)
        except SessError as error:
            warn(f"Not relayed: {error}")
    return relayed
