"""A need as `sess needs --json` prints it."""

from sess.agents.events import Question
from sess.agents.texts import prompt_of
from sess.base.config import Settings
from sess.base.text import one_line, safe
from sess.fleet.needs import Need
from sess.fleet.prompts import Prompt, describe
from sess.fleet.sending import route_of
from sess.fleet.state import SessionState
from sess.wording.next_steps import WAIT_MARKER

_TEXT_LIMIT = 1000
_SNIPPET_LIMIT = 200


def need_json(need: Need, suggestion: str | None, settings: Settings) -> dict[str, object]:
    return {
        "session": _session_json(need.state),
        "kind": need.kind,
        "context": _context_json(need),
        "route_hint": route_of(need.state, settings),
        "source": need.state.activity.source,
        "enrich_key": need.key,
        "enriched": suggestion,
        "need_enrich": suggestion is None and settings.enrich,
    }


def _session_json(state: SessionState) -> dict[str, object]:
    session = state.session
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
        "summary": one_line(_summary(state), _SNIPPET_LIMIT),
        "last_seen_ms": int(max(state.activity.since, state.digest.updated) * 1000),
    }


def _summary(state: SessionState) -> str:
    if state.peer and state.peer.summary:
        return state.peer.summary
    if state.digest.title:
        return state.digest.title
    return prompt_of(state.digest.turns[-1]) if state.digest.turns else ""


def _context_json(need: Need) -> dict[str, object]:
    activity = need.state.activity
    if activity.prompt:
        return _prompt_json(activity.prompt)
    if activity.error:
        kind, message = activity.error
        return {"pattern": one_line(kind), "snippet": one_line(message, _SNIPPET_LIMIT)}
    if need.kind == "WAIT":
        return {"marker": WAIT_MARKER, "text": one_line(need.state.stated_wait or "", _TEXT_LIMIT)}
    return {"idle_minutes": need.minutes, "last_assistant_text": need.end_of_reply(_TEXT_LIMIT)}


def _prompt_json(prompt: Prompt) -> dict[str, object]:
    first = prompt.questions[0] if prompt.questions else Question(describe(prompt), prompt.kind.capitalize())
    context = _question_json(first)
    context["questions"] = list(map(_question_json, prompt.questions))
    context["permission"] = prompt.kind in ("permission", "plan")
    context["prompt"] = prompt.kind
    if prompt.kind == "permission":
        context |= {"tool": safe(prompt.tool), "input": safe(prompt.about)}
    elif prompt.kind == "plan":
        context["plan"] = safe(prompt.about)
    return context


def _question_json(question: Question) -> dict[str, object]:
    options = [
        {"label": safe(option.label), "description": safe(option.description)} for option in question.options
    ]
    return {
        "question": safe(question.text),
        "header": safe(question.header),
        "options": options,
        "multi_select": question.multi_select,
    }
