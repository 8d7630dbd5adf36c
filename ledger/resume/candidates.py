"""Everything that can be resumed, in every worktree of the repository."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from sess.agents import clients
from sess.agents.client import Session
from sess.base.errors import SessError
from sess.base.files import TextFile, fingerprint, inside, read_text
from sess.base.notices import warn
from sess.base.text import one_line
from sess.cards.ids import mentions
from sess.ledger.files import regions
from sess.ledger.files.carry import carry_stamp
from sess.ledger.files.header import Header, header_from
from sess.ledger.files.index import LEGACY_CARRY, list_carries, list_handovers, named_for, split_name
from sess.ledger.files.parse import Section, conflict_line, parse_body, parse_document
from sess.ledger.handover.snapshots import recall_whole
from sess.ledger.model import Subject
from sess.ledger.resume.ended import unclosed_sessions
from sess.ledger.state.inheritance import Inheritance, load_inheritance
from sess.ledger.state.session_flags import load_marks
from sess.ledger.state.summary import Summary
from sess.ledger.workspace import Workspace, open_workspace
from sess.repo.history import last_committed
from sess.repo.worktrees import list_worktrees


class Candidate(NamedTuple):
    # `session`: one that ended with open work and left only its transcript.
    kind: Literal["carry", "handover", "snapshot", "session"]
    workspace: Workspace
    path: str | None  # Relative to its worktree.
    label: str
    short_id: str
    header: Header = Header()
    summary: Summary = Summary("", "")
    body: str = ""
    sections: Sequence[Section] = ()
    stamp: str = ""
    written: float = 0
    problem: SessError | None = None  # Why it cannot be read or trusted.
    older: tuple["Candidate", ...] = ()  # What the same session left before. It is taken along.

    @property
    def name(self) -> str:
        return f"{self.label}-{self.short_id}" if self.short_id else self.label

    @property
    def with_older(self) -> tuple["Candidate", ...]:
        return (self, *self.older)


def _short_id(header: Header) -> str:
    known = header.agent in clients.NAMES
    return clients.client(header.agent).short_id(header.session) if known else header.session[:8]


def _conflict(path: str, line: int) -> SessError:
    return SessError(
        f"{path}:{line}: it holds merge conflict markers.", "Keep either side, and delete the other."
    )


def _whole_file(blank: Candidate, text: str) -> Candidate:
    path = blank.path or ""
    if line := conflict_line(text):
        raise _conflict(path, line)
    header, body, sections, summary = parse_document(text, path)
    if not any(re.search(r"\w", line) for section in sections for line in section.lines):
        raise SessError(f"{path} is empty.", "Delete it.")
    header, workspace = header or Header(), blank.workspace
    written = (
        header.written_at or last_committed(workspace.git, path) or os.path.getmtime(workspace.root / path)
    )
    return blank._replace(header=header, summary=summary, body=body, sections=sections, written=written)


def _carry(blank: Candidate, file: TextFile) -> Iterator[Candidate]:
    path = blank.path or ""
    carry = _whole_file(blank, file.text)._replace(stamp=carry_stamp(path, file.text))
    if blank.short_id and not _is_named_for(path, carry.header):
        # Someone took it by renaming it, so the name is the later word.
        carry = carry._replace(header=carry.header._replace(session="", agent=""))
    elif carry.header.session:
        short_id = _short_id(carry.header)
        label = (
            os.path.basename(path)[: -len(f"-{short_id}.md")] if named_for(path, short_id) else blank.label
        )
        carry = carry._replace(label=label, short_id=short_id)
    yield carry


def _is_named_for(path: str, header: Header) -> bool:
    return bool(header.session) and named_for(path, _short_id(header))


def _handovers(blank: Candidate, file: TextFile) -> Iterator[Candidate]:
    layout = regions.checked_scan(file.raw, blank.path)
    for line in layout.damaged[:1]:
        warn(f"{blank.path}:{line}: a sess marker is damaged, so its text is read as hand-written.")
    by_hand = TextFile(regions.hand_written(file)).text
    remark = f"\n_{blank.path} also holds text that was written by hand._\n" if by_hand.strip() else ""
    for region in layout.regions:
        header = header_from(region.fields, blank.path)
        body = region.body if file.encoding.startswith("utf") else _without_entities(region.body)
        document = parse_body(re.sub(r"\A\s*(?:`{3,}|~{3,})\n", "", body), header)
        conflict = conflict_line(body)
        yield blank._replace(
            label=header.label or blank.label,
            short_id=_short_id(header),
            header=header,
            summary=recall_whole(blank.workspace.store, header, region.stamp) or document.summary,
            body=document.body + remark,
            stamp=region.stamp,
            written=header.written_at or 0,
            problem=_conflict(blank.path or "", region.line + conflict) if conflict else None,
        )
    if not layout.regions and by_hand.strip():
        yield _whole_file(blank, by_hand)._replace(stamp=fingerprint(by_hand))


def _without_entities(text: str) -> str:
    """A legacy code page stores the characters that it lacks by number."""
    from html import unescape

    return re.sub(r"(?<!\\)&#\d{3,7};", lambda match: unescape(match[0]), text)


def _in_files(workspace: Workspace) -> Iterator[Candidate]:
    blanks = [
        Candidate(
            "carry", workspace, path, *(("session-state", "") if path == LEGACY_CARRY else split_name(path))
        )
        for path in list_carries(workspace.root)
    ]
    blanks += [
        Candidate("handover", workspace, name, name[:-3].lower(), "")
        for name in list_handovers(workspace.root)
    ]
    for blank in blanks:
        try:
            file = read_text(inside(workspace.root, blank.path or ""))
            yield from (_carry if blank.kind == "carry" else _handovers)(blank, file) if file else ()
        except SessError as error:
            yield blank._replace(problem=error)


def _left_behind(workspace: Workspace, live: Sequence[Session]) -> Iterator[Candidate]:
    for (header, summary, written), was_saved in unclosed_sessions(workspace, live):
        yield Candidate(
            "snapshot" if was_saved else "session",
            workspace,
            None,
            header.label,
            _short_id(header),
            header,
            summary,
            stamp=fingerprint(f"{header.session} {written}"),
            written=written,
        )


def _workspaces(here: Workspace) -> Iterator[tuple[Workspace, str | None]]:
    """Each with its branch."""
    listed = {Path(os.path.realpath(each.path)): each.branch for each in list_worktrees(here.git)}
    yield here, listed.pop(here.root, None)
    for root, branch in listed.items():
        try:
            if os.path.exists(root / ".git"):
                yield open_workspace(root, offline=here.settings.offline), branch
        except SessError as error:
            warn(f"The worktree {root} was not searched: {error}")


def inherited_by_author(candidate: Candidate) -> Inheritance:
    header = candidate.header
    return load_inheritance(candidate.workspace.store, Subject(header.agent, header.session, "", ""))


def predates_last_take(candidate: Candidate) -> bool:
    """Whether it was written before its session last took work over, and so cannot hold that work."""
    header, inheritance = candidate.header, inherited_by_author(candidate)
    if candidate.kind == "carry":  # A take renames it, and leaves its text alone.
        return any(it.stamp == candidate.stamp and it.session != header.session for it in inheritance.sources)
    # `written` may be in whole seconds.
    handed_over = load_marks(candidate.workspace.store, header.agent, header.session).last("handed_over")
    return max(candidate.written, handed_over) < inheritance.at


def _first_id(candidate: Candidate) -> str:
    """A launched session that chose its own id took its carry under a stand-in."""
    last = inherited_by_author(candidate).sources[-1:]
    return next((source.session for source in last if source.kind == "launch"), candidate.header.session)


def _supersedes(newer: Candidate, older: Candidate) -> bool:
    """Both bear one session's id, but a carry that it only took may be other work."""
    if newer.kind == "carry":
        return older.kind != "carry" and not predates_last_take(newer)
    return not (older.kind == "carry" and predates_last_take(older) and predates_last_take(newer))


