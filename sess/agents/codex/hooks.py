"""Codex's hook events, and the point at which it compacts. No hook fires on an API error."""

import os

from sess.agents.config_folders import remember_folder_in_use
from sess.agents.hooks.excerpts import ending, permission_record, question_record
from sess.agents.hooks.log import read_file
from sess.agents.hooks.model import Fields, Hooks, number, table, text

QUESTION_TOOL = "request_user_input"

_EVENTS = {
    "UserPromptSubmit": "prompted",
    "PreToolUse": "working",
    "PostToolUse": "working",
    "Interrupt": "interrupted",
    "PreCompact": "compacting",
    "PostCompact": "compacted",
    "SessionEnd": "ended",
}
_STARTS = {"resume": "resumed", "fork": "resumed", "compact": "compacted"}

_USUAL_WINDOW = 258_400
_LIMIT_SETTING = "model_auto_compact_token_limit"


def settings_files(folder: str) -> list[str]:
    """Return the settings files that apply to a session in `folder`, the strongest first."""
    home = os.path.expanduser(os.environ.get("CODEX_HOME") or "~/.codex")
    return [f"{folder}/.codex/config.toml", f"{home}/config.toml"]


def _configured_limit(folder: str) -> int:
    """Return the auto-compact limit that the person has set, or 0."""
    for path in settings_files(folder):
        source = read_file(path).decode(errors="replace")
        if _LIMIT_SETTING not in source:
            continue
        import tomllib  # Only now, as it would add a third to the hook's time.

        try:
            config = tomllib.loads(source)
        except tomllib.TOMLDecodeError:
            continue
        profile = table(table(config, "profiles"), text(config, "profile"))
        limit = number(profile, _LIMIT_SETTING) or number(config, _LIMIT_SETTING)
        if limit > 0:
            return limit
    return 0


def _patched_files(patch: str) -> str:
    headers = [line for line in patch.split("\n") if line.startswith("*** ") and " File: " in line]
    return ", ".join(header.partition(" File: ")[2] for header in headers)


class CodexHooks(Hooks):
    heard = ("SessionStart", "UserPromptSubmit", "PostToolUse")
    knows_pane = False  # Under the shared daemon, every hook sees the pane of the first session.
    exit_seconds = 2  # It kills the hook after 3.
    usage_mark = b'"last_token_usage"'
    compaction_mark = b'"compacted"'

    def translate(self, name: str, payload: Fields) -> Fields | None:
        if name in ("SessionStart", "Stop"):
            remember_folder_in_use("CODEX_HOME", ".codex")
        tool, arguments = text(payload, "tool_name"), table(payload, "tool_input")
        match name:
            case "PreToolUse" if tool == QUESTION_TOOL:
                return question_record(arguments)
            case "PermissionRequest" if tool == "apply_patch":
                return permission_record(tool, _patched_files(text(arguments, "command")))
            case "PermissionRequest":
                return permission_record(tool, text(arguments, "command", "description"))
            case "SessionStart":
                return {"event": _STARTS.get(text(payload, "source"), "started")}
            case "Stop":
                return {"event": "stopped", "text": ending(text(payload, "last_assistant_message"))}
        return {"event": _EVENTS[name]} if name in _EVENTS else None

    def usage(self, record: Fields) -> tuple[int, int]:
        info = table(table(record, "payload"), "info")
        return number(table(info, "last_token_usage"), "total_tokens"), number(info, "model_context_window")

    def compaction_point(self, folder: str, tokens: int, window: int, model: str) -> int:
        # It records 95% of the model's window, and compacts at 90%. A setting can only lower that.
        highest = (window or _USUAL_WINDOW) * 90 // 95
        return min(_configured_limit(folder) or highest, highest)


HOOKS = CodexHooks()
