"""The events that our OpenCode plugin, `plugin.js`, sends to `sess hook`."""

from sess.agents.hooks.excerpts import ending, opening, permission_record, question_record
from sess.agents.hooks.model import Fields, Hooks, number, table, tables, text

SHELL_TOOL = "bash"
CONTEXT_OPENING = "\n\n<sess-context>\n"  # Sets our words apart from the tool output that they follow.

_EVENTS = {
    "session.created": "started",
    "chat.message": "prompted",
    "tool.execute.before": "working",
    "tool.execute.after": "working",
    "permission.replied": "working",
    "session.compacting": "compacting",
    "session.compacted": "compacted",
    "dispose": "ended",
}


def _permission(request: Fields) -> Fields:
    about = text(table(request, "metadata"), "command", "filepath", "url")
    is_for_folder = request.get("permission") == "external_directory"  # The screen then shows no command.
    return permission_record(text(request, "permission"), "" if is_for_folder else about)


def _turn_end(payload: Fields) -> Fields:
    error = table(payload, "error")
    if not error:
        return {"event": "stopped", "text": ending(text(payload, "reply"))}
    if error.get("name") == "MessageAbortedError":
        return {"event": "interrupted"}
    return {"event": "failed", "text": opening(text(table(error, "data"), "message"))}


class OpenCodeHooks(Hooks):
    heard = ("chat.message", "tool.execute.after")
    shell_tool = SHELL_TOOL
    before_tool = ("tool.execute.before",)
    after_tool = ("tool.execute.after",)
    exit_seconds = 2

    def translate(self, name: str, payload: Fields) -> Fields | None:
        if name == "permission.asked":
            return _permission(payload)
        if name == "question.asked":
            questions = tables(payload, "questions")
            renamed = [{**question, "multiSelect": question.get("multiple")} for question in questions]
            return question_record({"questions": renamed})
        if name == "session.idle":
            return _turn_end(payload)
        if name not in _EVENTS:
            return None
        context_use = {key: number(payload, key) for key in ("tokens", "window", "compaction_point")}
        return {"event": _EVENTS[name], **context_use}

    def reply(self, payload: Fields, context: str) -> bytes:
        return f"{CONTEXT_OPENING}{context}\n</sess-context>".encode()

    def compaction_point(self, folder: str, tokens: int, window: int, model: str) -> int:
        """Only the plugin knows the model's limits, and it sends the point with each event."""
        return 0


HOOKS = OpenCodeHooks()
