"""Sending hook events as a client does."""

import json
from contextlib import contextmanager

from sess.agents.hooks.observing import observe
from sess.repo.quick_status import find_worktree, head_and_dirty_paths


def fire(sandbox, name, agent="claude", env=None, **fields):
    """The text that the hook adds to the model's context. It must exit 0 and keep stderr empty."""
    payload = {"session_id": "s-1", "hook_event_name": name, **fields}
    result = sandbox.sess("hook", agent, stdin=json.dumps(payload, default=str), env=env)
    log = sandbox.state / "error.log"
    assert not log.exists(), log.read_text()
    assert result.err == ""
    if not result.out:
        return ""
    assert result.json["hookSpecificOutput"]["hookEventName"] == name
    return result.json["hookSpecificOutput"]["additionalContext"]


def _observe(agent, session_id, folder, **occasion):
    observe(agent, session_id, find_worktree(str(folder)), occasion, head_and_dirty_paths)


@contextmanager
def observing(sandbox, session_id, folder, command, agent="claude", call_id="", duration=0):
    """Observe the worktree before and after the block, as the hooks do around a shell call."""
    _observe(agent, session_id, folder, moment="before_command", call=call_id, command=command)
    yield
    _observe(
        agent, session_id, folder, moment="after_command", call=call_id, command=command, duration=duration
    )


def observe_turn(sandbox, session_id, folder, moment, agent="claude"):
    _observe(agent, session_id, folder, moment=moment)
