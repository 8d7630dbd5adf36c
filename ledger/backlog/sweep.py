"""The finished-card sweep: every open card against its own text, the history and the session's words."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from sess.base.errors import SessError
from sess.base.files import decode
from sess.base.notices import report_progress, warn
from sess.cards.finished import (
    ClosingCommit,
    closing_verdict,
    plan_verdict,
    session_verdicts,
    strongest,
    subject_verdict,
    succession_verdicts,
)
from sess.cards.folder import read_cards
from sess.cards.grammar import parse_card
from sess.cards.ids import TYPES, mentioned_ids
from sess.cards.model import Card, Verdict
from sess.ledger.workspace import CARRY_FOLDER, HANDOVER_FILE, Workspace
from sess.repo.branches import find_default_branch
from sess.repo.git import Git, GitError
from sess.repo.history import Commit, changes, commits_containing, file_versions
from sess.wording.cards import Claim, commit_claims

_REVERTS = "this reverts commit "  # What `git revert` writes.
_LEDGER_FILES = (HANDOVER_FILE, "INBOX.md", "LESSONS.md")

# By card ID: each commit that says something of the card, and what it says, newest first.
_Claims = Mapping[str, Sequence[tuple[str, Claim]]]


def _claims_by_card(commits: Sequence[Commit], card_ids: Collection[str]) -> _Claims:
    """Return the claims on each card, back to the newest commit that closes it."""
    claims: dict[str, list[tuple[str, Claim]]] = {}
    unclosed = set(card_ids)
    for commit in commits:
        if not mentioned_ids(commit.message, unclosed):
            continue
        for card_id, claim in commit_claims(commit.message).items():
            if card_id in unclosed:
                claims.setdefault(card_id, []).append((commit.id, claim))
            if claim.kind == "closes":
                unclosed.discard(card_id)
    return claims


def _parsed_version(card: Card, data: bytes | None) -> Card | None:
    if data is None:
        return None
    try:
        return parse_card(decode(data, card.path).text, card.id, card.path)
    except SessError:
        return None


def _closing_verdicts(
    git: Git, cards: Mapping[str, Card], claims: _Claims, reverted: Collection[str]
) -> Iterator[Verdict]:
    closings = {card_id: said[-1] for card_id, said in claims.items() if said[-1][1].kind == "closes"}
    versions = file_versions(
        git, [(commit, cards[card_id].path) for card_id, (commit, _) in closings.items()]
    )
    for card_id, (commit, claim) in closings.items():
        card = cards[card_id]
        is_reopened = any(later.kind == "reopens" for _, later in claims[card_id])
        card_then = _parsed_version(card, versions.get((commit, card.path)))
        yield closing_verdict(
            card, ClosingCommit(commit, claim, card_then, is_reopened or commit in reverted)
        )


def _is_code(path: str, cards_dir: str) -> bool:
    if path.startswith((f"{cards_dir}/", f"{CARRY_FOLDER}/")):
        return False
    return path.rpartition("/")[2] not in _LEDGER_FILES


def _subject_verdicts(
    workspace: Workspace, cards: Mapping[str, Card], claims: _Claims, reverted: Collection[str]
) -> Iterator[Verdict]:
    """Yield `triage` for each card that a commit's subject names, if the commit did more than write to it."""
    changed = changes(workspace.git, {commit for said in claims.values() for commit, _ in said})
    for card_id, said in claims.items():
        card = cards[card_id]
        for commit, claim in said:
            paths = changed.get(commit, {})
            if paths.get(card.path) == "A" or claim.kind == "reopens":
                break  # This commit logs or reopens the card, so no earlier one can have finished it.
            changes_code = any(_is_code(path, workspace.settings.cards_dir) for path in paths)
            if commit not in reverted and (changes_code or claim.kind == "fixes-part"):
                yield subject_verdict(card, commit, claim.sentence)
                break


def _commits_naming_cards(workspace: Workspace, landing: Sequence[str]) -> list[Commit]:
    default_branch = find_default_branch(workspace.git, workspace.settings.main_branch)
    revisions = [*default_branch.refs, *landing] if default_branch else landing
    words = [*(f"{card_type.lower()}-" for card_type in TYPES), _REVERTS]
    return commits_containing(workspace.git, revisions, words)


def start_search(workspace: Workspace, landing: Sequence[str] = ()) -> Future[list[Commit]]:
    """Set git searching the history, which can take as long as reading the cards.

    `landing` are revisions that are about to join the default branch.
    """
    pool = ThreadPoolExecutor(1)
    search = pool.submit(_commits_naming_cards, workspace, landing)
    pool.shutdown(wait=False)
    return search


def _history_verdicts(
    workspace: Workspace, cards: Mapping[str, Card], commits: Sequence[Commit]
) -> list[Verdict]:
    reverted = set(re.findall(rf"(?i){_REVERTS}(\w+)", "\n".join(commit.message for commit in commits)))
    claims = _claims_by_card(commits, cards)
    verdicts = list(_closing_verdicts(workspace.git, cards, claims, reverted))
    closed = {verdict.card.id for verdict in verdicts}
    unclosed = {card_id: said for card_id, said in claims.items() if card_id not in closed}
    return [*verdicts, *_subject_verdicts(workspace, cards, unclosed, reverted)]


def sweep(
    workspace: Workspace,
    *,
    session_text: Sequence[str] = (),
    search: Future[list[Commit]] | None = None,
    resolving: Collection[str] = (),
    cards: Sequence[Card] | None = None,
) -> list[Verdict]:
    """Return a verdict for each open card that looks finished, oldest card first.

    `search` is one that the caller has started. `resolving` are the IDs of cards that it is resolving anyway.
    """
    if cards is None:
        cards = read_cards(workspace.root, workspace.settings.cards_dir)
    if not cards:
        return []
    report_progress("Looking for finished cards")
    search = search or start_search(workspace)
    found = [plan_verdict(card) for card in cards]
    try:
        found += _history_verdicts(workspace, {card.id: card for card in cards}, search.result())
    except GitError as error:
        warn(f"The history was not searched for finished cards: {error}")
    found += session_verdicts(cards, session_text)
    resolved = {verdict.card.id for verdict in found if verdict and verdict.verdict == "resolve"}
    best = strongest([*succession_verdicts(cards, {*resolving, *resolved}), *found])
    verdicts = []
    for card_id, files in Counter(card.id for card in cards).items():
        verdict = best.get(card_id)
        if verdict and files > 1:
            verdicts.append(
                Verdict(verdict.card, "triage", f"{verdict.evidence}, but two files have this ID")
            )
        elif verdict:
            verdicts.append(verdict)
    return verdicts
