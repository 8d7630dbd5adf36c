"""Which sessions wait on the person, for what, and the answers that were suggested."""

import re
import time
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from sess.agents.screen_text import squash
from sess.base.config import Settings
from sess.base.errors import NewerFormatError, UsageError
from sess.base.files import SMALL_LIMIT, fingerprint, size_label
from sess.base.notices import warn
from sess.base.state import Store
from sess.base.text import safe
from sess.fleet.activity import HOOK_LEAD
from sess.fleet.prompts import last_turn
from sess.fleet.state import SessionState

NeedKind = Literal["ASK", "ERR", "IDLE", "WAIT"]
_PRIORITY: tuple[NeedKind, ...] = ("ASK", "ERR", "IDLE", "WAIT")
_SUGGESTIONS_KEPT = 200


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
    attended = [state for state in states if not state.dismissed and state.live.kind != "background"]
    needs = filter(None, (need_of(state, settings.idle_min * 60) for state in attended))
    return sorted(needs, key=lambda need: (_PRIORITY.index(need.kind), need.state.activity.since))


def need_of(state: SessionState, idle_seconds: float = 0) -> Need | None:
    """Return what the session needs. A turn that has ended counts after `idle_seconds`."""
    activity, prompt, menu = state.activity, state.activity.prompt, state.screen.menu
    if prompt:
        occasion = prompt.id or activity.since
        shown = squash(menu.body) if menu and prompt.kind == "permission" else ""
        key = _key(state, prompt.kind, occasion, prompt.questions, prompt.tool, prompt.about, shown)
        return Need(state, "ASK", key)
    turn_id = last_turn(state.digest).id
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


def load_suggestions() -> dict[str, str]:
    try:
        return {key: text for key, text in Store().load("suggestions").items() if isinstance(text, str)}
    except NewerFormatError as error:
        warn(f"No suggestion is shown. {error}")
        return {}


def save_suggestion(key: str, text: str) -> str:
    """Store a suggestion and return it as stored. The oldest are dropped to make room."""
    if not re.fullmatch(r"[0-9a-f]{12,64}", key):
        raise UsageError("That is not a key.", "Use an `enrich_key` from `sess needs --json`.")
    if len(text.encode(errors="replace")) > SMALL_LIMIT:
        raise UsageError(f"The suggestion is over the limit of {size_label(SMALL_LIMIT)}.", "Shorten it.")
    suggestion = safe(text).strip()
    if not suggestion:
        raise UsageError("The suggestion is empty.", "Give its text after the key.")
    with Store().editing("suggestions") as data:
        data.pop(key, None)
        data[key] = suggestion
        for old in list(data)[:-_SUGGESTIONS_KEPT]:
            del data[old]
    return suggestion
