"""Codex's hook events. None fires on an API error."""

from sess.agents.hooks.model import (
    Fields,
    Hooks,
    ending,
    number,
    permission_record,
    question_record,
    table,
    text,
)

QUESTION_TOOL = "request_user_input"

_PLAIN = {
    "UserPromptSubmit": "prompted",
    "PreToolUse": "working",
    "PostToolUse": "working",
    "Interrupt": "interrupted",
    "PreCompact": "compacting",
    "PostCompact": "compacted",
    "SessionEnd": "ended",
}
_STARTS = {"resume": "resumed", "fork": "resumed", "compact": "compacted"}


class CodexHooks(Hooks):
    heard = ("SessionStart", "UserPromptSubmit", "PostToolUse")
    knows_pane = False  # Under the shared daemon, every hook sees the pane of the first session.
    usage_mark = b'"last_token_usage"'
    compaction_mark = b'"compacted"'

    def translate(self, name: str, payload: Fields) -> Fields | None:
        tool, arguments = text(payload, "tool_name"), table(payload, "tool_input")
        match name:
            case "PreToolUse" if tool == QUESTION_TOOL:
                return question_record(arguments)
            case "PermissionRequest":
                return permission_record(tool, _about(tool, text(arguments, "command", "description")))
            case "SessionStart":
                return {"event": _STARTS.get(text(payload, "source"), "started")}
            case "Stop":
                return {"event": "stopped", "text": ending(text(payload, "last_assistant_message"))}
        return {"event": _PLAIN[name]} if name in _PLAIN else None

    def usage(self, record: Fields) -> tuple[int, int]:
        info = table(table(record, "payload"), "info")
        return number(table(info, "last_token_usage"), "total_tokens"), number(info, "model_context_window")


def _about(tool: str, command: str) -> str:
    """Of a patch, only the names of its files."""
    if tool != "apply_patch":
        return command
    headers = (line for line in command.split("\n") if line.startswith("*** ") and " File: " in line)
    return ", ".join(line.partition(" File: ")[2] for line in headers)


HOOKS = CodexHooks()
