"""Copilot CLI's hooks, and the point at which it compacts.

A hook that is registered under Claude Code's name for an event gets Claude Code's spelling of the payload.
No hook is needed for a prompt that opens, since the transcript shows it at once.
"""

import re
from collections.abc import Mapping

from sess.agents.hooks.log import Fields, dump, number, read_file, table, text
from sess.agents.hooks.model import Hooks

HOME = ("COPILOT_HOME", ".copilot")
QUESTION_TOOL, PLAN_TOOL = "ask_user", "exit_plan_mode"
_DEFAULT_WINDOW = 128_000
_PLAIN_ARGUMENTS = r"""(?: (?:[\w./:=,-]+|'[^']*'|"[^"$`\\!]*"))*"""  # A shell runs no part of these.


def context_use(usage: Fields) -> tuple[int, int]:
    """Return the tokens in context and the window's size by one model call, or zeros for a side call."""
    if usage.get("interactionType", "conversation-agent") != "conversation-agent":
        return 0, 0
    return number(usage, "inputTokens"), number(usage, "maxPromptTokens")


def _denies_any_tool() -> bool:
    """Return whether the client was started with a denial, which a hook's permission would overrule."""
    from sess.base import processes

    words = [word for pid in processes.ancestors() for word in processes.command_line(pid)]
    return any(word.startswith("--deny-tool") for word in words)


class CopilotHooks(Hooks):
    agent, home_variable = "copilot", "COPILOT_HOME"
    hooks_file = "hooks/sess.json"
    settings_files = (
        "{project}/.github/copilot/settings.local.json",
        "{project}/.github/copilot/settings.json",
        "{home}/settings.json",
    )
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
        return {
            **(super().translate(meaning, payload) or {}),
            "session": session_id,
            "transcript": transcript,
        }

    def prompt(self, payload: Fields) -> str:
        """A skill's whole text comes as the prompt, and is not the person's."""
        prompt = text(payload, "prompt")
        return "" if "<skill-context" in prompt else prompt

    def reply(self, payload: Fields, context: str) -> bytes:
        return dump({"additionalContext": context})

    def permit(self, payload: Fields, memo: Fields) -> bytes:
        """Apply the `allowed-tools` of this turn's skill. The client can allow only all of `sess`."""
        meaning, arguments = self.meaning(payload), table(payload, "tool_input")
        if meaning == "prompted":
            invoked = re.search(r'<skill-context name="([\w-]+)"', text(payload, "prompt"))
            memo["skill"] = invoked[1] if invoked else ""
        elif meaning == "after_command" and text(payload, "tool_name").lower() == "skill":
            memo["skill"] = text(arguments, "skill")
        is_shell_call = meaning == "before_command" and self.shell_call(payload)
        if is_shell_call and self._allows(text(memo, "skill"), text(arguments, "command")):
            return dump({"permissionDecision": "allow"})
        return b""

    def _allows(self, skill: str, command: str) -> bool:
        if not re.fullmatch(r"sess-[a-z]+", skill):
            return False
        page = read_file(f"{self.skills_folder()}/{skill}/SKILL.md").decode(errors="replace")
        for allowed, takes_more in re.findall(r'(?m)^  - "Bash\((.+?)(:\*)?\)"$', page.partition("\n---")[0]):
            if re.fullmatch(re.escape(allowed) + (_PLAIN_ARGUMENTS if takes_more else ""), command.strip()):
                return not _denies_any_tool()
        return False

    def usage(self, record: Fields) -> tuple[int, int]:
        return (0, 0) if "agentId" in record else context_use(table(table(record, "data"), "usage"))

    def compaction_point(self, folder: str, tokens: int, window: int, model: str) -> int:
        return int((window or _DEFAULT_WINDOW) * 0.8)  # It starts then, in the background.


HOOKS = CopilotHooks()
