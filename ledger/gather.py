"""Reading all the facts about one session, once."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from sess.agents.client import Session
from sess.agents.digest import Digest
from sess.agents.reading import read_digest
from sess.base.files import inside, read_text
from sess.base.text import one_line
from sess.cards.folder import read_card
from sess.cards.ids import id_of_file
from sess.cards.model import Card
from sess.ledger.backlog.anchors import anchored_cards
from sess.ledger.items.build import build_ledger
from sess.ledger.items.evidence import Evidence
from sess.ledger.items.from_repository import repository_items
from sess.ledger.model import Ledger, OwnedFile, Subject
from sess.ledger.state.inheritance import Inheritance, load_inheritance
from sess.ledger.state.item_ids import keep_item_ids, load_item_ids
from sess.ledger.state.notes import Note, load_notes
from sess.ledger.state.session_flags import load_marks
from sess.ledger.workspace import LESSONS_FILE, Workspace
from sess.repo.branches import unpublished_commits
from sess.repo.checkout import Checkout
from sess.repo.github.lookup import CACHE_SECONDS, lookup_pr
from sess.repo.github.model import Lookup
from sess.wording.sentences import without_markup

# Logging a card or passing a verdict on it is not working on it.
_WORK_BLOCKS = ("plan", "progress", "design", "amendment")


class Situation(NamedTuple):
    """Everything known about one session in one worktree: what status, handover and close start from."""

    workspace: Workspace
    subject: Subject
    checkout: Checkout
    digest: Digest  # Empty with no session.
    live: Sequence[Session]  # Every live session on this machine.
    notes: tuple[Note, ...]
    inheritance: Inheritance
    files: tuple[OwnedFile, ...]
    cards: tuple[Card, ...]  # Those that the session is anchored to.
    pr: Lookup
    ledger: Ledger


def _cards_written_to(workspace: Workspace, subject: Subject) -> Iterator[str]:
    """Yield the IDs of the cards to which the session added work with `sess card`."""
    for path, claim in load_marks(workspace.store, subject.agent, subject.id).claims.items():
        card_id = claim.is_work and id_of_file(os.path.basename(path))
        card = read_card(workspace.root, workspace.settings.cards_dir, card_id) if card_id else None
        if card and card.blocks and card.blocks[-1].kind in _WORK_BLOCKS:
            yield card.id


def _written_lessons(workspace: Workspace, digest: Digest, files: Sequence[OwnedFile]) -> list[str]:
    """Return the entries that the session itself added to the lessons file."""
    is_dirty = any(file.path == LESSONS_FILE for file in files)
    was_written = is_dirty and str(workspace.root / LESSONS_FILE) in digest.files
    if not was_written or not (lessons := read_text(inside(workspace.root, LESSONS_FILE))):
        return []
    from sess.ledger.files.backups import committed_bytes

    committed = set((committed_bytes(workspace, LESSONS_FILE) or b"").decode(errors="replace").splitlines())
    added = [line for line in lessons.text.split("\n") if line not in committed and not line.startswith("#")]
    return [one_line(without_markup(line)) for line in added if line.strip()]


def _uncommitted(workspace: Workspace, digest: Digest, files: Sequence[OwnedFile]) -> frozenset[str] | None:
    """Return the dirty paths as the transcript spells them, or None if the session worked elsewhere."""
    if digest.cwd is None or workspace.relative(f"{digest.cwd}/any-file") is None:
        return None
    dirty = {file.path for file in files}
    cut_short = [path for turn in digest.turns if turn.state != "ended" for path in turn.files]
    return frozenset(path for path in cut_short if workspace.relative(path) in dirty)


def gather(
    workspace: Workspace,
    subject: Subject,
    live: Sequence[Session],
    *,
    next_action: str | None = None,
    keep_ids: bool = False,
    pr_max_age: float = CACHE_SECONDS,
) -> Situation:
    """Return all that is known of a session. A command that shows item IDs sets `keep_ids` to store them."""
    store, checkout, session = workspace.store, workspace.checkout(), subject.session
    digest = read_digest(session) if session else Digest()
    notes, inheritance = load_notes(store, subject), load_inheritance(store, subject, digest)
    noted = [note.card for note in notes if note.card and note.kind != "outcome"]
    named = [*inheritance.summary.cards, *noted, *_cards_written_to(workspace, subject)]
    cards = anchored_cards(workspace, digest, checkout.branch, named)
    unpublished = unpublished_commits(workspace.git, checkout)
    files: tuple[OwnedFile, ...] = ()
    if checkout.dirty:  # A clean worktree is spared the import.
        from sess.ledger.ownership.classify import own_files

        files = own_files(workspace, subject, digest, checkout, live, inheritance, [one.id for one in cards])
    pr = lookup_pr(workspace.git, checkout.branch, workspace.settings, max_age=pr_max_age)
    evidence = Evidence(
        digest=digest,
        has_session=session is not None,
        live=session.live if session else None,
        is_caller=subject.is_caller,
        notes=notes,
        inheritance=inheritance,
        cards=cards,
        ids=load_item_ids(store, subject),
        uncommitted=_uncommitted(workspace, digest, files),
        repository_items=repository_items(checkout, files, unpublished, pr.pr),
        branch=checkout.branch,
        written_lessons=_written_lessons(workspace, digest, files),
        next_action=next_action,
    )
    ledger = build_ledger(evidence)
    new_keys = [item.key for item in ledger.items if item.key not in evidence.ids]
    if keep_ids and new_keys:
        ids = keep_item_ids(store, subject, new_keys)
        if ids and list(ids) != [*evidence.ids, *new_keys]:  # Another process gave out IDs meanwhile.
            ledger = build_ledger(replace(evidence, ids=ids))
    return Situation(workspace, subject, checkout, digest, live, notes, inheritance, files, cards, pr, ledger)
