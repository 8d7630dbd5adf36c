"""The interface that each client's `hooks` module implements, and helpers to read its untyped JSON."""

import json

Fields = dict[str, object]


def parse(data: bytes) -> Fields:
    """Return the JSON object in `data`, or an empty one if it holds anything else."""
    try:
        value = json.loads(data.decode("utf-8", "replace").removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def dump(fields: Fields) -> bytes:
    """Return `fields` as one line of compact ASCII JSON."""
    return json.dumps(fields, separators=(",", ":")).encode() + b"\n"


def text(fields: Fields, *keys: str) -> str:
    """Return the value of the first of `keys` that holds text, or an empty string."""
    for key in keys:
        value = fields.get(key)
        if isinstance(value, str) and value:
            return value
    return ""


def number(fields: Fields, key: str) -> int:
    value = fields.get(key)
    return value if isinstance(value, int) else 0


def real_number(fields: Fields, key: str) -> float:
    value = fields.get(key)
    return value if isinstance(value, int | float) else 0


def table(fields: Fields, key: str) -> Fields:
    value = fields.get(key)
    return value if isinstance(value, dict) else {}


def tables(fields: Fields, key: str) -> list[Fields]:
    value = fields.get(key)
    if not isinstance(value, list):
        return []
    return [entry for entry in value if isinstance(entry, dict)]


class Hooks:
    """One client's hook protocol. The module `sess.agents.CLIENT.hooks` defines an instance, `HOOKS`.

    The defaults fit the clients that copy Claude Code's payloads. Any other overrides the methods that
    take a `payload`, since nothing outside this class looks into one.
    """

    heard: tuple[str, ...] = ()  # The events whose output reaches the model.
    shell_tool = "Bash"
    before_tool: tuple[str, ...] = ("PreToolUse",)
    after_tool: tuple[str, ...] = ("PostToolUse",)
    knows_pane = True  # False where a hook can inherit another session's TMUX_PANE.
    reports_compaction = True  # False where only the transcript shows one.
    exit_seconds = 25  # How long a hook may keep the client waiting at the end of a session.
    usage_mark = b""  # Occurs in each transcript line that counts tokens.
    compaction_mark = b""  # Occurs in the line that a compaction writes.

    def translate(self, name: str, payload: Fields) -> Fields | None:
        """Return the client's event `name` as a log record, or None where it says nothing.

        The record's `event` is one of: started, resumed, prompted, working, asked, stopped, interrupted,
        failed, compacting, compacted, ended. A client with no transcript file adds `tokens`, `window` and
        `compaction_point`.
        """
        raise NotImplementedError

    def usage(self, record: Fields) -> tuple[int, int]:
        """Return the tokens in context and the window's size by one transcript record; 0 for unknown."""
        raise NotImplementedError

    def compaction_point(self, folder: str, tokens: int, window: int, model: str) -> int:
        """Return the number of tokens near which the client compacts a session that runs in `folder`.

        `window` is 0, and `model` is empty, where they are unknown.
        """
        raise NotImplementedError

    def read(self, payload: Fields) -> Fields | None:
        """Return the log record for a payload, with the fields that every event has."""
        record = self.translate(text(payload, "hook_event_name"), payload)
        if record is None:
            return None
        shared = {
            "session": text(payload, "session_id"),
            "cwd": text(payload, "cwd"),
            "transcript": text(payload, "transcript_path"),
            "subagent": text(payload, "agent_id"),
        }
        return {key: value for key, value in {**shared, **record}.items() if value}

    def shell_call(self, payload: Fields) -> Fields | None:
        """Return the `moment`, `call` ID, `command` and `duration` of an event around a shell call."""
        name = text(payload, "hook_event_name")
        if payload.get("tool_name") != self.shell_tool or name not in self.before_tool + self.after_tool:
            return None
        return {
            "moment": "before_command" if name in self.before_tool else "after_command",
            "call": text(payload, "tool_use_id"),
            "command": text(table(payload, "tool_input"), "command"),
            "duration": number(payload, "duration_ms") / 1000,
        }

    def prompt(self, payload: Fields) -> str:
        return text(payload, "prompt")

    def is_heard(self, payload: Fields) -> bool:
        """Whether the model will read what the hook prints for this event."""
        return text(payload, "hook_event_name") in self.heard

    def reply(self, payload: Fields, context: str) -> bytes:
        """Return the output that adds `context` to the model's next request."""
        output = {"hookEventName": text(payload, "hook_event_name"), "additionalContext": context}
        return dump({"hookSpecificOutput": output})
