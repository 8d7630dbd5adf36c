"""What history says of cards: which open ones look finished, and how a resolved one last stood."""

import glob
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from sess.base.cache import TextReader
from sess.base.files import decode
from sess.base.notices import report_progress, warn
from sess.cards import finished
from sess.cards.folder import card_path, read_cards
from sess.cards.grammar import parse_card
from sess.cards.ids import TYPES, id_of_file, mentioned_ids
from sess.cards.model import Card, Verdict
from sess.ledger.workspace import HANDOVER_FILE, LESSONS_FILE, Workspace
from sess.repo import history
from sess.repo.branches import find_default_branch
from sess.repo.git import Git, GitError
from sess.repo.history import Commit
from sess.wording.cards import Claim, commit_claims

_REVERTS = "this reverts commit "  # What `git revert` writes.
_LEDGER_FILES = (HANDOVER_FILE, LESSONS_FILE, "INBOX.md")


class _Statement(NamedTuple):
    """What one commit's message says of one card."""

    commit: str
    claim: Claim

    def __str__(self) -> str:
        return f"Commit {self.commit[:7]} {finished.quoted(self.claim.sentence)}"


_History = Sequence[tuple[Card, list[_Statement]]]  # Each card's statements are newest first.


def _is_code(workspace: Workspace, path: str) -> bool:
    return not workspace.is_ledger(path) and path.rpartition("/")[2] not in _LEDGER_FILES


def _closing_verdicts(workspace: Workspace, closed: _History, reverted: Collection[str]) -> Iterator[Verdict]:
    """Yield a verdict on each card whose oldest statement closes it."""
    wanted = [(closing.commit, card.path) for card, (*_, closing) in closed]
    texts_then = TextReader(workspace.root).decode_all(history.file_versions(workspace.git, wanted))
    for card, (*since, closing) in closed:
        doubts = list(finished.doubts_since(texts_then.get((closing.commit, card.path), ""), card))
        if closing.commit in reverted or any(later.claim.kind == "reopens" for later in since):
            doubts = ["it was reverted or the card reopened"]
        yield finished.resolve_unless(card, f"{closing} closes it", doubts)


def _subject_verdicts(workspace: Workspace, named: _History, reverted: Collection[str]) -> Iterator[Verdict]:
    """Yield `triage` for each card that a commit's subject names, if the commit did more than write to it."""
    ids = {statement.commit for _, statements in named for statement in statements}
    changed = {
        commit.id: commit.files for commit in history.authored(workspace.git, ids, *history.WITH_FILES)
    }
    for card, statements in named:
        for statement in statements:
            commit, claim = statement
            paths = changed.get(commit, {})
            logs_card = card.path in paths and paths[card.path].before is None
            if logs_card or claim.kind == "reopens":
                break  # No earlier commit can have finished the card.
            does_work = claim.kind == "fixes-part" or any(_is_code(workspace, path) for path in paths)
            if does_work and commit not in reverted:
                yield Verdict(card, "triage", f"{statement} names it")
                break


def _history_verdicts(workspace: Workspace, cards: Sequence[Card], log: Sequence[Commit]) -> list[Verdict]:
    """Judge each card by the commits that name it, back to the newest one that closes it."""
    unclosed = {card.id: card for card in cards}
    claims: dict[str, list[_Statement]] = {}
    closed = []
    for commit in log:
        if not mentioned_ids(commit.message, unclosed):
            continue
        for card_id, claim in commit_claims(commit.message).items():
            if card_id in unclosed:
                claims.setdefault(card_id, []).append(_Statement(commit.id, claim))
                if claim.kind == "closes":
                    closed.append((unclosed.pop(card_id), claims.pop(card_id)))
    named = [(unclosed[card_id], said) for card_id, said in claims.items()]
    reverted = set(re.findall(rf"(?i){_REVERTS}(\w+)", "\n".join(commit.message for commit in log)))
    return [*_closing_verdicts(workspace, closed, reverted), *_subject_verdicts(workspace, named, reverted)]


def start_search(workspace: Workspace, landing: Sequence[str] = ()) -> Future[list[Commit]]:
    """Set git searching the history while the cards are read. A cold close needs this to meet its target.

    `landing` are revisions that are about to join the default branch.
    """

    def commits_naming_cards() -> list[Commit]:
        default_branch = find_default_branch(workspace.git, workspace.settings.main_branch)
        revisions = [*default_branch.refs, *landing] if default_branch else landing
        words = [f"{card_type.lower()}-" for card_type in TYPES]
        return history.commits_containing(workspace.git, revisions, [*words, _REVERTS])

    return ThreadPoolExecutor(1).submit(commits_naming_cards)


def sweep(
    workspace: Workspace,
    cards: Sequence[Card],
    *,
    session_text: Sequence[str] = (),
    search: Future[list[Commit]] | None = None,
    resolving: Collection[str] = (),
) -> list[Verdict]:
    """Return a verdict for each of the open cards that looks finished, in their order.

    `search` is one that the caller has started. `resolving` are the IDs of cards that it is resolving anyway.
    """
    report_progress("Looking for finished cards")
    search = search or start_search(workspace)
    found = list(filter(None, map(finished.plan_verdict, cards)))
    try:
        found += _history_verdicts(workspace, cards, search.result())
    except GitError as error:
        warn(f"The history was not searched for finished cards: {error}")
    found += finished.session_verdicts(cards, session_text)
    resolved = {verdict.card.id for verdict in found if verdict.verdict == "resolve"}
    best = finished.strongest([*finished.succession_verdicts(cards, {*resolving, *resolved}), *found])
    files = Counter(card.id for card in cards)
    for card, _, evidence in best.values():
        if files[card.id] > 1:
            best[card.id] = Verdict(card, "triage", f"{evidence}, but two files have this ID")
    return [best[card_id] for card_id in files if card_id in best]


def _last_versions(git: Git, stem: str) -> Iterator[tuple[str, str, Commit | None]]:
    """Yield the revision and path that last held a deleted card, and the commit that deleted it."""
    pathspecs = [f":(top,icase){glob.escape(stem)}{ending}" for ending in (".md", "[-_ .]*.md")]
    uncommitted = git.maybe("diff-index", "-z", "--name-only", "HEAD", "--", *pathspecs) or ""
    for path in uncommitted.split("\0")[:-1]:
        yield "HEAD", path, None
    for revisions in (["HEAD"], history.BRANCHES):
        for deletion in history.file_changes(git, "D", revisions, pathspecs):
            yield from ((f"{deletion.id}^", path, deletion) for path in deletion.files)


def find_deleted(workspace: Workspace, card_id: str) -> tuple[Card, Commit | None] | None:
    """Return a deleted card as it last stood on this branch or else any other, and its deletion's commit.

    If it was only renumbered, return the open card that it became.
    """
    if not id_of_file(f"{card_id}.md") or "/" in card_id:
        return None
    git, cards_dir = workspace.git, workspace.settings.cards_dir
    for revision, path, deletion in _last_versions(git, card_path(cards_dir, card_id)):
        content = history.file_versions(git, [(revision, path)]).get((revision, path))
        if content is None or not id_of_file(path):
            continue
        card = parse_card(decode(content, path).text, card_id, path)
        for other in read_cards(workspace.root, cards_dir):
            is_alike = (other.type, other.summary, other.logged) == (card.type, card.summary, card.logged)
            if is_alike and not history.file_versions(git, [(revision, other.path)]):  # Or it is a duplicate.
                return other, None
        return card, deletion
    return None
