"""Claude Code's hook events, and the point at which it compacts."""

import os

from sess.agents.config_folders import remember_folder_in_use
from sess.agents.hooks.excerpts import ending, opening, permission_record, question_record
from sess.agents.hooks.log import read_file
from sess.agents.hooks.model import Fields, Hooks, number, parse, table, text

QUESTION_TOOL = "AskUserQuestion"
PERMISSION_NOTICE = "permission_prompt"

_EVENTS = {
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

_SMALL_WINDOW = 200_000
_DEFAULT_COMPACT_WINDOW = 400_000
_RESERVED_TOKENS = 33_000  # Measured: it compacts this far below its window.


def settings_files(folder: str) -> list[str]:
    """Return the settings files that apply to a session in `folder`, the strongest first."""
    project = os.environ.get("CLAUDE_PROJECT_DIR") or folder
    home = os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")
    return [
        f"{project}/.claude/settings.local.json",
        f"{project}/.claude/settings.json",
        f"{home}/settings.json",
    ]


def _token_count(value: object) -> int:
    """Return a size that is written as 200000, "200k" or "1m", and 0 for anything else."""
    digits = str(value).strip().lower().replace("k", "000").replace("m", "000000")
    return int(digits) if digits.isdecimal() else 0


def _configured_window(folder: str, model: str) -> int:
    """Return the `autoCompactWindow` in force, or 0 if it is unset or "auto"."""
    from_environment = _token_count(os.environ.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW"))
    if from_environment:
        return from_environment
    for path in settings_files(folder):
        settings = parse(read_file(path))
        by_model = table(settings, "modelSettings")
        # `/autocompact` saves under the model's name, which also matches its longer spellings.
        names = sorted((name for name in by_model if name in model), key=len, reverse=True)
        for scope in [*(table(by_model, name) for name in names), settings]:
            if "autoCompactWindow" in scope:
                return _token_count(scope["autoCompactWindow"])
    return 0


def _is_from_another_client(payload: Fields) -> bool:
    """Cursor and Copilot CLI also run the hooks that they find in Claude Code's settings."""
    if "cursor_version" in payload or "COPILOT_PROJECT_DIR" in os.environ:
        return True
    return text(payload, "transcript_path").endswith("/events.jsonl")  # Copilot CLI's name for it.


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
    return {"event": _EVENTS[name]} if name in _EVENTS else None


class ClaudeHooks(Hooks):
    heard = ("SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure")
    after_tool = ("PostToolUse", "PostToolUseFailure")
    usage_mark = b'"usage"'
    compaction_mark = b'"compact_boundary"'

    def translate(self, name: str, payload: Fields) -> Fields | None:
        if name in ("SessionStart", "Stop"):
            remember_folder_in_use("CLAUDE_CONFIG_DIR", ".claude")
        record = _record(name, payload)
        if record is None or _is_from_another_client(payload):
            return None
        window = number(table(payload, "context_window"), "context_window_size")
        return {**record, "window": window, "model": text(payload, "model")[:100]}

    def usage(self, record: Fields) -> tuple[int, int]:
        if record.get("type") != "assistant" or record.get("isSidechain"):
            return 0, 0
        usage = table(table(record, "message"), "usage")
        return sum(number(usage, key) for key in _INPUT_TOKENS), 0

    def compaction_point(self, folder: str, tokens: int, window: int, model: str) -> int:
        point = _configured_window(folder, model)
        if not point:
            may_be_small = not window and tokens <= _SMALL_WINDOW  # The transcript does not say.
            point = _SMALL_WINDOW if may_be_small else _DEFAULT_COMPACT_WINDOW
        if window:
            point = min(point, window)
        percent = _token_count(os.environ.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"))
        if 0 < percent < 100:
            return point * percent // 100
        if 2 * _RESERVED_TOKENS < point < _SMALL_WINDOW:  # Here the reserve can be over a quarter of it.
            return point - _RESERVED_TOKENS
        return point


HOOKS = ClaudeHooks()
