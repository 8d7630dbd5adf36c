"""Copilot CLI's hook events, and the point at which it compacts.

A hook that is registered under Claude Code's name for an event gets Claude Code's spelling of the payload.
No hook is needed for a prompt that opens, since the transcript shows it at once.
"""

from sess.agents.config_folders import folder_in_use, remember_folder_in_use
from sess.agents.hooks.model import Fields, Hooks, dump, number, table, text

HOME = ("COPILOT_HOME", ".copilot")
QUESTION_TOOL, PLAN_TOOL = "ask_user", "exit_plan_mode"
EVENTS = {
    "SessionStart": "started",
    "UserPromptSubmit": "prompted",
    "PreToolUse": "working",
    "PostToolUse": "working",
    "PostToolUseFailure": "working",
    "Stop": "stopped",
    "PreCompact": "compacting",
    "SessionEnd": "ended",
}
_DEFAULT_WINDOW = 128_000
_COMPACTS_AT = 0.8  # Of the window. It starts then, in the background.


def context_use(usage: Fields) -> tuple[int, int]:
    """Return the tokens in context and the window's size by one model call, or zeros for a side call."""
    if usage.get("interactionType", "conversation-agent") != "conversation-agent":
        return 0, 0
    return number(usage, "inputTokens"), number(usage, "maxPromptTokens")


class CopilotHooks(Hooks):
    heard = ("SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure")
    after_tool = ("PostToolUse", "PostToolUseFailure")
    reports_compaction = False
    usage_mark = b'"type":"session.usage_record"'
    compaction_mark = b'"type":"session.compaction_complete","data":{"success":true'

    def translate(self, name: str, payload: Fields) -> Fields | None:
        if name not in EVENTS:
            return None
        if name == "SessionStart":
            remember_folder_in_use(*HOME)
        is_resume = name == "SessionStart" and payload.get("source") == "resume"
        session_id = text(payload, "parent_agent_id", "session_id")  # A subagent has an id of its own.
        transcript = f"{folder_in_use(*HOME)}/session-state/{session_id}/events.jsonl"
        return {
            "event": "resumed" if is_resume else EVENTS[name],
            "session": session_id,
            "transcript": transcript,
        }

    def prompt(self, payload: Fields) -> str:
        """A skill's whole text comes as the prompt, and is not the person's."""
        prompt = text(payload, "prompt")
        return "" if "<skill-context" in prompt else prompt

    def reply(self, payload: Fields, context: str) -> bytes:
        return dump({"additionalContext": context})

    def usage(self, record: Fields) -> tuple[int, int]:
        return (0, 0) if "agentId" in record else context_use(table(table(record, "data"), "usage"))

    def compaction_point(self, folder: str, tokens: int, window: int, model: str) -> int:
        return int((window or _DEFAULT_WINDOW) * _COMPACTS_AT)


HOOKS = CopilotHooks()
