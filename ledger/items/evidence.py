"""Everything that a ledger is built from, and which of the session's turns are about the work."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from msgspec import Struct

from sess.agents import texts
from sess.agents.client import Live
from sess.agents.digest import Check, Digest, Turn, TurnState
from sess.base.text import one_line
from sess.cards.model import Card
from sess.ledger.items.checks import fresh_failures
from sess.ledger.model import Item
from sess.ledger.state.inheritance import Inheritance, is_briefing
from sess.ledger.state.notes import Note

_REPORTS = frozenset(("status", "handover", "close", "commit", "show", "undo"))
_CALLS_AROUND_SESS = 3  # An agent may load a skill and look at git before it runs `sess`.


def has_result(turn: Turn) -> bool:
    """Return whether the turn changed something. Writing its own plan file does not count."""
    changed = set(turn.files).difference([plan.path for plan in turn.plans])
    return bool(changed or turn.commits or turn.pushed)


def is_resume(turn: Turn) -> bool:
    """Return whether the turn took over earlier work."""
    return "resume" in turn.sess_calls or is_briefing(turn)


def _is_about_sess(turn: Turn, follows_sess: bool) -> bool:
    """Return whether the turn only asks for `sess`, runs it, or answers what it has just shown."""
    if turn.files or is_resume(turn):
        return False
    if turn.reading.kind == "sess":
        return True
    is_reaction = turn.reading.kind in ("yes", "no", "pick", "never-mind", "later")
    if is_reaction and not follows_sess:
        return False  # It answers the agent, whatever the agent then ran.
    if _REPORTS.intersection(turn.sess_calls):
        has_worked = turn.commits or turn.checks or turn.calls > _CALLS_AROUND_SESS
        return not has_worked
    if turn.calls:
        return False
    return is_reaction or bool(turn.sess_calls)


class Evidence(Struct, dict=True):
    """The facts about one session. The two functions give a turn's words, which stay in the transcript."""

    digest: Digest
    prompt_of: Callable[[Turn], str] = texts.prompt_of
    reply_of: Callable[[Turn], str] = texts.reply_of
    has_session: bool = True  # False for the person's own work, which only notes describe.
    live: Live | None = None
    is_caller: bool = False  # The session itself is running this command.
    notes: Sequence[Note] = ()
    inheritance: Inheritance = Inheritance()
    cards: Sequence[Card] = ()  # Those that the session works on.
    ids: Mapping[str, int] = {}  # The number that each item's key has been given so far.
    uncommitted: frozenset[str] | None = None  # Absolute paths. None if the session's folder is not here.
    repository_items: Sequence[Item] = ()
    branch: str | None = None
    written_lessons: Sequence[str] = ()
    next_action: str | None = None  # Given on the command line.

    @cached_property
    def turns(self) -> list[Turn]:
        """The turns, less those that only ask for `sess`, run it, answer its pick or say thanks."""
        kept = []
        follows_sess = False
        for turn in self.digest.turns:
            only_thanks = turn.reading.kind == "thanks" and not has_result(turn)
            if only_thanks or turn.kind == "shell":
                continue
            if _is_about_sess(turn, follows_sess):
                follows_sess = True
            else:
                kept.append(turn)
                follows_sess = not _REPORTS.isdisjoint(turn.sess_calls)
        return kept

    @cached_property
    def current_since(self) -> float:
        """When the last turn began or, if it was typed in the middle of another, when that one did."""
        return next((turn.started for turn in reversed(self.turns) if not turn.mid_turn), 0)

    @property
    def spoken_at(self) -> float:
        """When the person last said something about the work."""
        return self.turns[-1].started if self.turns else 0

    @property
    def state(self) -> TurnState:
        """How the last turn stands. A transcript cannot tell a running turn from one that was cut off."""
        if self.turns[-1].state != "running":
            return self.turns[-1].state
        if self.is_caller:
            return "ended"
        if self.live and self.live.status not in ("idle", "shell"):
            return "running"
        return "interrupted"

    @cached_property
    def last_reply(self) -> str:
        """Empty unless the last turn ended, with a reply about the work."""
        if self.turns and self.turns[-1].state == "ended" and _REPORTS.isdisjoint(self.turns[-1].sess_calls):
            return self.reply_of(self.turns[-1])
        return ""

    @cached_property
    def failures(self) -> list[Check]:
        return fresh_failures(self.digest.turns, self.turns)

    def last_noted(self, kind: str, since: float = 0) -> str:
        texts = self.noted(kind, since)
        return texts[-1] if texts else ""

    def noted(self, kind: str, since: float = 0) -> list[str]:
        """Return the texts of the notes of one kind, oldest first and whole."""
        return [one_line(note.text) for note in self.notes if note.kind == kind and note.at >= since]
