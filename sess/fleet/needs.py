"""Which sessions wait on the person, and for what."""

import time
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from sess.agents.events import Question
from sess.agents.terminal import Prompt, squash
from sess.base.config import Settings
from sess.base.files import fingerprint
from sess.base.text import clip, one_line, safe
from sess.fleet.evidence import HOOK_LEAD
from sess.fleet.state import WAIT_MARKER, SessionState

Kind = Literal["ASK", "ERR", "IDLE", "WAIT"]
Route = Literal["tmux", "broker", "none"]
PRIORITY: tuple[Kind, ...] = ("ASK", "ERR", "IDLE", "WAIT")

_TEXT_LIMIT = 1000
_SNIPPET_LIMIT = 200


class Need(NamedTuple):
    state: SessionState
    kind: Kind
    key: str  # Changes with what is asked, and with each new occasion on which it is asked.


def need_of(state: SessionState, idle_seconds: float = 0) -> Need | None:
    verdict = state.verdict
    if verdict.prompt:
        return Need(state, "ASK", _key(state, *_identity(state, verdict.prompt)))
    turn = state.digest.turns[-1].id if state.digest.turns else ""
    if verdict.error:
        return Need(state, "ERR", _key(state, "ERR", turn, verdict.error))
    if state.waiting is not None and verdict.activity != "working":
        return Need(state, "WAIT", _key(state, "WAIT", turn, state.waiting))
    if verdict.reply is not None and time.time() - verdict.since >= idle_seconds:
        return Need(state, "IDLE", _key(state, "IDLE", turn, verdict.reply))
    return None


def _identity(state: SessionState, prompt: Prompt) -> tuple[object, ...]:
    occasion = prompt.id or state.verdict.since
    menu = state.screen.menu
    shown = squash(menu.body) if menu and prompt.kind == "permission" else ""
    return prompt.kind, occasion, prompt.questions, prompt.tool, prompt.about, shown


def _key(state: SessionState, *content: object) -> str:
    return fingerprint(repr((state.session.agent, state.session.id, content)))


def find_needs(states: Iterable[SessionState], settings: Settings) -> list[Need]:
    """By priority, then the longest wait first. Background jobs have no terminal, and are left to `list`."""
    attended = (each for each in states if not each.dismissed and each.live.kind != "background")
    needs = filter(None, (need_of(state, settings.idle_min * 60) for state in attended))
    return sorted(needs, key=lambda need: (PRIORITY.index(need.kind), need.state.verdict.since))


class Arrivals:
    """Tells new needs from those that an earlier reading held."""

    def __init__(self) -> None:
        self._keys: set[str] = set()
        self._last: dict[str, Need] = {}

    def count_new(self, needs: Sequence[Need]) -> int:
        new = [
            need
            for need in needs
            if need.key not in self._keys
            and not _is_better_known(self._last.get(need.state.session.id), need)
        ]
        self._keys.update(need.key for need in needs)
        self._last = {need.state.session.id: need for need in needs}
        return len(new)


def _is_better_known(before: Need | None, now: Need) -> bool:
    """A prompt's key changes as the transcript and the screen catch up with its first report."""
    if not (before and (first := before.state.verdict.prompt) and (prompt := now.state.verdict.prompt)):
        return False
    if first.id:
        return first.id == prompt.id
    return abs(now.state.verdict.since - before.state.verdict.since) < HOOK_LEAD


def route_of(state: SessionState, settings: Settings) -> Route:
    """A broker's message waits for the next turn, so it cannot answer an open prompt."""
    if state.pane and settings.transport != "broker":
        return "tmux"
    return "broker" if state.peer and settings.transport != "tmux" and not state.is_blocked else "none"


def idle_minutes(state: SessionState) -> int:
    return max(int(time.time() - state.verdict.since) // 60, 0)


def asked(prompt: Prompt) -> str:
    """The prompt in words. A command is never shortened: all of it is what gets approved."""
    if prompt.questions:
        return safe(prompt.questions[0].text)
    if prompt.kind == "permission" and (prompt.tool or prompt.about):
        return safe(f"Allow {': '.join(filter(None, (prompt.tool, prompt.about)))}?")
    if prompt.kind == "plan":
        return "Approve the plan?"
    title = f": {one_line(prompt.about, 80)}" if prompt.about else ""
    return f"A {'permission prompt' if prompt.kind == 'permission' else prompt.kind} is open{title}"


def reply_ending(state: SessionState, limit: int = _TEXT_LIMIT) -> str:
    """A reply's end is where it asks or offers."""
    text = safe(state.verdict.reply or "").strip()
    if len(text) <= limit:
        return text
    tail = text[1 - limit :]
    return "…" + (tail.partition(" ")[2] or tail)


def _question_json(question: Question) -> dict[str, object]:
    return {
        "question": safe(question.text),
        "header": safe(question.header),
        "options": [{"label": safe(o.label), "description": safe(o.description)} for o in question.options],
        "multi_select": question.multi_select,
    }


def _prompt_json(prompt: Prompt) -> dict[str, object]:
    first = prompt.questions[0] if prompt.questions else Question(asked(prompt), prompt.kind.capitalize())
    context = _question_json(first) | {
        "questions": list(map(_question_json, prompt.questions)),
        "permission": prompt.kind in ("permission", "plan"),
        "prompt": prompt.kind,
    }
    if prompt.kind == "permission":
        context |= {"tool": safe(prompt.tool), "input": safe(prompt.about)}
    return context | ({"plan": safe(prompt.about)} if prompt.kind == "plan" else {})


def context_json(need: Need) -> dict[str, object]:
    state, verdict = need.state, need.state.verdict
    if verdict.prompt:
        return _prompt_json(verdict.prompt)
    if verdict.error:
        return {"pattern": one_line(verdict.error[0]), "snippet": one_line(verdict.error[1], _SNIPPET_LIMIT)}
    if need.kind == "WAIT":
        return {"marker": WAIT_MARKER, "text": one_line(state.waiting or "", _TEXT_LIMIT)}
    return {"idle_minutes": idle_minutes(state), "last_assistant_text": reply_ending(state)}


def _session_json(state: SessionState) -> dict[str, object]:
    session, digest = state.session, state.digest
    request = next((turn.prompt for turn in reversed(digest.turns)), "")
    summary = (state.peer.summary if state.peer else "") or digest.title or request
    sources = {"agent": True, "hook": state.hook, "tmux": state.pane, "peers": state.peer}
    return {
        "id": session.id,
        "agent": session.agent,
        "name": state.name,
        "cwd": str(session.cwd) if session.cwd else None,
        "tmux_session": state.pane.session if state.pane else None,
        "tmux_pane": state.pane.id if state.pane else None,
        "workspace_name": session.cwd.name if session.cwd else None,
        "peer_id": state.peer.id if state.peer else None,
        "sources": [name for name, present in sources.items() if present],
        "summary": clip(one_line(summary), _SNIPPET_LIMIT),
        "last_seen_ms": int(max(state.verdict.since, digest.updated) * 1000),
    }


def need_json(need: Need, suggestion: str | None, settings: Settings) -> dict[str, object]:
    return {
        "session": _session_json(need.state),
        "kind": need.kind,
        "context": context_json(need),
        "route_hint": route_of(need.state, settings),
        "source": need.state.verdict.source,
        "enrich_key": need.key,
        "enriched": suggestion,
        "need_enrich": suggestion is None and settings.enrich,
    }
