"""A candidate: one piece of work that `sess resume` can offer, and finding one by name."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from sess.agents import clients
from sess.agents.client import Session
from sess.base.errors import SessError
from sess.base.text import one_line
from sess.ledger.files.header import Header
from sess.ledger.files.parse import Section
from sess.ledger.model import Subject
from sess.ledger.past_session import PastSession
from sess.ledger.select_session import title_matches
from sess.ledger.state.inheritance import Inheritance, load_inheritance
from sess.ledger.state.session_flags import load_marks
from sess.ledger.summary import Summary
from sess.ledger.workspace import Workspace
from sess.repo.branch_files import Tip
from sess.wording.card_ids import mentions

# A `session` ended with open work and left only its transcript. `deferred` items outlived a done-close.
CandidateKind = Literal["carry", "handover", "snapshot", "session", "deferred"]


class Candidate(NamedTuple):
    workspace: Workspace
    kind: CandidateKind
    path: str | None  # Relative to its worktree. None for what is kept in the state folder.
    label: str
    short_id: str = ""
    header: Header = Header()
    summary: Summary = Summary()
    body: str = ""  # The file's Markdown, without frontmatter or markers.
    sections: Sequence[Section] = ()
    stamp: str = ""  # A fingerprint of its content.
    written: float = 0
    problem: SessError | None = None  # Why it cannot be read or trusted.
    holder: Subject | None = None  # The live session that still works on it.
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
    def is_only_on_a_branch(self) -> bool:
        return self.tip is not None and not self.older

    @property
    def stamps(self) -> set[str]:
        return {version.stamp for version in self.with_older if version.stamp}

    def text_of(self, *roles: str) -> str:
        """Return the text of the sections that have one of these roles."""
        return "\n".join("\n".join(section.lines) for section in self.sections if section.role in roles)

    def inherited(self) -> Inheritance:
        """Return what the session that wrote it had itself taken over."""
        return load_inheritance(self.workspace.store, Subject(self.header.agent, self.header.session, "", ""))

    def writers_header(self) -> Header:
        """Return the header with the session that wrote it. A take puts the taker's in a carry's header."""
        for source in self.inherited().sources:
            if source.stamp == self.stamp and source.session != self.header.session:
                return self.header._replace(agent=source.agent, session=source.session)
        return self.header

    def predates_last_take(self) -> bool:
        """Whether it was written before its session last took work over, and so cannot hold that work."""
        header = self.header
        if self.kind == "carry":
            return self.writers_header() != header
        # `written` may be in whole seconds, and the mark is exact.
        handed_over = load_marks(self.workspace.store, header.agent, header.session).last("handed_over")
        return max(self.written, handed_over) < self.inherited().at


def may_name(wanted: str, session: Session, title: str) -> bool:
    """Return whether `wanted` may name an ended session, by its id, its title or a label made of that."""
    word = one_line(wanted).casefold()
    short_id = clients.client(session.agent).short_id(session.id).casefold()
    parts = word.replace("-", " ").split()
    is_its_id = session.id.casefold().startswith(word) or word.endswith(short_id)
    is_from_its_title = all(title_matches(title, part) for part in parts)
    return bool(parts) and (is_its_id or is_from_its_title)


def _exactness(candidate: Candidate, word: str) -> int:
    """Return how exactly a word in lower case names the candidate. 0 means that it does not."""
    name, header = candidate.name, candidate.header
    paths = [candidate.path, str(candidate.workspace.root / candidate.path)] if candidate.path else []
    titles = [candidate.summary.topic, candidate.ended.title if candidate.ended else ""]
    names_by_rank = [  # The least exact come first.
        [word for title in titles if title_matches(title, word)],
        [mention.id for mention in mentions(candidate.text_of("anchor"))],
        [header.branch or "", candidate.ref or ""],
        [header.label],
        [*candidate.summary.cards, name[: len(word)], header.session[: len(word)]],
        [candidate.label, candidate.short_id, header.session],
        [name, f"{name}.md", *paths],
    ]
    ranks = [rank for rank, names in enumerate(names_by_rank, 1) if word in map(str.casefold, names)]
    return max(ranks, default=0)


def matching(candidates: Sequence[Candidate], wanted: str) -> list[Candidate]:
    """Return the candidates that `wanted` names, in the most exact way that names any."""
    word = one_line(wanted).casefold().removeprefix("./")
    ranks = [max(_exactness(version, word) for version in offer.with_older) for offer in candidates]
    best = max([1, *ranks])
    return [candidate for candidate, rank in zip(candidates, ranks, strict=True) if word and rank == best]
