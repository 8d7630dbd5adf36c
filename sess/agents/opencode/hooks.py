"""The events that our OpenCode plugin, `plugin.js`, sends to `sess hook`."""

import os
from collections.abc import Mapping

from sess.agents.hooks.fields import Fields, number, opening, table, text
from sess.agents.hooks.model import Hooks, Obstacle, permission_record, question_record

SHELL_TOOL = "bash"
CONTEXT_OPENING = "\n\n<sess-context>\n"  # Sets our words apart from the tool output that they follow.


class OpenCodeHooks(Hooks):
    agent, home_variable = "opencode", "OPENCODE_CONFIG_DIR"
    has_many_homes = False
    hooks_file = "plugins/sess.js"
    afterwards = ("Restart OpenCode, which loads its plugins as it starts.",)
    how_to_debug = "start it as `opencode --print-logs`, without `--pure`,"
    events: Mapping[str, str] = {
        "session.created": "started",
        "chat.message": "prompted",
        "tool.execute.before": "before_command",
        "tool.execute.after": "after_command",
        "question.asked": "asked",
        "permission.asked": "asked",
        "permission.replied": "working",
        "session.idle": "stopped",
        "session.compacting": "compacting",
        "session.compacted": "compacted",
        "dispose": "ended",
    }
    heard = ("prompted", "after_command")
    shell_tool = SHELL_TOOL
    exit_seconds = 2

    def home(self) -> str:
        return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "opencode")

    def switched_off(self, project: str) -> Obstacle | None:
        if os.environ.get("OPENCODE_PURE", "").lower() in ("1", "true"):
            return "`OPENCODE_PURE` switches plugins off", "Unset that variable."
        return None

    def translate(self, meaning: str, payload: Fields) -> Fields | None:
        permission, error = text(payload, "permission"), table(payload, "error")
        match meaning:
            case "asked" if "questions" in payload:
                return question_record(payload)
            case "asked" if permission == "external_directory":  # The screen then shows no command.
                return permission_record(permission, "")
            case "asked":
                about = text(table(payload, "metadata"), "command", "filepath", "url")
                return permission_record(permission, about)
            case "stopped" if error.get("name") == "MessageAbortedError":
                return {"event": "interrupted"}
            case "stopped" if error:
                return {"event": "failed", "text": opening(text(table(error, "data"), "message"))}
        # There is no transcript file, and only the plugin knows the model's limits.
        context_use = {key: number(payload, key) for key in ("tokens", "window", "compaction_point")}
        return {**(super().translate(meaning, payload) or {}), **context_use}

    def reply(self, payload: Fields, context: str) -> bytes:
        return f"{CONTEXT_OPENING}{context}\n</sess-context>".encode()


HOOKS = OpenCodeHooks()
