"""What the hook adds to the model's context: waiting work, a briefing, or advice to hand over.

Most events add nothing, so the modules that write the text are imported only when one does.
"""

import os

from sess.agents.hooks.log import claim_once, load_memo, save_memo
from sess.agents.hooks.model import Fields, Hooks, number, text
from sess.agents.hooks.usage import last_compaction, latest_usage
from sess.ledger.handover.due import context_is_filling
from sess.repo.quick_status import find_worktree


def context_to_add(hooks: Hooks, payload: Fields, event: Fields) -> str:
    """Return what to tell the agent now. What falls due at an event that it cannot hear waits in the memo."""
    agent, session_id = text(event, "agent"), text(event, "session")
    stored = load_memo(agent, session_id)
    memo = {**stored, **_news(event)}
    owed, advice = "", ""
    if hooks.is_heard(payload):
        owed = str(memo.pop("owed", "")) or _unreported_compaction(hooks, event, memo)
        if event["event"] in ("prompted", "working"):
            advice = _context_warning(hooks, event, memo) or _wrap_up_nudge(hooks, payload, event, memo)
    is_remembered = memo == stored or save_memo(agent, session_id, memo)
    if not is_remembered and event["event"] not in ("started", "compacted"):
        return ""  # It would be said again at every prompt.
    if not owed:
        return advice
    from sess.ledger.handover.on_hooks import context_for

    return f"{context_for(event, owed)}\n\n{advice}".strip()


def _news(event: Fields) -> Fields:
    """Return what this event adds to the session's memo."""
    news: Fields = {key: event[key] for key in ("window", "model") if key in event}
    if event["event"] == "compacted":
        news["owed"] = "briefing"
    elif event["event"] == "started" and _may_hold_waiting_work(text(event, "cwd")):
        news["owed"] = "mention"
    return news


def _may_hold_waiting_work(folder: str) -> bool:
    root = find_worktree(folder)
    if root is None:
        return False
    return os.path.exists(f"{root}/SESSION-STATE") or os.path.exists(f"{root}/HANDOVER.md")


def _unreported_compaction(hooks: Hooks, event: Fields, memo: Fields) -> str:
    """Return what is owed for a compaction that only the transcript shows, and note it in the memo."""
    if hooks.reports_compaction:
        return ""
    position = last_compaction(hooks, text(event, "transcript"))
    if position <= number(memo, "briefed_through"):
        return ""
    memo["briefed_through"] = position
    return "briefing if compacted"


def _context_warning(hooks: Hooks, event: Fields, memo: Fields) -> str:
    """Return the session's one warning if it is due. The memo keeps the point for `handover --check`."""
    tokens, window = number(event, "tokens"), 0
    if event.get("transcript"):
        tokens, window = latest_usage(hooks, text(event, "transcript"))
    root = find_worktree(text(event, "cwd"))
    if not tokens or root is None:  # Outside a repository there is nowhere to hand over.
        return ""
    window = window or number(memo, "window")
    point = number(event, "compaction_point")
    if not point:
        point = hooks.compaction_point(text(event, "cwd"), tokens, window, text(memo, "model"))
    if window:
        memo["compaction_point"] = point
    if not point or not context_is_filling(tokens, point):
        return ""
    # Once for each point, so that a warning for a window that was guessed too small does not use it up.
    if not claim_once(text(event, "agent"), text(event, "session"), f"warned-{point}"):
        return ""
    from sess.ledger.handover.warning import context_warning

    memo["nudged"] = True
    return context_warning(tokens, point)


def _wrap_up_nudge(hooks: Hooks, payload: Fields, event: Fields, memo: Fields) -> str:
    """Return the advice for a person who is wrapping up, unless a handover was already suggested."""
    if event["event"] != "prompted" or memo.get("nudged"):
        return ""
    prompt = hooks.prompt(payload)
    if prompt.lstrip().startswith(("/", "$", "<")):  # A command, a skill or a notice from the client.
        return ""
    from sess.wording.wrap_up import asks_to_wrap_up

    if not asks_to_wrap_up(prompt) or find_worktree(text(event, "cwd")) is None:
        return ""
    from sess.ledger.handover.warning import wrap_up_nudge

    memo["nudged"] = True
    return wrap_up_nudge()
