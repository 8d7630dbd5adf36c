"""Copilot CLI's hooks, and the point at which it compacts.

A hook that is registered under Claude Code's name for an event gets Claude Code's spelling of the payload.
No hook is needed for a prompt that opens, since the transcript shows it at once.
"""

from collections.abc import Mapping

from sess.agents.hooks.fields import Fields, dump, number, table, text
from sess.agents.hooks.model import SHARED_SKILLS, Hooks

HOME = ("COPILOT_HOME", ".copilot")
QUESTION_TOOL, PLAN_TOOL = "ask_user", "exit_plan_mode"
_DEFAULT_WINDOW = 128_000


def context_use(usage: Fields) -> tuple[int, int]:
    """Return the tokens in context and the window's size by one model call, or zeros for a side call."""
    if usage.get("interactionType", "conversation-agent") != "conversation-agent":
        return 0, 0
    return number(usage, "inputTokens"), number(usage, "maxPromptTokens")


class CopilotHooks(Hooks):
    agent, home_variable = "copilot", "COPILOT_HOME"
    hooks_file = "hooks/sess.json"
    settings_files = (
        "{project}/.github/copilot/settings.local.json",
        "{project}/.github/copilot/settings.json",
        "{home}/settings.json",
    )
    skills_folders = ("{home}/skills", SHARED_SKILLS)  # It reads both, and prefers its own.
    must_succeed = True
    how_to_debug = "open `/env` in it"
    events: Mapping[str, str] = {**Hooks.events, "PostToolUseFailure": "after_command"}
    matchers: Mapping[str, str] = {"PreToolUse": "Bash"}
    reports_compaction = False
    usage_mark = b'"type":"session.usage_record"'
    compaction_mark = b'"type":"session.compaction_complete","data":{"success":true'

    def translate(self, meaning: str, payload: Fields) -> Fields | None:
        session_id = text(payload, "parent_agent_id", "session_id")  # A subagent has an id of its own.
        transcript = f"{self.home()}/session-state/{session_id}/events.jsonl"
        record = super().translate(meaning, payload) or {}
        return record | {"session": session_id, "transcript": transcript}

    def reply(self, payload: Fields, context: str) -> bytes:
        return dump({"additionalContext": context})

    def usage(self, record: Fields) -> tuple[int, int]:
        return (0, 0) if "agentId" in record else context_use(table(table(record, "data"), "usage"))

    def compaction_point(self, folder: str, tokens: int, window: int, model: str) -> int:
        return int((window or _DEFAULT_WINDOW) * 0.8)  # It starts then, in the background.


HOOKS = CopilotHooks()
