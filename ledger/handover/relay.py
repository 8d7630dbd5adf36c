"""The relay: leaving messages for the owners of other parts of the repository, and keeping lessons."""

import re
import time
from collections.abc import Iterator
from fnmatch import fnmatchcase
from unicodedata import normalize

from sess.base.config import Route
from sess.base.errors import SessError
from sess.base.files import TextFile, fingerprint, inside, locked, read_bytes, read_text, write_atomic
from sess.base.notices import warn
from sess.base.text import code, listing, one_line, scrub
from sess.ledger.files.header import FORMAT
from sess.ledger.files.inbox import SIGNS, Message, sent_keys
from sess.ledger.files.index import is_ledger
from sess.ledger.files.markup import inline, without_markup
from sess.ledger.gather import Situation
from sess.ledger.model import session_document
from sess.ledger.state.session_flags import claim_writes
from sess.ledger.summary import Summary
from sess.ledger.workspace import LESSONS_FILE

_LEGEND = "Red is a todo and yellow is a note. Strike an item through or delete it when it is dealt with."
_Outgoing = tuple[Message, tuple[str, ...]]  # A message and its subjects.


def covers(pattern: str, path: str) -> bool:
    """Whether a glob or a folder covers `path`. As in .gitignore, one with no slash matches at any depth."""
    pattern = normalize("NFC", pattern.replace("\\", "/"))
    path = normalize("NFC", path)
    stem = pattern.removeprefix("./").strip("/")
    globs = [stem, stem.replace("**/", "")]
    if "/" not in pattern.rstrip("/"):
        globs.append(f"*/{stem}")
    return any(fnmatchcase(path, glob) or fnmatchcase(path, f"{glob}/*") for glob in globs)


def _owns(route: Route, path: str) -> bool:
    return any(covers(pattern, path) for pattern in route.paths)


def _is_owner(route: Route, name: str | None) -> bool:
    return (name or "").strip().lstrip("@").casefold() == route.owner.lstrip("@").casefold()


def _names_owner_or_path(route: Route, lesson: str) -> bool:
    for word in re.findall(r"[\w@./-]*[\w@/-]", lesson):
        is_their_path = re.search("[./]", word) and _owns(route, word)
        if is_their_path or _is_owner(route, word):
            return True
    return False


def _outgoing(route: Route, situation: Situation, summary: Summary, told: set[str]) -> Iterator[_Outgoing]:
    """Yield the messages for one owner, who is `told` of each subject once."""
    for item in summary.open_items:
        if item.status == "deferred" and _is_owner(route, item.owner):
            text = f"{item.text} ({item.detail})" if item.detail else item.text
            yield Message(route.inbox, "todo", text), (f"todo {item.text}",)
    addressees = {}
    for note in situation.notes:
        if note.kind == "relay" and _is_owner(route, note.to):
            yield Message(route.inbox, "note", one_line(note.text)), (f"note {note.text}",)
        elif note.kind == "lesson":
            addressees[one_line(note.text)] = note.to or note.owner
    relay_files = {LESSONS_FILE, *(other.inbox for other in situation.workspace.settings.routes)}
    paths = {file.path for file in summary.files if not file.is_outside} - relay_files
    changed = sorted(path for path in paths if _owns(route, path) and not is_ledger(path))
    for lesson in summary.lessons:
        is_theirs = bool(changed) or _names_owner_or_path(route, lesson)
        if addressees.get(lesson):
            is_theirs = _is_owner(route, addressees[lesson])
        if is_theirs:
            yield Message(route.inbox, "note", f"Lesson: {lesson}"), (f"lesson {lesson}",)
    untold = [path for path in changed if f"file {path}" not in told]
    text = f"Changed {listing([code(path) for path in untold], 10)}."
    yield Message(route.inbox, "note", text), tuple(f"file {path}" for path in untold)


def _append(situation: Situation, name: str, file: TextFile, items: list[str]) -> None:
    """Add list items to a file, in the list that ends it if one does, and claim them for the session."""
    path = inside(situation.workspace.root, name)
    subject = situation.subject
    before = read_bytes(path)
    after = file.appended("\n".join(items))
    if re.search(r"(?m)^- .*\n\Z", file.text):
        after = file.encode(file.raw + file.localise("\n".join(items) + "\n"))
    write_atomic(path, after)
    claim_writes(situation.workspace.store, subject.agent, subject.id, {str(path): (before, after)})


def _deliver(route: Route, situation: Situation, summary: Summary) -> list[Message]:
    """Add to an owner's inbox the messages that they have not had yet, and return those."""
    # The record of what was sent is the first session's, so that takers send nothing again.
    authors = [(source.agent, source.session) for source in situation.inheritance.sources if source.session]
    record = session_document(*authors[0], "relayed") if authors else situation.subject.document("relayed")
    store = situation.workspace.store
    told = set(store.load(record).get(route.owner, ()))
    outgoing = [pair for pair in _outgoing(route, situation, summary, told) if set(pair[1]) - told]
    if not outgoing:
        return []
    file = read_text(inside(situation.workspace.root, route.inbox))
    file = file or TextFile(f"# Inbox: {inline(route.owner)}\n\n{_LEGEND}\n")
    keys = sent_keys(file.text, route.inbox)
    signature = f"_({inline(summary.label)}, {time.strftime('%Y-%m-%d')})_"
    unsent = {}
    for message, subjects in outgoing:
        told.update(subjects)
        key = fingerprint(repr((route.owner, summary.label, subjects)))  # It stops another clone's repeat.
        if key not in keys:
            text = f"{SIGNS[message.priority]} {inline(scrub(message.text))} {signature}"
            unsent[f"- {text} <!-- sess:{FORMAT} {key} -->"] = message
    if unsent:
        _append(situation, route.inbox, file, list(unsent))
    with store.editing(record) as data:
        data[route.owner] = sorted(told)
    return list(unsent.values())


def _keep_lessons(situation: Situation, summary: Summary) -> list[Message]:
    """Add the lessons that LESSONS.md lacks, if the repository has that file."""
    file = read_text(inside(situation.workspace.root, LESSONS_FILE)) if summary.lessons else None
    if file is None:
        return []
    known = one_line(" ".join([file.text, *map(without_markup, file.text.split("\n\n"))])).casefold()
    lessons = dict.fromkeys(scrub(one_line(lesson)) for lesson in summary.lessons)
    new = [lesson for lesson in lessons if lesson.casefold() not in known]
    if new:
        items = [f"- {inline(lesson)} _({time.strftime('%Y-%m-%d')})_" for lesson in new]
        _append(situation, LESSONS_FILE, file, items)
    return [Message(LESSONS_FILE, "note", lesson) for lesson in new]


def relay(situation: Situation, summary: Summary) -> list[dict[str, str]]:
    """Write what is new to each inbox and to LESSONS.md, and return it. A file that fails stops no other."""
    routes = situation.workspace.settings.routes
    for note in situation.notes:
        if note.kind == "relay" and not any(_is_owner(route, note.to) for route in routes):
            warn(f"Note {note.number} was not relayed: no route in .sess.toml has the owner `{note.to}`.")
    relayed = []
    with locked(situation.workspace.root):
        for route in (*routes, None):  # None stands for LESSONS.md.
            try:
                messages = _deliver(route, situation, summary) if route else _keep_lessons(situation, summary)
            except SessError as error:
                warn(f"Not relayed: {error}")
                continue
            to = route.owner if route else LESSONS_FILE
            relayed += [{"to": to, **message._asdict()} for message in messages]
    return relayed
