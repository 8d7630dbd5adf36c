"""Where Copilot CLI takes hooks and skills."""

from pathlib import Path

from sess.agents.config_folders import folder_in_use
from sess.agents.copilot.hooks import EVENTS, HOME, HOOKS
from sess.agents.hooks.log import read_file
from sess.agents.hooks.model import parse
from sess.agents.install.model import HOOK_SECONDS, Installer, Obstacle
from sess.agents.install.settings_hooks import SettingsHooks, Subscription
from sess.agents.install.splice import without_comments

_SUBSCRIPTIONS = dict.fromkeys(EVENTS, Subscription(HOOK_SECONDS))
_SUBSCRIPTIONS["PreToolUse"] = Subscription(HOOK_SECONDS, HOOKS.shell_tool)


def _home() -> Path:
    return Path(folder_in_use(*HOME))


def _switched_off(project: Path) -> Obstacle | None:
    folder = project / ".github/copilot"
    for path in (folder / "settings.local.json", folder / "settings.json", _home() / "settings.json"):
        source = without_comments(read_file(str(path)).decode(errors="replace"))
        is_disabled = parse(source.encode()).get("disableAllHooks")
        if is_disabled is True:
            return Obstacle("`disableAllHooks` is set", f"Remove it from {path}.")
        if is_disabled is False:
            break
    return None


INSTALLER = Installer(
    name="copilot",
    title="Copilot CLI",
    home_variable="COPILOT_HOME",
    home=_home,
    # It denies a command whose hook fails, as every one would once `sess` is uninstalled.
    hooks=SettingsHooks("copilot", lambda: _home() / "hooks/sess.json", _SUBSCRIPTIONS, must_succeed=True),
    skills_folder=lambda: Path.home() / ".agents/skills",
    afterwards=("Start a new session, then try /sess-status.",),
    switched_off=_switched_off,
)
