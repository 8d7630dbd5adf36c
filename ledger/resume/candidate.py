"""A candidate: one piece of work that `sess resume` can offer, and finding one by name."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from sess.agents import clients
from sess.agents.client import Session
from sess.base.errors import SessError
from sess.base.text import one_line
from sess.cards.ids import mentions
from sess.ledger.files.header import Header
from sess.ledger.files.parse import Section
from sess.ledger.past_session import PastSession
from sess.ledger.select_session import title_matches
from sess.ledger.summary import Summary
from sess.ledger.workspace import Workspace
from sess.repo.branch_files import Tip

# A `session` ended with open work and left only its transcript. `deferred` items outlived a done-close.
CandidateKind = Literal["carry", "handover", "snapshot", "session", "deferred"]


class Candidate(NamedTuple):
    kind: CandidateKind
    workspace: Workspace
    path: str | None  # Relative to its worktree. None for what is kept in the state folder.
    label: str
    short_id: str
    header: Header = Header()
    summary: Summary = Summary()
    body: str = ""  # The file's Markdown, without frontmatter or markers.
    sections: Sequence[Section] = ()
    stamp: str = ""  # A fingerprint of its content.
    written: float = 0
    problem: SessError | None = None  # Why it cannot be read or trusted.
    shares_file: bool = False  # It is a region of a file that also has hand-written text.
    older: tuple["Candidate", ...] = ()  # What the same session left before. It is taken along.
    ended: PastSession | None = None  # The session, where `summary` is only a sketch until `read_in_full`.
    tip: Tip | None = None  # The branch that holds it, if it is in no worktree.
    author: str | None = None  # Who committed it.
    news: str = ""  # A sentence that says who has taken or closed the work on another branch.

    @property
    def ref(self) -> str | None:
        return one_line(self.tip.short_ref) if self.tip else None

    @property
    def name(self) -> str:
        return f"{self.label}-{self.short_id}" if self.short_id else self.label

    @property
    def with_older(self) -> tuple["Candidate", ...]:
        return (self, *self.older)

    @property
    def is_offer(self) -> bool:
        """Whether it comes from `sess.ledger.handover.offers`."""
        return self.path is None and self.kind in ("handover", "deferred")

    def text_of(self, *roles: str) -> str:
        """Return the text of the sections that have one of these roles."""
        return "\n".join("\n".join(section.lines) for section in self.sections if section.role in roles)


def short_id_of(header: Header) -> str:
    if header.agent in clients.NAMES:
        return clients.client(header.agent).short_id(header.session)
    return header.session[:8]


def _full_names(candidate: Candidate) -> list[str]:
    names = [candidate.name, f"{candidate.name}.md"]
    if candidate.path:
        names += [candidate.path, str(candidate.workspace.root / candidate.path)]
    return names


def _titles(candidate: Candidate) -> list[str]:
    return [candidate.summary.topic, candidate.ended.title if candidate.ended else ""]


def may_name(wanted: str, session: Session, title: str) -> bool:
    """Return whether `wanted` may name an ended session, by its id, its title or a label made of that."""
    word = one_line(wanted).casefold()
    short_id = clients.client(session.agent).short_id(session.id).casefold()
    if word and (session.id.casefold().startswith(word) or word.endswith(short_id)):
        return True
    return all(title_matches(title, part) for part in word.replace("-", " ").split() or [""])


def matching(candidates: Sequence[Candidate], wanted: str) -> list[Candidate]:
    """Return the candidates that `wanted` names, in the most exact way that names any."""
    word = one_line(wanted).casefold().removeprefix("./")
    if not word:
        return []
    size = len(word)
    ways_to_name: list[Callable[[Candidate], Sequence[str]]] = [
        _full_names,
        lambda candidate: [candidate.label, candidate.short_id, candidate.header.session],
        lambda candidate: [*candidate.summary.cards, candidate.name[:size], candidate.header.session[:size]],
        lambda candidate: [candidate.header.label],
        lambda candidate: [candidate.header.branch or "", candidate.ref or ""],
        lambda candidate: [mention.id for mention in mentions(candidate.text_of("anchor"))],
        lambda candidate: [word for title in _titles(candidate) if title_matches(title, word)],
    ]
    for names_of in ways_to_name:
        found = []
        for candidate in candidates:
            names = [name.casefold() for version in candidate.with_older for name in names_of(version)]
            if word in names:
                found.append(candidate)
        if found:
            return found
    return []
