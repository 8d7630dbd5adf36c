"""Which sessions wait on the person, and for what."""

import time
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from sess.agents.screen_text import squash
from sess.base.config import Settings
from sess.base.files import fingerprint
from sess.base.text import safe
from sess.fleet.activity import HOOK_LEAD
from sess.fleet.state import SessionState

NeedKind = Literal["ASK", "ERR", "IDLE", "WAIT"]
_PRIORITY: tuple[NeedKind, ...] = ("ASK", "ERR", "IDLE", "WAIT")


class Need(NamedTuple):
    state: SessionState
    kind: NeedKind
    key: str  # It changes with what is asked, and with each new occasion on which that is asked.

    @property
    def minutes(self) -> int:
        """How long the session has waited."""
        return max(int(time.time() - self.state.activity.since) // 60, 0)

    def end_of_reply(self, limit: int) -> str:
        """Return the last reply's end, which is where it asks or offers, in at most `limit` characters."""
        reply = safe(self.state.activity.reply or "").strip()
        if len(reply) <= limit:
            return reply
        tail = reply[1 - limit :]
        return "…" + tail.split(" ", 1)[-1]


def find_needs(states: Iterable[SessionState], settings: Settings) -> list[Need]:
    """Return the needs by priority, the longest wait first. Background jobs are left to `sess list`."""
    needs = []
    for state in states:
        if state.dismissed or state.live.kind == "background":
            continue
        need = need_of(state, settings.idle_min * 60)
        if need:
            needs.append(need)
    return sorted(needs, key=lambda need: (_PRIORITY.index(need.kind), need.state.activity.since))


def need_of(state: SessionState, idle_seconds: float = 0) -> Need | None:
    """Return what the session needs. A turn that has ended counts after `idle_seconds`."""
    activity, prompt, menu = state.activity, state.activity.prompt, state.screen.menu
    if prompt:
        occasion = prompt.id or activity.since
        shown = squash(menu.body) if menu and prompt.kind == "permission" else ""
        key = _key(state, prompt.kind, occasion, prompt.questions, prompt.tool, prompt.about, shown)
        return Need(state, "ASK", key)
    turn_id = state.digest.turns[-1].id if state.digest.turns else ""
    if activity.error:
        return Need(state, "ERR", _key(state, "ERR", turn_id, activity.error))
    if state.stated_wait is not None and activity.kind != "working":
        return Need(state, "WAIT", _key(state, "WAIT", turn_id, state.stated_wait))
    if activity.reply is not None and time.time() - activity.since >= idle_seconds:
        return Need(state, "IDLE", _key(state, "IDLE", turn_id, activity.reply))
    return None


def _key(state: SessionState, *content: object) -> str:
    return fingerprint(repr((state.session.agent, state.session.id, content)))


class SeenNeeds:
    """Tells new needs from those that an earlier reading held."""

    def __init__(self) -> None:
        self._keys: set[str] = set()
        self._last_by_session: dict[str, Need] = {}

    def count_new(self, needs: Sequence[Need]) -> int:
        """Return how many of the needs are new, and remember them all."""
        count = 0
        for need in needs:
            earlier = self._last_by_session.get(need.state.session.id)
            if need.key not in self._keys and not (earlier and _is_same_prompt(earlier, need)):
                count += 1
            self._keys.add(need.key)
        self._last_by_session = {need.state.session.id: need for need in needs}
        return count


def _is_same_prompt(earlier: Need, later: Need) -> bool:
    """A prompt's key changes as the transcript and the screen catch up with the first report of it."""
    before, now = earlier.state.activity, later.state.activity
    if before.prompt is None or now.prompt is None:
        return False
    if before.prompt.id:
        return before.prompt.id == now.prompt.id
    return abs(now.since - before.since) < HOOK_LEAD
