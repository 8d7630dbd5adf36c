"""Claude Code's hook events."""

from sess.agents.hooks.model import (
    Fields,
    Hooks,
    ending,
    number,
    opening,
    permission_record,
    question_record,
    table,
    text,
)

QUESTION_TOOL = "AskUserQuestion"
PERMISSION_NOTICE = "permission_prompt"

_PLAIN = {
    "UserPromptSubmit": "prompted",
    "PreToolUse": "working",
    "PostToolUse": "working",
    "PostToolUseFailure": "working",
    "PreCompact": "compacting",
    "SessionEnd": "ended",
}
_STARTS = {"resume": "resumed", "fork": "resumed", "compact": "compacted"}
_ERRORS = {"rate_limit": "rate_limited", "authentication_failed": "auth", "billing_error": "billing"}
_INPUT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


def _failure(payload: Fields) -> Fields:
    message = text(payload, "last_assistant_message")
    otherwise = "overloaded" if "overloaded" in message.lower() else "api_error"
    kind = _ERRORS.get(text(payload, "error"), otherwise)
    return {"event": "failed", "error": kind, "text": opening(message)}


def _record(name: str, payload: Fields) -> Fields | None:
    tool, arguments = text(payload, "tool_name"), table(payload, "tool_input")
    match name:
        case "PreToolUse" | "PermissionRequest" if tool == QUESTION_TOOL:
            return question_record(arguments)
        case "PermissionRequest":
            about = text(arguments, "command", "file_path", "notebook_path", "url", "plan", "description")
            return permission_record(tool, about, plan=tool == "ExitPlanMode")
        case "Notification" if payload.get("notification_type") == PERMISSION_NOTICE:
            return {"event": "asked"}
        case "SessionStart":
            return {"event": _STARTS.get(text(payload, "source"), "started")}
        case "Stop":
            return {"event": "stopped", "text": ending(text(payload, "last_assistant_message"))}
        case "StopFailure":
            return _failure(payload)
        case "PostToolUseFailure" if payload.get("is_interrupt"):
            return {"event": "interrupted"}
    return {"event": _PLAIN[name]} if name in _PLAIN else None


class ClaudeHooks(Hooks):
    heard = ("SessionStart", "UserPromptSubmit", "PostToolUse")
    usage_mark = b'"usage"'
    compaction_mark = b'"compact_boundary"'

    def translate(self, name: str, payload: Fields) -> Fields | None:
        record = _record(name, payload)
        return record and {
            **record,
            "window": number(table(payload, "context_window"), "context_window_size"),
        }

    def usage(self, record: Fields) -> tuple[int, int]:
        if record.get("type") != "assistant" or record.get("isSidechain"):
            return 0, 0
        usage = table(table(record, "message"), "usage")
        return sum(number(usage, key) for key in _INPUT_TOKENS), 0


HOOKS = ClaudeHooks()
