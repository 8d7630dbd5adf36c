"""Reading all the facts about one session, once."""

import os
from collections.abc import Sequence
from functools import partial

from sess.agents.client import Session
from sess.agents.digest import Digest, TurnState
from sess.agents.reading import read_digest
from sess.base.files import inside, read_text
from sess.base.text import one_line
from sess.cards.folder import read_card
from sess.cards.ids import id_of_file
from sess.cards.model import Card
from sess.ledger.backlog.anchors import anchored_cards
from sess.ledger.handover.changed_files import last_edit
from sess.ledger.model import OwnedFile, Subject
from sess.ledger.ownership.classify import own_files
from sess.ledger.situation import Situation
from sess.ledger.state.inheritance import Inheritance, load_inheritance
from sess.ledger.state.item_ids import numbered
from sess.ledger.state.notes import Note, load_notes
from sess.ledger.state.session_flags import load_marks
from sess.ledger.story.assemble import Evidence, assemble
from sess.ledger.story.noted import NOTE_LIMIT, arrivals
from sess.ledger.story.prose import bare
from sess.ledger.story.repository import repository_items
from sess.ledger.story.telling import tell
from sess.ledger.workspace import LESSONS_FILE, Workspace
from sess.repo.github.lookup import CACHE_SECONDS, lookup_pr
from sess.repo.unpushed import committed_text, unpublished_commits

_WORK_BLOCKS = ("plan", "progress", "design", "amendment")


def _state_of_open_turn(subject: Subject) -> TurnState:
    if subject.is_caller:
        return "ended"
    live = subject.session.live if subject.session else None
    return "running" if live and live.status not in ("idle", "shell") else "interrupted"


def _cards(
    workspace: Workspace,
    subject: Subject,
    digest: Digest,
    branch: str | None,
    notes: Sequence[Note],
    taken: Inheritance,
) -> tuple[Card, ...]:
    claimed = load_marks(workspace.store, subject.agent, subject.id).claims
    written = filter(None, (id_of_file(os.path.basename(path)) for path in claimed))
    cards = filter(None, (read_card(workspace.root, workspace.settings.cards_dir, each) for each in written))
    # Logging a card or passing a verdict on it is not working on it.
    worked_on = [card.id for card in cards if card.blocks and card.blocks[-1].kind in _WORK_BLOCKS]
    noted = [note.card for note in notes if note.card and note.kind != "outcome"]
    return anchored_cards(workspace, digest, branch, [*taken.summary.cards, *noted, *worked_on])


def _written_lessons(workspace: Workspace, digest: Digest, files: Sequence[OwnedFile]) -> list[str]:
    """The entries that the session itself added to the lessons file."""
    if str(workspace.root / LESSONS_FILE) not in digest.files or LESSONS_FILE not in (
        each.path for each in files
    ):
        return []
    file = read_text(inside(workspace.root, LESSONS_FILE))
    before = set(committed_text(workspace.git, LESSONS_FILE).splitlines())
    added = [line for line in (file.text if file else "").split("\n") if line not in before]
    return [one_line(bare(line), NOTE_LIMIT) for line in added if bare(line) and not line.startswith("#")]


def gather(
    workspace: Workspace,
    subject: Subject,
    live: Sequence[Session],
    *,
    next_action: str | None = None,
    keep_ids: bool = False,
    pr_max_age: float = CACHE_SECONDS,
) -> Situation:
    """A command that shows item IDs sets `keep_ids`, which makes new ones permanent."""
    store, checkout = workspace.store, workspace.checkout()
    digest = read_digest(subject.session) if subject.session else Digest()
    notes, inheritance = load_notes(store, subject), load_inheritance(store, subject, digest)
    files = own_files(workspace, subject, digest, checkout, live, inheritance)
    cards = _cards(workspace, subject, digest, checkout.branch, notes, inheritance)
    pr = lookup_pr(workspace.git, checkout.branch, workspace.settings, max_age=pr_max_age)
    story = tell(
        subject.document("story"),
        digest,
        _state_of_open_turn(subject),
        arrivals(notes, inheritance, digest.turns),
        inheritance.summary.instructions,
    )
    evidence = Evidence(
        subject=subject,
        digest=digest,
        story=story,
        notes=notes,
        inheritance=inheritance,
        cards=cards,
        chores=repository_items(checkout, files, unpublished_commits(workspace.git, checkout), pr),
        branch=checkout.branch,
        last_edit=last_edit(workspace, digest),
        written_lessons=_written_lessons(workspace, digest, files),
    )
    ledger = assemble(evidence, partial(numbered, store, subject, keep=keep_ids), next_action)
    return Situation(
        workspace, subject, checkout, digest, tuple(live), notes, inheritance, files, cards, pr, ledger
    )
