"""The kinds of move. To add one, write a module with a proposer, and add its row to `KINDS`."""

from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import NamedTuple

from sess.closeout.docs import findings
from sess.closeout.moves import Move, cards, commit, log, merge, park, pr, prune, push, stop
from sess.closeout.plan import Facts, Plan

_DOC_KINDS = ("park-doc", "doc-update", "register", "terminology", "restatement", "volatile-id")
# It finds the moves that were proposed before its own in `plan.moves`.
Proposer = Callable[[Facts, Plan], Iterable[Move]]


class Round(IntEnum):
    """When a proposer is asked. One that looks at other moves comes in a later round than they do."""

    FIRST = 1
    LEDGER = 2  # A card that is resolved is not parked.
    DOCS = 3  # The doc rules also read what other moves would write.
    COMMIT = 4  # The only round of `sess commit`.
    PUBLISH = 5


class Kind(NamedTuple):
    propose: Proposer
    round: Round = Round.FIRST
    exact_id_only: bool = False  # `--pick KIND` does not stand for its other moves.
    essential: bool = False  # If its edits cannot be made, there is no plan.
    own_text_only: bool = False  # It stays ticked in a file that has someone else's uncommitted changes.
    offered_once: bool = False  # What it settles counts as dealt with even when it is declined.
    echoed: bool = False  # Its draft is printed after the run.


# In running order. Kinds that share a proposer have it asked once.
KINDS = {
    "stop": Kind(stop.propose),
    "fix-now": Kind(log.propose_fixes),
    **dict.fromkeys(_DOC_KINDS, Kind(findings.propose, Round.DOCS)),
    "log": Kind(log.propose),
    "triage": Kind(cards.propose, offered_once=True),
    "progress": Kind(park.propose, Round.LEDGER, echoed=True),
    "ledger-write": Kind(park.propose, Round.LEDGER, essential=True, own_text_only=True, echoed=True),
    "ledger-clear": Kind(park.propose, Round.LEDGER, own_text_only=True),
    "resolve": Kind(cards.propose),
    "commit": Kind(commit.propose, Round.COMMIT, exact_id_only=True),
    "merge": Kind(merge.propose, Round.PUBLISH),
    "prune": Kind(prune.propose),
    "push": Kind(push.propose, Round.PUBLISH),
    "pr": Kind(pr.propose, Round.PUBLISH),
}


def kind_of(move: Move) -> Kind:
    return KINDS[move.kind]


def rank_of(move: Move) -> int:
    """Return the place of the move's kind in the running order."""
    return list(KINDS).index(move.kind)


def proposers(*, commit_only: bool, publishes: bool) -> list[Proposer]:
    """Return the proposers, each once, in the order in which they are asked."""
    first = Round.COMMIT if commit_only else Round.FIRST
    last = Round.PUBLISH if publishes and not commit_only else Round.COMMIT
    kinds = sorted(KINDS.values(), key=lambda kind: kind.round)
    return list(dict.fromkeys(kind.propose for kind in kinds if first <= kind.round <= last))
