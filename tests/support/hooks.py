"""Sending hook events as a client does."""

import json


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
