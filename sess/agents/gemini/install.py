"""Where Gemini CLI takes hooks and skills."""

from collections.abc import Mapping
from typing import Any

from sess.agents.gemini.hooks import QUESTION_TOOL
from sess.agents.gemini.storage import user_folder
from sess.agents.hooks.model import table
from sess.agents.install.model import HOOK_SECONDS, Installer, Obstacle, Subscription

_EVENTS = {
    "SessionStart": None,
    "BeforeAgent": None,
    "BeforeTool": QUESTION_TOOL,
    "Notification": None,
    "AfterTool": None,
    "AfterAgent": None,
    "PreCompress": "manual",
    "SessionEnd": None,
}


def _obstacle(settings: Mapping[str, Any], _hooks: object) -> Obstacle | None:
    if table(dict(settings), "hooksConfig").get("enabled") is False:
        return Obstacle("`hooksConfig.enabled` is off", f"Remove it from {INSTALLER.hooks_file}.")
    return None


INSTALLER: Installer = Installer(
    name="gemini",
    title="Gemini CLI",
    home_variable="GEMINI_CLI_HOME",
    home=lambda: user_folder() / ".gemini",
    hooks_name="settings.json",
    subscriptions=tuple(
        Subscription(event, HOOK_SECONDS * 1000, matcher) for event, matcher in _EVENTS.items()
    ),
    skills_folder=lambda: user_folder() / ".agents/skills",
    obstacle=_obstacle,
    afterwards=("Start a new session. Hooks and skills work only in folders that you trust.",),
    allows_comments=True,
)