def _without_superseded(found: Sequence[Candidate]) -> list[Candidate]:
    groups: list[list[Candidate]] = []
    by_session: dict[object, list[list[Candidate]]] = {}
    for each in sorted(found, key=lambda each: (each.written, each.kind != "carry"), reverse=True):
        key = _first_id(each) if each.header.session and not each.problem else (each.path, each.stamp)
        its_groups = by_session.setdefault((each.workspace.root, key), [])
        if group := next((group for group in its_groups if _supersedes(group[0], each)), None):
            group.append(each)
        else:
            groups.append([each])
            its_groups.append(groups[-1])
    return [newest._replace(older=tuple(older)) for newest, *older in groups]


def find_candidates(here: Workspace, live: Sequence[Session]) -> list[Candidate]:
    """Newest first. A tracked file that several worktrees hold counts once, where its branch is."""
    found: list[tuple[bool, Candidate]] = []
    for workspace, branch in _workspaces(here):
        listed = [*_in_files(workspace), *_left_behind(workspace, live)]
        found += [(each.header.branch not in (None, branch), each) for each in listed]
    homes: dict[str, Workspace] = {}
    ranked = [each for _, each in sorted(found, key=lambda pair: pair[0])]
    return _without_superseded(
        [
            each
            for each in ranked
            if not each.stamp or homes.setdefault(each.stamp, each.workspace) is each.workspace
        ]
    )


def _cards_in_anchor(candidate: Candidate) -> list[str]:
    """A hand-written carry has no key for its cards."""
    anchors = (line for section in candidate.sections if section.role == "anchor" for line in section.lines)
    return [each.id for each in mentions("\n".join(anchors))]


def matching(candidates: Sequence[Candidate], wanted: str) -> list[Candidate]:
    """By full name or path, else by label, card or session, else by the start of a name or id."""
    word = one_line(wanted).casefold().removeprefix("./")
    tests: list[Callable[[Candidate], Sequence[str | None]]] = [
        lambda it: (it.name, f"{it.name}.md", it.path, it.path and str(it.workspace.root / it.path)),
        lambda it: (it.label, it.short_id, it.header.session),
        lambda it: (*it.summary.cards, it.name[: len(word)], it.header.session[: len(word)]),
        lambda it: (it.header.branch,),
        _cards_in_anchor,
    ]
    for names in tests if word else ():
        if found := [
            candidate
            for candidate in candidates
            if any(name and name.casefold() == word for each in candidate.with_older for name in names(each))
        ]:
            return found
    return []
