"""Gemini CLI's hooks, and the point at which it compresses. None fires on Esc, a denial or a compression."""

import os
from collections.abc import Mapping

from sess.agents.hooks.fields import Fields, ending, number, real_number, table, text
from sess.agents.hooks.model import Hooks, Obstacle, permission_record

QUESTION_TOOL, PLAN_TOOL, SHELL_TOOL = "ask_user", "exit_plan_mode", "run_shell_command"


def window_of(model: str) -> int:
    """Return the size of a model's context window, which the client does not record."""
    return 256_000 if model.startswith("gemma") else 1_048_576


class GeminiHooks(Hooks):
    agent, home_variable = "gemini", "GEMINI_CLI_HOME"
    has_many_homes = False
    settings_files = ("{project}/.gemini/settings.json", "{home}/settings.json")
    skills_folders = ("{home}/../.agents/skills",)
    allows_comments = True
    afterwards = ("Start a new session. Hooks and skills work only in folders that you trust.",)
    events: Mapping[str, str] = {
        "SessionStart": "started",
        "BeforeAgent": "prompted",
        "BeforeTool": "before_command",
        "Notification": "asked",
        "AfterTool": "after_command",
        "AfterAgent": "stopped",
        "PreCompress": "compacting",
        "SessionEnd": "ended",
    }
    matchers: Mapping[str, str] = {"BeforeTool": f"{QUESTION_TOOL}|{SHELL_TOOL}", "PreCompress": "manual"}
    timeout = 30_000
    shell_tool, question_tool = SHELL_TOOL, QUESTION_TOOL
    reports_compaction = False
    usage_mark = b'"tokens"'
    compaction_mark = b'"$set":{"sessionId"'  # A resume writes it too.

    def home(self) -> str:
        return os.path.abspath(os.path.expanduser(f"{os.environ.get(self.home_variable) or '~'}/.gemini"))

    def switched_off(self, project: str) -> Obstacle | None:
        for path, settings in self.settings(project, "hooksConfig"):
            config = table(settings, "hooksConfig")
            if config.get("enabled") is False:
                return "`hooksConfig.enabled` is off", f"Remove it from {path}."
            if " hook gemini" in str(config.get("disabled")):  # A hook with no name is listed by its command.
                return "`hooksConfig.disabled` lists them", f"Remove that entry from {path}."
        return None

    def translate(self, meaning: str, payload: Fields) -> Fields | None:
        details = table(payload, "details")
        kind = text(details, "type")
        match meaning:
            case "asked" if payload.get("notification_type") != "ToolPermission":
                return None
            case "asked" if kind != QUESTION_TOOL:
                about = text(details, "command", "filePath", "title")
                tool = SHELL_TOOL if kind == "exec" else kind
                return permission_record(tool, about, plan=kind == PLAN_TOOL)
            case "stopped":
                reply = text(payload, "prompt_response")
                return {"event": "stopped", "text": "" if reply == "[no response text]" else ending(reply)}
            case "compacting" if payload.get("trigger") != "manual":  # `auto` precedes every request.
                return None
        return super().translate(meaning, payload)

    def is_heard(self, payload: Fields) -> bool:
        """After a clear or a resume, it drops the output of `SessionStart`."""
        return super().is_heard(payload) and payload.get("source", "startup") == "startup"

    def reply(self, payload: Fields, context: str) -> bytes:
        """The client would turn `<` and `>` into `&lt;` and `&gt;`, which garbles a quoted rule."""
        widened = context.replace("<", "＜").replace(">", "＞")
        if widened != context:
            widened += "\n\n＜ and ＞ stand for the ASCII signs."
        return super().reply(payload, widened)

    def usage(self, record: Fields) -> tuple[int, int]:
        return number(table(record, "tokens"), "input"), window_of(text(record, "model"))

    def compaction_point(self, folder: str, tokens: int, window: int, model: str) -> int:
        window = window or window_of(model)
        for _, settings in self.settings(folder, "compressionThreshold"):
            threshold = real_number(table(settings, "model"), "compressionThreshold")
            if threshold > 0:
                return int(window * min(threshold, 1))
        return window // 2


HOOKS = GeminiHooks()
