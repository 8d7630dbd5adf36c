"""Where Claude Code takes hooks and skills."""

from pathlib import Path

from sess.agents.claude.hooks import HOOKS, PERMISSION_NOTICE, QUESTION_TOOL, settings_files
from sess.agents.config_folders import folder_in_use
from sess.agents.hooks.log import read_file
from sess.agents.hooks.model import parse
from sess.agents.install.model import HOOK_SECONDS, Installer, Obstacle
from sess.agents.install.settings_hooks import SettingsHooks, Subscription

_ALWAYS = Subscription(HOOK_SECONDS)
_SUBSCRIPTIONS = {
    "SessionStart": _ALWAYS,
    "UserPromptSubmit": _ALWAYS,
    "PreToolUse": Subscription(HOOK_SECONDS, f"{QUESTION_TOOL}|{HOOKS.shell_tool}"),
    "PermissionRequest": _ALWAYS,
    "Notification": Subscription(HOOK_SECONDS, PERMISSION_NOTICE),
    "PostToolUse": _ALWAYS,
    "PostToolUseFailure": _ALWAYS,
    "Stop": _ALWAYS,
    "StopFailure": _ALWAYS,
    "PreCompact": _ALWAYS,
    "SessionEnd": _ALWAYS,
}


def config_folder() -> Path:
    return Path(folder_in_use("CLAUDE_CONFIG_DIR", ".claude"))


def _switched_off(project: Path) -> Obstacle | None:
    for path in settings_files(str(project)):
        is_disabled = parse(read_file(path)).get("disableAllHooks")
        if is_disabled is True:
            return Obstacle("`disableAllHooks` is set", f"Remove it from {path}.")
        if is_disabled is False:
            break
    return None


INSTALLER = Installer(
    name="claude",
    title="Claude Code",
    home_variable="CLAUDE_CONFIG_DIR",
    home=config_folder,
    hooks=SettingsHooks("claude", lambda: config_folder() / "settings.json", _SUBSCRIPTIONS),
    skills_folder=lambda: config_folder() / "skills",
    afterwards=("Start a new session, then try /sess-status.",),
    switched_off=_switched_off,
)
