"""`sess hook AGENT`: log one event, and at a few moments say something back. It never fails the agent.

This runs on every tool call, so the rest of `sess` is imported only once there is something to do.
"""

import os
import sys
import time

from sess.agents.hooks.light_json import parse
from sess.agents.hooks.log import append_event, load_memo, save_memo
from sess.agents.hooks.model import Fields, Hooks, number, text

_DEADLINE_SECONDS = 25  # Within the timeout that `sess setup` gives the client.
_PAYLOAD_LIMIT = 64 * 1024 * 1024
_OWED_AFTER = {"started": "mention", "compacted": "briefing"}


def run_hook(arguments: list[str]) -> int:
    try:
        _set_deadline()
        if arguments and arguments[0].isalpha() and not sys.stdin.isatty():
            payload = parse(sys.stdin.buffer.read(_PAYLOAD_LIMIT))
            while sys.stdin.buffer.read(1 << 20):  # A client would report a closed pipe as a failure.
                pass
            _handle(arguments[0], payload)
    except BaseException as error:
        _log_failure(error)
    return 0


def _set_deadline() -> None:
    # `signal` itself builds enums as it loads, which costs a tenth of the hook's time.
    signals = __import__("_signal")
    signals.signal(signals.SIGALRM, lambda *_: os._exit(0))
    signals.alarm(_DEADLINE_SECONDS)


def _log_failure(error: BaseException) -> None:
    """Nobody sees a hook's stderr, so a bug is left where `sess doctor` finds it."""
    try:
        from sess.base.errors import SessError

        if isinstance(error, Exception) and not isinstance(error, OSError | SessError):
            from sess.cli.bug_report import log_bug

            log_bug(error)
    except BaseException:
        return


def _hooks_of(agent: str) -> Hooks | None:
    try:
        hooks: Hooks = __import__(f"sess.agents.{agent}.hooks", fromlist=["HOOKS"]).HOOKS
    except ModuleNotFoundError:
        return None
    return hooks


def _is_id(session_id: str) -> bool:
    """It becomes part of a file name."""
    return len(session_id) <= 100 and session_id.replace("-", "").replace("_", "").isalnum()


def _handle(agent: str, payload: Fields) -> None:
    hooks = _hooks_of(agent)
    record = hooks and hooks.read(payload)
    if not hooks or not record or not _is_id(text(record, "session")):
        return
    record = {"at": time.time(), "agent": agent, **record, "pid": os.getppid()}
    if hooks.knows_pane and (pane := os.environ.get("TMUX_PANE")):
        record |= {"pane": pane, "tmux_socket": os.environ.get("TMUX", "").rsplit(",", 2)[0]}
    _log(record)
    if record.get("subagent"):
        return
    if record["event"] in ("compacting", "ended"):
        from sess.ledger.handover.on_hooks import take_snapshot

        take_snapshot(record)
    elif context := _context(hooks, payload, record):
        with open(1, "wb", closefd=False) as output:
            output.write(hooks.reply(text(payload, "hook_event_name"), context))


def _log(record: Fields) -> None:
    try:
        rotated = append_event(record)
    except OSError:
        return  # A briefing is worth giving even so.
    if rotated:  # The next rotation drops these events, and no reader may have come by then.
        from sess.agents.hooks.state import hook_states

        hook_states()


def _context(hooks: Hooks, payload: Fields, record: Fields) -> str:
    """What to tell the agent now. What falls due at an event that it cannot hear waits for the next."""
    agent, session_id, event = text(record, "agent"), text(record, "session"), text(record, "event")
    before = load_memo(agent, session_id)
    memo = dict(before)
    if record.get("window"):
        memo["window"] = record["window"]
    if event in _OWED_AFTER and (event == "compacted" or _has_ledgers(text(record, "cwd"))):
        memo["owed"] = _OWED_AFTER[event]
    owed, reason = "", ""
    if hooks.is_heard(text(payload, "hook_event_name"), payload):
        owed = str(memo.pop("owed", "")) or _unreported_compaction(hooks, record, memo)
        if event == "prompted" and not memo.get("nudged"):
            reason = _reason_to_hand_over(hooks, text(payload, "prompt"), record, memo)
    if reason:
        memo["nudged"] = True
    if memo != before and not save_memo(agent, session_id, memo) and event not in _OWED_AFTER:
        return ""  # Unless it can be remembered, it would be said at every prompt.
    if not owed and not reason:
        return ""
    from sess.ledger.handover.on_hooks import context_for

    return context_for(record, owed, reason)


def _has_ledgers(folder: str) -> bool:
    """Whether the worktree around `folder` may hold a carry or a handover."""
    while os.path.isabs(folder):
        if os.path.exists(f"{folder}/.git"):
            return any(os.path.exists(f"{folder}/{name}") for name in ("SESSION-STATE", "HANDOVER.md"))
        folder = folder.rpartition("/")[0]
    return False


def _unreported_compaction(hooks: Hooks, record: Fields, memo: Fields) -> str:
    position = 0 if hooks.reports_compaction else hooks.last_compaction(text(record, "transcript"))
    if position <= number(memo, "briefed_through"):
        return ""
    memo["briefed_through"] = position
    return "briefing if compacted"


def _reason_to_hand_over(hooks: Hooks, prompt: str, record: Fields, memo: Fields) -> str:
    from sess.ledger.handover.due import asks_to_wrap_up, context_is_filling, context_use

    if prompt.lstrip().startswith(("/", "$", "<")):  # A command, a skill or a notice from the client.
        return ""
    if asks_to_wrap_up(prompt):
        return "The user is wrapping up"
    tokens, window = hooks.context_size(text(record, "transcript"))
    known = window or number(memo, "window") or None
    return (
        f"The context is filling: {context_use(tokens, known)}" if context_is_filling(tokens, known) else ""
    )
