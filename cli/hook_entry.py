"""`sess hook AGENT`: log one event, observe the worktree, and at a few moments say something back.

It never fails the agent. It runs on every tool call, so the rest of `sess` is imported only once there
is something to do.
"""

import os
import signal
import sys
import time

from sess.agents.hooks.log import append_event
from sess.agents.hooks.model import Fields, Hooks, parse, text
from sess.agents.hooks.protocols import hooks_of
from sess.cli.hook_context import context_to_add
from sess.repo.quick_status import find_worktree, head_and_dirty_paths

_DEADLINE_SECONDS = 25  # Within the timeout that `sess setup` gives the client.
_PAYLOAD_LIMIT = 64 * 1024 * 1024
_ID_LENGTH_LIMIT = 100
_TURN_MOMENTS = {
    "prompted": "turn_start",
    "stopped": "turn_end",
    "failed": "turn_end",
    "interrupted": "turn_end",
}


def run_hook(arguments: list[str]) -> int:
    """Handle the event on stdin, and return 0 whatever happens."""
    try:
        signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
        signal.alarm(_DEADLINE_SECONDS)
        if arguments and not sys.stdin.isatty():
            _handle(arguments[0], _read_payload())
    except BaseException as error:
        _log_failure(error)
    return 0


def _read_payload() -> Fields:
    data = sys.stdin.buffer.read(_PAYLOAD_LIMIT)
    while sys.stdin.buffer.read(1 << 20):  # A client would report a closed pipe as a failure.
        pass
    return parse(data)


def _log_failure(error: BaseException) -> None:
    """Nobody sees a hook's stderr, so a bug is left where `sess doctor` finds it."""
    try:
        from sess.base.errors import SessError
        from sess.cli.bug_report import log_bug

        if isinstance(error, Exception) and not isinstance(error, OSError | SessError):
            log_bug(error)
    except BaseException:
        return


def _handle(agent: str, payload: Fields) -> None:
    hooks = hooks_of(agent)
    if hooks is None:
        return
    record = hooks.read(payload)
    if record is None or not _is_safe_in_file_name(text(record, "session")):
        return
    event = {"at": time.time(), "agent": agent, **record, **_where_it_runs(hooks)}
    _log(event)
    _observe(hooks, payload, event)
    if event.get("subagent"):
        return
    if event["event"] == "compacting":
        _take_snapshot(event)
    elif event["event"] == "ended":
        _take_snapshot_in_child(event, hooks.exit_seconds)
    else:
        context = context_to_add(hooks, payload, event)
        if context:
            with open(1, "wb", closefd=False) as output:
                output.write(hooks.reply(payload, context))


def _is_safe_in_file_name(session_id: str) -> bool:
    return len(session_id) <= _ID_LENGTH_LIMIT and session_id.replace("-", "").replace("_", "").isalnum()


def _where_it_runs(hooks: Hooks) -> Fields:
    place: Fields = {"pid": os.getppid()}
    if hooks.knows_pane and os.environ.get("TMUX_PANE"):
        place["pane"] = os.environ["TMUX_PANE"]
        place["tmux_socket"] = os.environ.get("TMUX", "").rsplit(",", 2)[0]
    return place


def _log(event: Fields) -> None:
    try:
        rotated = append_event(event)
    except OSError:
        return  # A briefing is worth giving even so.
    if rotated:  # The next rotation drops these events, and no reader may have folded them by then.
        from sess.agents.hooks.state import hook_states

        hook_states()


def _observe(hooks: Hooks, payload: Fields, event: Fields) -> None:
    occasion = hooks.shell_call(payload)
    if occasion is None and event["event"] in _TURN_MOMENTS and not event.get("subagent"):
        occasion = {"moment": _TURN_MOMENTS[text(event, "event")]}
    if occasion is None:
        return
    root = find_worktree(text(event, "cwd"))
    if root is None:
        return
    from sess.agents.hooks.observing import observe

    try:
        observe(text(event, "agent"), text(event, "session"), root, occasion, head_and_dirty_paths)
    except OSError:
        return  # Without the observation, a close leaves the command's files unticked.


def _take_snapshot(event: Fields) -> None:
    from sess.ledger.handover.on_hooks import take_snapshot

    take_snapshot(event)


def _take_snapshot_in_child(event: Fields, wait_seconds: int) -> None:
    """A client that is exiting soon kills its hook. The child goes on alone if it needs longer."""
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
    _take_snapshot(event)
