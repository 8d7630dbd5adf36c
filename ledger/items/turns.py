"""Which turns are about the work, and how the last of them stands."""

from collections.abc import Sequence
from typing import NamedTuple

from sess.agents.digest import Check, Turn, TurnState
from sess.agents.events import Question
from sess.ledger.items.checks import fresh_failures
from sess.ledger.items.evidence import Evidence
from sess.ledger.state.inheritance import is_briefing

_REPORTS = frozenset(("status", "handover", "close", "commit", "show", "undo"))
_CALLS_AROUND_SESS = 3  # An agent may load a skill and look at git before it runs `sess`.
_REACTIONS = ("yes", "no", "pick", "never-mind", "later")


class Conversation(NamedTuple):
    """A session's turns, less those that only ask for `sess`, run it, answer its pick or say thanks."""

    turns: list[Turn]
    current: list[Turn]  # The last turn, preceded by its host if it was typed in the middle of one.
    state: TurnState  # How `current` stands.
    last_reply: str  # Empty unless the last turn ended, with a reply about the work.
    failures: list[Check]  # The checks that failed in the last working turn, after the last edit.


def has_result(turn: Turn) -> bool:
    """Return whether the turn changed something. Writing its own plan file does not count."""
    plan_files = [plan.path for plan in turn.plans]
    return turn.pushed or bool(turn.commits) or any(path not in plan_files for path in turn.files)


def question_answered_by(turn: Turn, previous: Turn) -> Question | None:
    """Return the picker's question that a message answers. Codex can end its turn with one left open."""
    for ask in previous.asks:
        is_open = not ask.blocking and not ask.answers and len(ask.questions) == 1
        if is_open and turn.reading.is_short and turn.reading.kind not in ("question", "sess"):
            return ask.questions[0]
    return None


def is_resume(turn: Turn) -> bool:
    """Return whether the turn took over earlier work."""
    return "resume" in turn.sess_calls or is_briefing(turn)


def _is_about_sess(turn: Turn, follows_sess: bool) -> bool:
    if turn.files or is_resume(turn):
        return False
    if turn.reading.kind == "sess":
        return True
    if turn.reading.kind in _REACTIONS and not follows_sess:
        return False  # It answers the agent, whatever the agent then ran.
    if not _REPORTS.isdisjoint(turn.sess_calls):
        return turn.calls <= _CALLS_AROUND_SESS and not (turn.commits or turn.checks)
    if turn.calls:
        return False
    return bool(turn.sess_calls) or turn.reading.kind in _REACTIONS


def _work_turns(turns: Sequence[Turn]) -> list[Turn]:
    kept = []
    follows_sess = False
    for turn in turns:
        if turn.kind == "shell" or (turn.reading.kind == "thanks" and not has_result(turn)):
            continue
        if _is_about_sess(turn, follows_sess):
            follows_sess = True
        else:
            kept.append(turn)
            follows_sess = not _REPORTS.isdisjoint(turn.sess_calls)
    return kept


def _state_of(turn: Turn, evidence: Evidence) -> TurnState:
    """Return the turn's state. A transcript cannot tell a running turn from one that was cut off."""
    if turn.state != "running":
        return turn.state
    if evidence.is_caller:
        return "ended"
    if evidence.live and evidence.live.status not in ("idle", "shell"):
        return "running"
    return "interrupted"


def read_conversation(evidence: Evidence) -> Conversation:
    """Return the turns that count, with what the last one leaves behind."""
    turns = _work_turns(evidence.digest.turns)
    if not turns:
        return Conversation([], [], "ended", "", [])
    host = len(turns) - 1
    while host > 0 and turns[host].mid_turn:
        host -= 1
    last = turns[-1]
    last_reply = ""
    if last.state == "ended" and _REPORTS.isdisjoint(last.sess_calls):
        last_reply = evidence.reply_of(last)
    failures = fresh_failures(evidence.digest.turns, turns)
    return Conversation(turns, turns[host:], _state_of(last, evidence), last_reply, failures)
