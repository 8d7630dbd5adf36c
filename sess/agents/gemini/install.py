"""Where Gemini CLI takes hooks and skills."""

from pathlib import Path

from sess.agents.gemini.hooks import QUESTION_TOOL, SHELL_TOOL, settings_files
from sess.agents.gemini.storage import user_folder
from sess.agents.hooks.log import read_file
from sess.agents.hooks.model import parse, table
from sess.agents.install.model import HOOK_SECONDS, Installer, Obstacle
from sess.agents.install.settings_hooks import SettingsHooks, Subscription
from sess.agents.install.splice import without_comments

_MILLISECONDS = HOOK_SECONDS * 1000
_ALWAYS = Subscription(_MILLISECONDS)
_SUBSCRIPTIONS = {
    "SessionStart": _ALWAYS,
    "BeforeAgent": _ALWAYS,
    "BeforeTool": Subscription(_MILLISECONDS, f"{QUESTION_TOOL}|{SHELL_TOOL}"),
    "Notification": _ALWAYS,
    "AfterTool": _ALWAYS,
    "AfterAgent": _ALWAYS,
    "PreCompress": Subscription(_MILLISECONDS, "manual"),
    "SessionEnd": _ALWAYS,
}


def _home() -> Path:
    return user_folder() / ".gemini"


def _switched_off(project: Path) -> Obstacle | None:
    for path in settings_files(str(project)):
        source = without_comments(read_file(path).decode(errors="replace"))
        config = table(parse(source.encode()), "hooksConfig")
        if config.get("enabled") is False:
            return Obstacle("`hooksConfig.enabled` is off", f"Remove it from {path}.")
        if " hook gemini" in str(config.get("disabled")):  # A hook with no name is listed by its command.
            return Obstacle("`hooksConfig.disabled` lists them", f"Remove that entry from {path}.")
    return None


INSTALLER = Installer(
    name="gemini",
    title="Gemini CLI",
    home_variable="GEMINI_CLI_HOME",
    home=_home,
    hooks=SettingsHooks("gemini", lambda: _home() / "settings.json", _SUBSCRIPTIONS, allows_comments=True),
    skills_folder=lambda: user_folder() / ".agents/skills",
    afterwards=("Start a new session. Hooks and skills work only in folders that you trust.",),
    switched_off=_switched_off,
)
