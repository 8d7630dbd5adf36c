"""Where Claude Code takes hooks and skills."""

from collections.abc import Mapping
from typing import Any

from sess.agents.claude.hooks import PERMISSION_NOTICE, QUESTION_TOOL
from sess.agents.claude.registry import config_folder
from sess.agents.install.model import HOOK_SECONDS, Installer, Obstacle, Subscription

_EVENTS = {
    "SessionStart": None,
    "UserPromptSubmit": None,
    "PreToolUse": QUESTION_TOOL,
    "PermissionRequest": None,
    "Notification": PERMISSION_NOTICE,
    "PostToolUse": None,
    "PostToolUseFailure": None,
    "Stop": None,
    "StopFailure": None,
    "PreCompact": None,
    "SessionEnd": None,
}


def _obstacle(settings: Mapping[str, Any], _hooks: object) -> Obstacle | None:
    if settings.get("disableAllHooks") is True:
        return Obstacle("`disableAllHooks` is set", f"Remove it from {INSTALLER.hooks_file}.")
    return None


INSTALLER: Installer = Installer(
    name="claude",
    title="Claude Code",
    home_variable="CLAUDE_CONFIG_DIR",
    home=config_folder,
    hooks_name="settings.json",
    subscriptions=tuple(Subscription(event, HOOK_SECONDS, matcher) for event, matcher in _EVENTS.items()),
    skills_folder=lambda: config_folder() / "skills",
    obstacle=_obstacle,
    afterwards=("Start a new session, then try /sess-status.",),
)
