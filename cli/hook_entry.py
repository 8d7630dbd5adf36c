"""`sess hook AGENT`: log one event, observe the worktree, and at a few moments say something back.

It never fails the agent. It runs on every tool call, so the rest of `sess` is imported only once there
is something to do.
"""

import os
import signal
import sys
import time

from sess.agents.hooks.fields import Fields, number, parse, text
from sess.agents.hooks.log import append_event, claim_once, load_memo, save_memo
from sess.agents.hooks.model import Hooks, hooks_of
from sess.ledger.handover.due import context_is_filling, context_warning, wrap_up_nudge
from sess.repo.quick_status import find_worktree, head_and_dirty_paths

_DEADLINE_SECONDS = 25  # Within the timeout that `sess setup` gives the client.
_PAYLOAD_LIMIT = 64 * 1024 * 1024
_MOMENTS = {
    "prompted": "turn_start",
    "asked": "waiting",
    **dict.fromkeys(("stopped", "failed", "interrupted"), "turn_end"),
}


def run_hook(arguments: list[str]) -> int:
    """Handle the event on stdin, and return 0 whatever happens."""
    try:
        signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
        signal.alarm(_DEADLINE_SECONDS)
        if arguments and not sys.stdin.isatty():
            payload = parse(sys.stdin.buffer.read(_PAYLOAD_LIMIT))
            while sys.stdin.buffer.read(1 << 20):  # A client would report a closed pipe as a failure.
                pass
            hooks = hooks_of(arguments[0])
            if hooks:
                _handle(hooks, payload)
    except BaseException as error:
        _log_failure(error)
    return 0


def _log_failure(error: BaseException) -> None:
    """Nobody sees a hook's stderr, so a bug is left where `sess doctor` finds it."""
    try:
        from sess.base.errors import SessError
        from sess.cli.bug_report import log_bug

        if isinstance(error, Exception) and not isinstance(error, OSError | SessError):
            log_bug(error)
    except BaseException:
        return


def _handle(hooks: Hooks, payload: Fields) -> None:
    record = hooks.read(payload) or {}
    session_id = text(record, "session")
    is_safe_in_file_name = len(session_id) <= 100 and session_id.replace("-", "").replace("_", "").isalnum()
    if not is_safe_in_file_name:
        return
    socket = os.environ.get("TMUX", "").rsplit(",", 2)[0]
    event = {"at": time.time(), "agent": hooks.agent, **record, "pid": os.getppid(), "tmux_socket": socket}
    if append_event(event):  # The next rotation drops these events, and no reader may fold them by then.
        from sess.agents.hooks.state import hook_states

        hook_states()
    root = find_worktree(text(event, "cwd"))
    if root:
        _observe(hooks, payload, event, root)
    if event.get("subagent"):
        return
    if event["event"] in ("compacting", "ended"):
        _take_snapshot(event, hooks.exit_seconds if event["event"] == "ended" else _DEADLINE_SECONDS)
        return
    with open(1, "wb", closefd=False) as output:
        output.write(_reply(hooks, payload, event, root))


def _observe(hooks: Hooks, payload: Fields, event: Fields, root: str) -> None:
    occasion = hooks.shell_call(payload)
    if occasion is None and event["event"] in _MOMENTS and not event.get("subagent"):
        occasion = {"moment": _MOMENTS[text(event, "event")]}
    if occasion is None:
        return
    from sess.agents.hooks.observing import observe

    try:
        observe(hooks.agent, text(event, "session"), root, occasion, head_and_dirty_paths)
    except OSError:
        return  # Without the observation, a close leaves the command's files unticked.


def _take_snapshot(event: Fields, wait_seconds: int) -> None:
    """A client that is exiting soon kills its hook. A child does the work, and goes on alone if need be."""
    child = os.fork()
    if child:
        signal.alarm(wait_seconds)
        os.waitpid(child, 0)
        return
    signal.alarm(10 * _DEADLINE_SECONDS)
    os.setsid()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):  # The client waits until its pipes are closed.
        os.dup2(nowhere, stream)
    from sess.ledger.handover.on_hooks import take_snapshot

    take_snapshot(event)


def _reply(hooks: Hooks, payload: Fields, event: Fields, root: str | None) -> bytes:
    """Return what to tell the agent now. What falls due at an event that it cannot hear waits in the memo."""
    stored = load_memo(hooks.agent, text(event, "session"))
    memo = stored | {key: event[key] for key in ("window", "model") if key in event}
    if event["event"] == "compacted":
        memo["owed"] = "briefing"
    elif event["event"] == "started" and root and _may_hold_waiting_work(root):
        memo["owed"] = "mention"
    owed, context = "", ""
    if hooks.is_heard(payload):
        owed = str(memo.pop("owed", "")) or _unreported_compaction(hooks, event, memo)
        if root and event["event"] in ("prompted", "working"):  # Elsewhere there is nowhere to hand over.
            context = _context_warning(hooks, event, memo) or _wrap_up_nudge(hooks.prompt(payload), memo)
    is_remembered = memo == stored or save_memo(hooks.agent, text(event, "session"), memo)
    if not is_remembered and event["event"] not in ("started", "compacted"):
        return b""  # It would be said again at every prompt.
    if owed:
        from sess.ledger.handover.on_hooks import context_for

        context = f"{context_for(event, owed)}\n\n{context}".strip()
    return hooks.reply(payload, context) if context else b""


def _may_hold_waiting_work(root: str) -> bool:
    return os.path.exists(f"{root}/SESSION-STATE") or os.path.exists(f"{root}/HANDOVER.md")


def _unreported_compaction(hooks: Hooks, event: Fields, memo: Fields) -> str:
    """Return what is owed for a compaction that only the transcript shows, and note it in the memo."""
    if hooks.reports_compaction:
        return ""
    position = hooks.last_compaction(text(event, "transcript"))
    if position <= number(memo, "briefed_through"):
        return ""
    memo["briefed_through"] = position
    return "briefing if compacted"


def _context_warning(hooks: Hooks, event: Fields, memo: Fields) -> str:
    """Return the session's one warning if it is due. The memo keeps the point for `handover --check`."""
    tokens, window = number(event, "tokens"), 0
    if event.get("transcript"):
        tokens, window = hooks.latest_usage(text(event, "transcript"))
    if not tokens:
        return ""
    window = window or number(memo, "window")
    point = number(event, "compaction_point")
    point = point or hooks.compaction_point(text(event, "cwd"), tokens, window, text(memo, "model"))
    if window:
        memo["compaction_point"] = point
    if not point or not context_is_filling(tokens, point):
        return ""
    # Once for each point, so that a warning for a window that was guessed too small does not use it up.
    if not claim_once(hooks.agent, text(event, "session"), f"warned-{point}"):
        return ""
    memo["nudged"] = True
    return context_warning(tokens, point)


def _wrap_up_nudge(prompt: str, memo: Fields) -> str:
    """Return the advice for a person who is wrapping up, unless a handover was already suggested."""
    if memo.get("nudged") or prompt.lstrip()[:1] in ("", "/", "$", "<"):  # A command, a skill or a notice.
        return ""
    from sess.wording.wrap_up import wish_to_stop

    if wish_to_stop(prompt) != "wrap-up":
        return ""
    memo["nudged"] = True
    return wrap_up_nudge()
