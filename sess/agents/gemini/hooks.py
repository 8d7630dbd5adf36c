"""Gemini CLI's hook events. None fires on Esc, on a denial or after a compression."""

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

QUESTION_TOOL, PLAN_TOOL, SHELL_TOOL = "ask_user", "exit_plan_mode", "run_shell_command"

_PLAIN = {"BeforeAgent": "prompted", "BeforeTool": "working", "AfterTool": "working", "SessionEnd": "ended"}
_NO_REPLY = "[no response text]"
_TOOLS = {"exec": SHELL_TOOL}


def window_of(model: str) -> int:
    """The client does not record it."""
    return 256_000 if model.startswith("gemma") else 1_048_576


def _confirmation(details: Fields) -> Fields:
    kind = text(details, "type")
    if kind == QUESTION_TOOL:
        return {"event": "asked"}
    about = text(details, "command", "filePath", "title")
    return permission_record(_TOOLS.get(kind, kind), about, plan=kind == PLAN_TOOL)


class GeminiHooks(Hooks):
    heard = ("BeforeAgent", "AfterTool")
    reports_compaction = False
    usage_mark = b'"tokens"'
    compaction_mark = b'"$set":{"sessionId"'  # A resume writes it too.

    def translate(self, name: str, payload: Fields) -> Fields | None:
        match name:
            case "BeforeTool" if payload.get("tool_name") == QUESTION_TOOL:
                return question_record(table(payload, "tool_input"))
            case "Notification" if payload.get("notification_type") == "ToolPermission":
                return _confirmation(table(payload, "details"))
            case "SessionStart" if payload.get("source") == "resume":
                return {"event": "resumed", "transcript": ""}  # It names a throwaway file.
            case "SessionStart":
                return {"event": "started"}
            case "AfterAgent":
                reply = text(payload, "prompt_response")
                return {"event": "stopped", "text": "" if reply == _NO_REPLY else ending(reply)}
            case "PreCompress" if payload.get("trigger") == "manual":  # `auto` precedes every request.
                return {"event": "compacting"}
        return {"event": _PLAIN[name]} if name in _PLAIN else None

    def is_heard(self, name: str, payload: Fields) -> bool:
        """What SessionStart prints is dropped after a clear or a resume."""
        return name in self.heard or (name == "SessionStart" and payload.get("source") == "startup")

    def usage(self, record: Fields) -> tuple[int, int]:
        return number(table(record, "tokens"), "input"), window_of(text(record, "model"))


HOOKS = GeminiHooks()
