"""One verdict on a session, from its client's own files, its hook events and its screen.

The screen shows the present, so it settles whatever it shows clearly. Otherwise the newest evidence wins.
"""

from typing import Literal, NamedTuple

from sess.agents.client import Live
from sess.agents.digest import GAP, Call, Digest, Turn
from sess.agents.hooks.state import HookState
from sess.agents.terminal import SCROLLED, Menu, Prompt, PromptKind, Screen, begins_with, squash
from sess.base.secrets import MASK

Activity = Literal["asking", "failed", "idle", "working", "unknown"]
Source = Literal["hook", "tmux", "agent"]

_HOOK_ACTIVITY: dict[str, Activity] = {
    "ASK": "asking",
    "ERR": "failed",
    "WAIT": "idle",
    "IDLE": "idle",
    "RUNNING": "working",
}
HOOK_LEAD = 2.0  # Seconds by which a hook may run before the client records the same event.


class Verdict(NamedTuple):
    activity: Activity
    since: float
    source: Source
    prompt: Prompt | None = None  # Set while asking.
    error: tuple[str, str] | None = None  # An `ErrorKind` and its message; set when failed.
    reply: str | None = None  # How the last turn ended; None while it runs and before the first.


def weigh(live: Live, digest: Digest, hook: HookState | None, screen: Screen) -> Verdict:
    verdict = own = _from_files(live, digest, screen.menu)
    if hook and hook.state in _HOOK_ACTIVITY:
        verdict = _with_hook(own, _from_hook(hook), live, digest)
    if screen.menu:
        return _with_menu(verdict, screen.menu, digest)
    if live.status == "waiting":
        return verdict
    if screen.activity == "busy" and not (verdict.prompt and not verdict.prompt.blocking):
        return verdict if verdict.activity == "working" else Verdict("working", verdict.since, "tmux")
    if screen.activity == "idle" and live.status != "busy":
        return _at_rest(verdict, own, screen, digest)
    return verdict


def _last_turn(digest: Digest) -> Turn | None:
    return digest.turns[-1] if digest.turns else None


def _from_files(live: Live, digest: Digest, menu: Menu | None) -> Verdict:
    turn = _last_turn(digest)
    if live.status == "waiting":
        return Verdict("asking", live.since, "agent", _awaited(live, digest, menu))
    if turn and turn.state == "running" and (prompt := _open_question(digest, blocking=False)):
        return Verdict("asking", live.since, "agent", prompt)
    if live.status == "busy":
        return Verdict("working", live.since, "agent")
    since = max(live.since, turn.updated if turn else 0)
    if live.status == "unknown" and (turn is None or turn.state == "running"):
        return Verdict("working" if turn else "unknown", since, "agent")
    if turn and turn.state == "failed" and turn.error:
        return Verdict("failed", since, "agent", error=(turn.error.kind, turn.error.message))
    if prompt := _open_question(digest, blocking=False):
        return Verdict("asking", since, "agent", prompt)
    return Verdict("idle", since, "agent", reply=turn.reply if turn else None)


def _awaited(live: Live, digest: Digest, menu: Menu | None) -> Prompt:
    """Only a client that says it waits has a prompt open: a crash leaves calls unanswered for good."""
    if live.waiting_for == "dialog open":
        return Prompt("dialog")
    question = _open_question(digest)
    if live.waiting_for == "input needed" or (question and live.waiting_for is None):
        return question or Prompt("question")
    return _open_plan(digest) or _open_call(digest, menu) or Prompt("permission")


def _current_turns(digest: Digest) -> list[Turn]:
    """The last turn, with the prompts that were typed into it."""
    host = max((index for index, turn in enumerate(digest.turns) if not turn.mid_turn), default=0)
    return digest.turns[host:]


def _open_question(digest: Digest, *, blocking: bool = True) -> Prompt | None:
    for ask in (ask for turn in _current_turns(digest) for ask in turn.asks):
        if ask.answers is None and ask.blocking == blocking:
            return Prompt("question", ask.id, ask.questions, blocking=blocking)
    return None


def _open_plan(digest: Digest) -> Prompt | None:
    plans = [plan for turn in _current_turns(digest) for plan in turn.plans]
    return (
        Prompt("plan", plans[-1].id, about=plans[-1].text) if plans and plans[-1].approved is None else None
    )


def _asked_for(call: Call) -> str:
    return call.command or call.about


def _covers(known: str, menu: Menu) -> bool:
    """Whether `known` holds all that the screen asks for. The screen masks no secret."""
    shown = squash(menu.subject.removeprefix(SCROLLED))
    _, masked, ending = squash(known).rpartition(MASK)
    if masked and begins_with(shown, known) and shown.endswith(ending):
        return True
    return bool(shown) and shown in squash(known)


def _open_call(digest: Digest, menu: Menu | None) -> Prompt | None:
    """Of the calls that await permission, the one on the screen. If none is, the screen speaks for itself."""
    began = min((turn.started for turn in _current_turns(digest)), default=0)
    calls = [
        call
        for call in (*digest.open_calls.values(), digest.open_sess_call)
        if call and not call.permitted and (call.by_subagent or call.started >= began)
    ]
    if menu and menu.kind == "permission":
        calls = [call for call in calls if _covers(_asked_for(call), menu)]
        calls.sort(key=lambda call: squash(_asked_for(call)) != squash(menu.subject))
    return (
        Prompt("permission", calls[0].id, tool=calls[0].tool, about=_asked_for(calls[0])) if calls else None
    )


