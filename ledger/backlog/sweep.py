"""The finished-card sweep: every open card against its own text, the main line and the session's words."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from sess.base.errors import SessError
from sess.base.files import decode
from sess.base.notices import warn
from sess.base.progress import report_progress
from sess.cards.closings import Claim, commit_claims
from sess.cards.finished import (
    Landing,
    commit_verdict,
    handoff_verdicts,
    plan_verdict,
    session_verdicts,
    strongest,
)
from sess.cards.folder import read_cards
from sess.cards.grammar import parse_card
from sess.cards.ids import TYPES, mentioned_ids
from sess.cards.model import Card, Verdict
from sess.ledger.workspace import CARRY_FOLDER, HANDOVER_FILE, Workspace
from sess.repo.git import GitError
from sess.repo.history import Commit, changes, commits_containing, file_versions
from sess.repo.mainline import find_main_line

_REVERTS = "this reverts commit "
_CLOSING_CUES = ("fix", "clos", "resolv", "supersed")
# Bounds the diffs to read for a card that thousands of commits name.
_MENTIONS_PER_CARD = 8

Search = Future[list[Commit]]
_Claims = Mapping[str, Sequence[tuple[str, Claim]]]


def _claims(commits: Sequence[Commit], known: Collection[str]) -> _Claims:
    """For each card, the newest commits that name it, back to the one that closes it."""
    found: dict[str, list[tuple[str, Claim]]] = defaultdict(list)
    unclosed = set(known)
    for commit in commits:
        named = mentioned_ids(commit.message, unclosed)
        has_room = {each for each in named if len(found[each]) < _MENTIONS_PER_CARD}
        if not has_room and not (named and any(cue in commit.message.lower() for cue in _CLOSING_CUES)):
            continue
        for card_id, claim in commit_claims(commit.message).items():
            if card_id in has_room or (card_id in named and claim.strength == "closed"):
                found[card_id].append((commit.id, claim))
                if claim.strength == "closed":
                    unclosed.remove(card_id)
    return found


def _is_ledger(path: str, cards_dir: str) -> bool:
    name = path.rpartition("/")[2]
    return path.startswith((f"{cards_dir}/", f"{CARRY_FOLDER}/")) or name in (
        HANDOVER_FILE,
        "INBOX.md",
        "LESSONS.md",
    )


def _version(card: Card, data: bytes | None) -> Card | None:
    with suppress(SessError):
        return None if data is None else parse_card(decode(data, card.path).text, card.id, card.path)
    return None


def _mentions(workspace: Workspace, landing: Sequence[str]) -> list[Commit]:
    main = find_main_line(workspace.git, workspace.settings.main_branch)
    words = [*(f"{each.lower()}-" for each in TYPES), _REVERTS]
    return commits_containing(workspace.git, [*(main.refs if main else ()), *landing], words)


def search_history(workspace: Workspace, landing: Sequence[str] = ()) -> Search:
    """Set git searching, which takes as long as reading all the cards.

    `landing` are revisions about to join the main line.
    """
    pool = ThreadPoolExecutor(1)
    search = pool.submit(_mentions, workspace, landing)
    pool.shutdown(wait=False)
    return search


def _landings(
    workspace: Workspace, cards: Mapping[str, Card], commits: Sequence[Commit]
) -> dict[str, list[Landing]]:
    git, cards_dir = workspace.git, workspace.settings.cards_dir
    reverted = set(re.findall(rf"(?i){_REVERTS}(\w{{7}})", "\n".join(commit.message for commit in commits)))
    claims = _claims(commits, cards)
    changed = changes(git, {commit for each in claims.values() for commit, _ in each})
    closings = [
        (commit, cards[claim.card].path)
        for each in claims.values()
        for commit, claim in each
        if claim.strength == "closed"
    ]
    versions = file_versions(git, [(at, path) for commit, path in closings for at in (f"{commit}^", "HEAD")])

    def landed(card: Card, commit: str, claim: Claim) -> Landing:
        paths = changed.get(commit, {})
        is_closing = claim.strength == "closed"
        return Landing(
            commit,
            claim,
            changes_code=not all(_is_ledger(path, cards_dir) for path in paths),
            card_change=paths.get(card.path),
            reverted=commit[:7] in reverted,
            card_before=_version(card, versions.get((f"{commit}^", card.path))),
            card_committed=_version(card, versions.get(("HEAD", card.path))) if is_closing else None,
        )

    return {card_id: [landed(cards[card_id], *pair) for pair in each] for card_id, each in claims.items()}


def _from_history(workspace: Workspace, cards: Sequence[Card], search: Search) -> list[Verdict | None]:
    by_id = {card.id: card for card in cards}
    try:
        landings = _landings(workspace, by_id, search.result())
    except GitError as error:
        warn(f"The history was not searched for finished cards: {error}")
        return []
    return [commit_verdict(by_id[card_id], each) for card_id, each in landings.items()]


def _ambiguous(found: Verdict) -> Verdict:
    return Verdict(found.card, "triage", f"{found.evidence}, but two files have this ID")


def sweep(
    workspace: Workspace,
    *,
    session_text: Sequence[str] = (),
    search: Search | None = None,
    resolving: Collection[str] = (),
    cards: Sequence[Card] | None = None,
) -> list[Verdict]:
    """A verdict for each open card that looks finished, oldest card first.

    `resolving` are the cards already being resolved.
    """
    if cards is None:
        cards = read_cards(workspace.root, workspace.settings.cards_dir)
    if not cards:
        return []
    report_progress("Looking for finished cards")
    search = search or search_history(workspace)
    by_plan = list(map(plan_verdict, cards))
    own = strongest(
        [*by_plan, *_from_history(workspace, cards, search), *session_verdicts(cards, session_text)]
    )
    resolved = {*resolving, *(each for each, found in own.items() if found.verdict == "resolve")}
    best = strongest([*handoff_verdicts(cards, resolved), *own.values()])
    files = Counter(card.id for card in cards)
    return [best[each] if files[each] == 1 else _ambiguous(best[each]) for each in files if each in best]
