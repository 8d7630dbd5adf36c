"""Codex's hooks, and the point at which it compacts. No hook fires on an API error."""

import re
from collections.abc import Mapping

from sess.agents.hooks.fields import Fields, number, table, text
from sess.agents.hooks.model import Hooks, Obstacle, permission_record

QUESTION_TOOL = "request_user_input"
HOW_TO_TRUST = "Start codex and trust the hooks when it shows `Hooks need review`."
_USUAL_WINDOW = 258_400
_LIMIT_SETTING = "model_auto_compact_token_limit"


class CodexHooks(Hooks):
    agent, home_variable = "codex", "CODEX_HOME"
    hooks_file = "hooks.json"
    settings_files = ("{project}/.codex/config.toml", "{home}/config.toml")
    afterwards = (
        f"{HOW_TO_TRUST} Until then none of them runs.",
        "sess stays inside its sandbox, so a close asks for your approval each time.",
    )
    events: Mapping[str, str] = {
        **Hooks.events,
        "PermissionRequest": "asked",
        "Interrupt": "interrupted",
        "PostCompact": "compacted",
    }
    matchers: Mapping[str, str] = {"PreToolUse": f"{QUESTION_TOOL}|Bash"}
    shorter_timeouts: Mapping[str, int] = {"Interrupt": 3, "SessionEnd": 3}
    question_tool = QUESTION_TOOL
    exit_seconds = 2
    usage_mark = b'"last_token_usage"'
    compaction_mark = b'"compacted"'

    def parse_settings(self, source: str) -> Fields:
        import tomllib  # Only now, as it would add a third to the hook's time.

        try:
            return tomllib.loads(source)
        except (tomllib.TOMLDecodeError, RecursionError):
            return {}

    def switched_off(self, project: str) -> Obstacle | None:
        for path, config in self.settings(project, "hooks"):
            for name in ("hooks", "codex_hooks"):
                if table(config, "features").get(name) is False:
                    return f"`features.{name}` is off", f"Remove it from {path}."
        return None

    def translate(self, meaning: str, payload: Fields) -> Fields | None:
        if meaning == "asked" and payload.get("tool_name") == "apply_patch":
            files = re.findall(r"(?m)^\*\*\* .*? File: (.*)", text(table(payload, "tool_input"), "command"))
            return permission_record("apply_patch", ", ".join(files))
        return super().translate(meaning, payload)

    def usage(self, record: Fields) -> tuple[int, int]:
        info = table(table(record, "payload"), "info")
        return number(table(info, "last_token_usage"), "total_tokens"), number(info, "model_context_window")

    def compaction_point(self, folder: str, tokens: int, window: int, model: str) -> int:
        # It records 95% of the model's window, and compacts at 90%. A setting can only lower that.
        highest = (window or _USUAL_WINDOW) * 90 // 95
        for _, config in self.settings(folder, _LIMIT_SETTING):
            profile = table(table(config, "profiles"), text(config, "profile"))
            limit = number(config | profile, _LIMIT_SETTING)
            if limit > 0:
                return min(limit, highest)
        return highest


HOOKS = CodexHooks()
