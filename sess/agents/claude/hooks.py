"""Claude Code's hooks, and the point at which it compacts."""

import os
from collections.abc import Iterator, Mapping

from sess.agents.hooks.fields import Fields, number, opening, table, text
from sess.agents.hooks.model import Hooks

_ERRORS = {"rate_limit": "rate_limited", "authentication_failed": "auth", "billing_error": "billing"}
_INPUT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_SMALL_WINDOW = 200_000
_DEFAULT_COMPACT_WINDOW = 400_000
_RESERVED_TOKENS = 33_000  # Measured: it compacts this far below its window.


class ClaudeHooks(Hooks):
    agent, home_variable = "claude", "CLAUDE_CONFIG_DIR"
    settings_files = (
        "{project}/.claude/settings.local.json",
        "{project}/.claude/settings.json",
        "{home}/settings.json",
    )
    skills_folders = ("{home}/skills",)
    events: Mapping[str, str] = {
        **Hooks.events,
        "PermissionRequest": "asked",
        "Notification": "asked",
        "PostToolUseFailure": "after_command",
        "StopFailure": "failed",
    }
    matchers: Mapping[str, str] = {"PreToolUse": "AskUserQuestion|Bash", "Notification": "permission_prompt"}
    question_tool = "AskUserQuestion"
    usage_mark = b'"usage"'
    compaction_mark = b'"compact_boundary"'

    def settings(self, project: str, key: str) -> Iterator[tuple[str, Fields]]:
        return super().settings(os.environ.get("CLAUDE_PROJECT_DIR") or project, key)

    def translate(self, meaning: str, payload: Fields) -> Fields | None:
        if _is_from_another_client(payload):
            return None
        is_notice = payload.get("hook_event_name") == "Notification"
        if is_notice and payload.get("notification_type") != "permission_prompt":
            return None
        if payload.get("is_interrupt"):
            meaning = "interrupted"
        record = super().translate(meaning, payload) or {}
        if meaning == "failed":
            message = text(payload, "last_assistant_message")
            otherwise = "overloaded" if "overloaded" in message.lower() else "api_error"
            record |= {"error": _ERRORS.get(text(payload, "error"), otherwise), "text": opening(message)}
        window = number(table(payload, "context_window"), "context_window_size")
        return record | {"window": window, "model": text(payload, "model")[:100]}

    def usage(self, record: Fields) -> tuple[int, int]:
        if record.get("type") != "assistant" or record.get("isSidechain"):
            return 0, 0
        usage = table(table(record, "message"), "usage")
        return sum(number(usage, key) for key in _INPUT_TOKENS), 0

    def compaction_point(self, folder: str, tokens: int, window: int, model: str) -> int:
        point = _count(os.environ.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW")) or self._configured(folder, model)
        if not point:
            may_be_small = not window and tokens <= _SMALL_WINDOW  # The transcript does not say.
            point = _SMALL_WINDOW if may_be_small else _DEFAULT_COMPACT_WINDOW
        point = min(point, window or point)
        percent = _count(os.environ.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"))
        if 0 < percent < 100:
            return point * percent // 100
        if 2 * _RESERVED_TOKENS < point < _SMALL_WINDOW:  # Here the reserve can be over a quarter of it.
            return point - _RESERVED_TOKENS
        return point

    def _configured(self, folder: str, model: str) -> int:
        """Return the `autoCompactWindow` in force, or 0 if it is unset or "auto"."""
        for _, settings in self.settings(folder, "autoCompactWindow"):
            by_model = table(settings, "modelSettings")
            # `/autocompact` saves under the model's name, which also matches its longer spellings.
            names = sorted((name for name in by_model if name in model), key=len, reverse=True)
            for scope in [*(table(by_model, name) for name in names), settings]:
                if "autoCompactWindow" in scope:
                    return _count(scope["autoCompactWindow"])
        return 0


def _is_from_another_client(payload: Fields) -> bool:
    """Cursor and Copilot CLI also run the hooks that they find in Claude Code's settings."""
    if "cursor_version" in payload or "conversation_id" in payload:
        return True
    return "COPILOT_PROJECT_DIR" in os.environ or text(payload, "transcript_path").endswith("/events.jsonl")


def _count(value: object) -> int:
    """Return a number that is written as 200000, "200k" or "1m", and 0 for anything else."""
    digits = str(value).strip().lower().replace("k", "000").replace("m", "000000")
    return int(digits) if digits.isdecimal() else 0


HOOKS = ClaudeHooks()