def _from_hook(hook: HookState) -> Verdict:
    verdict = Verdict(_HOOK_ACTIVITY[hook.state], hook.at, "hook")
    if hook.state == "ASK":
        kind: PromptKind = "question" if hook.questions else "plan" if hook.plan else "permission"
        about = hook.text + GAP * hook.is_clipped
        return verdict._replace(prompt=Prompt(kind, "", hook.questions, hook.tool, about))
    if hook.state == "ERR":
        return verdict._replace(error=(hook.error or "api_error", hook.text))
    return verdict._replace(reply=hook.text if hook.event in ("stopped", "interrupted") else None)


def _is_blank(prompt: Prompt) -> bool:
    return not (prompt.questions or prompt.about or prompt.tool)


def _with_hook(own: Verdict, hooked: Verdict, live: Live, digest: Digest) -> Verdict:
    turn = _last_turn(digest)
    if turn and (turn.started > hooked.since + HOOK_LEAD or _ended_after(turn, hooked)):
        return own
    if own.prompt and live.status == "waiting":  # No event of a subagent or a queued message closes a prompt.
        return _with_hooks_prompt(own, own.prompt, hooked.prompt)
    if own.activity == hooked.activity:
        is_fuller = own.reply or own.error or own.prompt
        return (own if is_fuller else hooked)._replace(since=max(own.since, hooked.since), source="hook")
    if own.activity == "idle" and hooked.activity == "failed":  # A client calls that idle too.
        return hooked
    if own.activity == "working" and _went_on(digest, hooked):
        return own
    if own.prompt and not own.prompt.blocking and hooked.activity == "working":  # It works on meanwhile.
        return own
    if hooked.activity == "idle" and (own.prompt or own.error or _delegates(live, digest)):
        return own
    return hooked if hooked.since > own.since or own.activity == "unknown" else own


def _ended_after(turn: Turn, hooked: Verdict) -> bool:
    lead = HOOK_LEAD if hooked.activity in ("idle", "failed") else 0
    return turn.state != "running" and turn.updated > hooked.since + lead


def _went_on(digest: Digest, hooked: Verdict) -> bool:
    """Someone else's hook can refuse a stop or grant a permission, and no event tells of that."""
    if hooked.prompt and (asked := hooked.prompt.about.removesuffix(GAP)):
        calls = [call for call in digest.open_calls.values() if begins_with(_asked_for(call), asked)]
        return bool(calls) and all(call.permitted for call in calls)
    turn = _last_turn(digest)
    return hooked.activity == "idle" and bool(turn and turn.updated > hooked.since)


def _delegates(live: Live, digest: Digest) -> bool:
    """Its own turn is over, but a subagent still works."""
    return live.status == "busy" and any(
        job.kind == "subagent" and job.outcome is None for job in digest.jobs.values()
    )


def _with_hooks_prompt(own: Verdict, prompt: Prompt, hooked: Prompt | None) -> Verdict:
    if (
        hooked is None
        or prompt.kind == "dialog"
        or (prompt.kind == "question") != (hooked.kind == "question")
    ):
        return own
    return own._replace(source="hook", prompt=hooked if _is_blank(prompt) else prompt)


def _with_menu(verdict: Verdict, menu: Menu, digest: Digest) -> Verdict:
    known = verdict.prompt
    if known and not _is_blank(known) and _agrees(known, menu):
        return verdict
    recorded = {
        "question": _open_question(digest) or _open_question(digest, blocking=False),
        "plan": _open_plan(digest),
        "permission": _open_call(digest, menu),
    }.get(menu.kind)
    if recorded:
        return Verdict("asking", verdict.since, "tmux", recorded._replace(blocking=True))
    if menu.question:
        return Verdict("asking", verdict.since, "tmux", Prompt("question", questions=(menu.question,)))
    return Verdict("asking", verdict.since, "tmux", Prompt(menu.kind, tool=menu.title, about=menu.subject))


def _agrees(prompt: Prompt, menu: Menu) -> bool:
    """What is shown to the person for approval must cover what the screen asks."""
    if prompt.kind == menu.kind == "permission":
        return GAP not in prompt.about and _covers(prompt.about, menu)
    return prompt.blocking and menu.kind in (prompt.kind, "dialog")


def _at_rest(verdict: Verdict, own: Verdict, screen: Screen, digest: Digest) -> Verdict:
    """The screen shows an input box and no work, whatever a hook or an unfinished transcript last said."""
    if verdict.activity in ("working", "unknown") or (verdict.prompt and verdict.prompt.blocking):
        turn = _last_turn(digest)
        resting = Verdict("idle", verdict.since, "tmux", reply=turn.reply if turn else None)
        verdict = resting if own.activity in ("working", "unknown") else own
    if verdict.activity == "idle" and screen.error:
        return Verdict("failed", verdict.since, "tmux", error=screen.error)
    return verdict
