"""What a session is doing, from three sources: its client's own files, its hook events and its screen.

The screen shows the present, so it settles whatever it shows clearly. Otherwise the newest source wins.
"""

from typing import Literal, NamedTuple

from sess.agents.client import Live
from sess.agents.digest import Digest, Turn
from sess.agents.hooks.state import HookState
from sess.agents.screen_text import begins_with
from sess.agents.terminal import Menu, Screen
from sess.agents.texts import reply_of
from sess.fleet import prompts
from sess.fleet.prompts import Prompt, last_turn, subject_of_call
from sess.wording.api_errors import error_kind

ActivityKind = Literal["asking", "failed", "idle", "working", "unknown"]

HOOK_LEAD = 2.0  # Seconds by which a hook may run before the client records the same event.


class Activity(NamedTuple):
    kind: ActivityKind
    since: float
    source: Literal["agent", "hook", "tmux"]
    prompt: Prompt | None = None  # Set while asking.
    error: tuple[str, str] | None = None  # An `ErrorKind` and its message; set when failed.
    reply: str | None = None  # How the last turn ended; None while it runs and before the first.

    @property
    def is_blocked(self) -> bool:
        """Whether a key would go to a prompt."""
        return self.prompt is not None and self.prompt.blocking

    @property
    def asks_in_passing(self) -> bool:
        """Whether a question is open that does not stop the work."""
        return self.prompt is not None and not self.prompt.blocking


def resolve_activity(live: Live, digest: Digest, hook: HookState | None, screen: Screen) -> Activity:
    """Return the one activity that best agrees with all three sources."""
    if live.status == "unknown" and _has_open_picker(digest):
        live = live._replace(status="waiting", since=last_turn(digest).updated)
    activity = recorded = _from_files(live, digest, screen.menu)
    if hook and hook.state != "DONE":
        activity = _merge(recorded, _from_hook(hook), live, digest)
    if screen.menu:
        if activity.prompt and prompts.fits_menu(activity.prompt, screen.menu):
            return activity
        return Activity("asking", activity.since, "tmux", prompts.from_menu(screen.menu, digest))
    if live.status == "waiting":
        return activity
    if screen.activity == "busy" and activity.kind != "working" and not activity.asks_in_passing:
        return Activity("working", activity.since, "tmux")
    if screen.activity == "idle" and live.status != "busy":
        return _at_rest(activity, recorded, screen, digest)
    return activity


def _has_open_picker(digest: Digest) -> bool:
    """Return whether the running turn waits on the call that asks a question or proposes a plan."""
    prompt = prompts.open_question(digest) or prompts.open_plan(digest)
    return prompt is not None and prompt.id in digest.open_calls


def _from_files(live: Live, digest: Digest, menu: Menu | None) -> Activity:
    if live.status == "waiting":
        return Activity("asking", live.since, "agent", _reported_prompt(live, digest, menu))
    turn = last_turn(digest)
    question = prompts.open_question(digest, blocking=False)
    if question and turn.state == "running":
        return Activity("asking", live.since, "agent", question)
    if live.status == "busy":
        return Activity("working", live.since, "agent")
    if not digest.turns:
        return Activity("unknown" if live.status == "unknown" else "idle", live.since, "agent")
    since = max(live.since, turn.updated)
    if live.status == "unknown" and turn.state == "running":
        return Activity("working", since, "agent")
    if turn.state == "failed" and turn.error:
        return Activity("failed", since, "agent", error=(turn.error.kind, turn.error.message))
    if question:
        return Activity("asking", since, "agent", question)
    return Activity("idle", since, "agent", reply=reply_of(turn))


def _reported_prompt(live: Live, digest: Digest, menu: Menu | None) -> Prompt:
    """Return the prompt of a client that says it waits. Open calls alone may be left from a crash."""
    if live.waiting_for == "dialog open":
        return Prompt("dialog")
    question = prompts.open_question(digest)
    if live.waiting_for == "input needed":
        return question or Prompt("question")
    if question and live.waiting_for is None:
        return question
    return prompts.open_plan(digest) or prompts.open_permission(digest, menu) or Prompt("permission")


def _from_hook(hook: HookState) -> Activity:
    match hook.event:
        case "asked":
            return Activity("asking", hook.at, "hook", prompts.from_hook(hook))
        case "failed":
            return Activity("failed", hook.at, "hook", error=(hook.error or "api_error", hook.text))
        case "prompted" | "working":
            return Activity("working", hook.at, "hook")
        case "stopped" | "interrupted":
            return Activity("idle", hook.at, "hook", reply=hook.text)
    return Activity("idle", hook.at, "hook")


def _merge(recorded: Activity, hooked: Activity, live: Live, digest: Digest) -> Activity:
    """Return the activity that the client's files and the last hook event give together."""
    if _is_outdated(hooked, last_turn(digest)):
        return recorded
    if recorded.prompt and live.status == "waiting":  # No event of a subagent or a queued message closes it.
        if not hooked.prompt or recorded.prompt.kind == "dialog":
            return recorded
        if (recorded.prompt.kind == "question") != (hooked.prompt.kind == "question"):
            return recorded
        prompt = hooked.prompt if recorded.prompt.is_blank else recorded.prompt
        return recorded._replace(source="hook", prompt=prompt)
    if recorded.kind == hooked.kind:
        has_detail = recorded.reply or recorded.error or recorded.prompt
        fuller = recorded if has_detail else hooked
        return fuller._replace(since=max(recorded.since, hooked.since), source="hook")
    if (recorded.kind, hooked.kind) == ("idle", "failed"):  # A client calls a failed turn idle too.
        return hooked
    if _hook_missed_something(recorded, hooked, live, digest):
        return recorded
    if hooked.since > recorded.since or recorded.kind == "unknown":
        return hooked
    return recorded


def _is_outdated(hooked: Activity, turn: Turn) -> bool:
    """Return whether a turn has started or ended since the hook event."""
    if turn.started > hooked.since + HOOK_LEAD:
        return True
    lead = HOOK_LEAD if hooked.kind in ("idle", "failed") else 0
    return turn.state != "running" and turn.updated > hooked.since + lead


def _hook_missed_something(recorded: Activity, hooked: Activity, live: Live, digest: Digest) -> bool:
    """Return whether the files show something that no hook event reports."""
    if hooked.kind == "working":
        return recorded.asks_in_passing
    if hooked.kind == "idle":
        if recorded.prompt or recorded.error:
            return True
        running_jobs = [job.kind for job in digest.jobs.values() if job.outcome is None]
        if live.status == "busy" and "subagent" in running_jobs:
            return True
        # Someone else's hook can refuse the stop.
        return recorded.kind == "working" and last_turn(digest).updated > hooked.since
    if recorded.kind == "working" and hooked.prompt and hooked.prompt.about:
        asked = hooked.prompt.about  # Someone else's hook can grant the permission.
        calls = [call for call in digest.open_calls.values() if begins_with(subject_of_call(call), asked)]
        return bool(calls) and all(call.permitted for call in calls)
    return False


def _at_rest(activity: Activity, recorded: Activity, screen: Screen, digest: Digest) -> Activity:
    """Return the activity of a session whose screen shows an input box and no work."""
    if activity.kind in ("working", "unknown") or activity.is_blocked:
        if recorded.kind in ("working", "unknown"):
            reply = reply_of(digest.turns[-1]) if digest.turns else None
            activity = Activity("idle", activity.since, "tmux", reply=reply)
        else:
            activity = recorded
    if activity.kind == "idle" and screen.error:
        return Activity("failed", activity.since, "tmux", error=(error_kind(screen.error), screen.error))
    return activity
