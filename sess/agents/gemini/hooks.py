"""Gemini CLI's hook events, and the point at which it compresses.

No hook fires on Esc, on a denial or after a compression.
"""

import os

from sess.agents.hooks.excerpts import ending, permission_record, question_record
from sess.agents.hooks.log import read_file
from sess.agents.hooks.model import Fields, Hooks, number, parse, real_number, table, text

QUESTION_TOOL, PLAN_TOOL, SHELL_TOOL = "ask_user", "exit_plan_mode", "run_shell_command"

_EVENTS = {"BeforeAgent": "prompted", "BeforeTool": "working", "AfterTool": "working", "SessionEnd": "ended"}
_NO_REPLY = "[no response text]"
_DEFAULT_THRESHOLD = 0.5


def window_of(model: str) -> int:
    """Return the size of a model's context window, which the client does not record."""
    return 256_000 if model.startswith("gemma") else 1_048_576


def settings_files(folder: str) -> list[str]:
    """Return the settings files that apply to a session in `folder`, the strongest first."""
    home = os.path.expanduser(os.environ.get("GEMINI_CLI_HOME") or "~")
    return [f"{folder}/.gemini/settings.json", f"{home}/.gemini/settings.json"]


def _compression_threshold(folder: str) -> float:
    for path in settings_files(folder):
        source = read_file(path)
        if b"compressionThreshold" not in source:
            continue
        from sess.agents.install.splice import without_comments

        settings = parse(without_comments(source.decode(errors="replace")).encode())
        threshold = real_number(table(settings, "model"), "compressionThreshold")
        if threshold > 0:
            return min(threshold, 1)
    return _DEFAULT_THRESHOLD


def _confirmation(details: Fields) -> Fields:
    kind = text(details, "type")
    if kind == QUESTION_TOOL:
        return {"event": "asked"}
    tool = SHELL_TOOL if kind == "exec" else kind
    return permission_record(tool, text(details, "command", "filePath", "title"), plan=kind == PLAN_TOOL)


class GeminiHooks(Hooks):
    heard = ("BeforeAgent", "AfterTool")
    shell_tool = SHELL_TOOL
    before_tool = ("BeforeTool",)
    after_tool = ("AfterTool",)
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
        return {"event": _EVENTS[name]} if name in _EVENTS else None

    def is_heard(self, payload: Fields) -> bool:
        if payload.get("hook_event_name") == "SessionStart":
            return payload.get("source") == "startup"  # After a clear or a resume, its output is dropped.
        return super().is_heard(payload)

    def reply(self, payload: Fields, context: str) -> bytes:
        """The client would turn `<` and `>` into `&lt;` and `&gt;`, which garbles a quoted rule."""
        if "<" in context or ">" in context:
            context = (
                context.replace("<", "＜").replace(">", "＞") + "\n\n＜ and ＞ stand for the ASCII signs."
            )
        return super().reply(payload, context)

    def usage(self, record: Fields) -> tuple[int, int]:
        return number(table(record, "tokens"), "input"), window_of(text(record, "model"))

    def compaction_point(self, folder: str, tokens: int, window: int, model: str) -> int:
        return int((window or window_of(model)) * _compression_threshold(folder))


HOOKS = GeminiHooks()
