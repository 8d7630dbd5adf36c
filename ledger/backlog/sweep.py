"""What history says of cards: which open ones look finished, and how a resolved one last stood."""

import glob
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from sess.base.cache import TextReader
from sess.base.files import decode
from sess.base.notices import report_progress, warn
from sess.cards import finished
from sess.cards.folder import card_path
from sess.cards.grammar import parse_card
from sess.cards.ids import TYPES, id_of_file, mentioned_ids
from sess.cards.model import Card, Verdict
from sess.ledger.workspace import HANDOVER_FILE, LESSONS_FILE, Workspace
from sess.repo.branches import find_default_branch
from sess.repo.git import Git, GitError
from sess.repo.history import (
    BRANCHES,
    Commit,
    FileChange,
    changes,
    commits_containing,
    file_changes,
    file_versions,
)
from sess.wording.cards import Claim, commit_claims

_REVERTS = "this reverts commit "  # What `git revert` writes.
_LEDGER_FILES = (HANDOVER_FILE, LESSONS_FILE, "INBOX.md")
_Claims = list[tuple[str, Claim]]  # Each commit that says something of a card, and what, newest first.


def _claims_by_card(commits: Sequence[Commit], card_ids: Collection[str]) -> dict[str, _Claims]:
    """Return the claims on each card, back to the newest commit that closes it."""
    claims: dict[str, _Claims] = {}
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


def _cited(commit: str, claim: Claim) -> str:
    return f"Commit {commit[:7]} {finished.quoted(claim.sentence)}"


def _is_code(workspace: Workspace, path: str) -> bool:
    return not workspace.is_ledger(path) and path.rpartition("/")[2] not in _LEDGER_FILES


def _history_verdicts(
    workspace: Workspace, cards: Mapping[str, Card], commits: Sequence[Commit]
) -> Iterator[Verdict]:
    """Yield a verdict on each card that a commit closes, and `triage` for each that a commit works on."""
    reverted = set(re.findall(rf"(?i){_REVERTS}(\w+)", "\n".join(commit.message for commit in commits)))
    claims = _claims_by_card(commits, cards)
    closed = {}
    for card_id, said in list(claims.items()):
        if said[-1][1].kind == "closes":
            closed[card_id] = claims.pop(card_id)

    wanted = [(said[-1][0], cards[card_id].path) for card_id, said in closed.items()]
    texts_then = TextReader(workspace.root).decode_all(file_versions(workspace.git, wanted))
    for card_id, said in closed.items():
        card, (commit, claim) = cards[card_id], said[-1]
        doubts = list(finished.doubts_since(texts_then.get((commit, card.path)), card))
        if commit in reverted or any(later.kind == "reopens" for _, later in said):
            doubts = ["it was reverted or the card reopened"]
        yield finished.resolve_unless(card, f"{_cited(commit, claim)} closes it", doubts)

    changed = changes(workspace.git, {commit for said in claims.values() for commit, _ in said})
    for card_id, said in claims.items():
        for commit, claim in said:
            paths = changed.get(commit, {})
            if paths.get(cards[card_id].path) == "A" or claim.kind == "reopens":
                break  # This commit logs or reopens the card, so no earlier one can have finished it.
            changes_code = any(_is_code(workspace, path) for path in paths)
            if commit not in reverted and (changes_code or claim.kind == "fixes-part"):
                yield Verdict(cards[card_id], "triage", f"{_cited(commit, claim)} names it")
                break


def start_search(workspace: Workspace, landing: Sequence[str] = ()) -> Future[list[Commit]]:
    """Set git searching the history, which can take as long as reading the cards.

    `landing` are revisions that are about to join the default branch.
    """

    def commits_naming_cards() -> list[Commit]:
        default_branch = find_default_branch(workspace.git, workspace.settings.main_branch)
        revisions = [*default_branch.refs, *landing] if default_branch else landing
        words = [f"{card_type.lower()}-" for card_type in TYPES]
        return commits_containing(workspace.git, revisions, [*words, _REVERTS])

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
        found += _history_verdicts(workspace, {card.id: card for card in cards}, search.result())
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


def _last_versions(git: Git, stem: str) -> Iterator[tuple[str, str, FileChange | None]]:
    yield "HEAD", f"{stem}.md", None
    pathspecs = [f":(top,icase){glob.escape(stem)}{ending}" for ending in (".md", "[-_ .]*.md")]
    for revisions in (["HEAD"], BRANCHES):
        for deletion in file_changes(git, "D", revisions, pathspecs):
            yield f"{deletion.commit}^", deletion.path, deletion


def find_resolved(workspace: Workspace, card_id: str) -> tuple[Card, FileChange | None] | None:
    """Return a deleted card as it last stood on this branch or else any other, and its deletion's commit."""
    if not id_of_file(f"{card_id}.md") or "/" in card_id:
        return None
    stem = card_path(workspace.settings.cards_dir, card_id)
    for revision, path, deletion in _last_versions(workspace.git, stem):
        content = file_versions(workspace.git, [(revision, path)]).get((revision, path))
        if content is not None and id_of_file(path):
            return parse_card(decode(content, path).text, card_id, path), deletion
    return None
