"""Where Codex takes hooks and skills. Only the person may trust a hook or lift the sandbox."""

import re
from collections.abc import Sequence
from pathlib import Path

from sess.agents.codex.hooks import QUESTION_TOOL
from sess.agents.codex.storage import home
from sess.agents.hooks.model import Fields, table
from sess.agents.install.model import HOOK_SECONDS, Installer, Obstacle, Subscription
from sess.base.errors import SessError
from sess.base.files import read_text

_EXIT_SECONDS = 3  # The most that it allows a hook that delays an exit or an interrupt.
_TRUST = "Start codex and trust the hooks when it shows `Hooks need review`."


def _config() -> Fields:
    import tomllib

    path = home() / "config.toml"
    file = read_text(path)
    try:
        return tomllib.loads(file.text) if file else {}
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SessError(f"{path} is not valid TOML: {error}.", "Correct that line.") from error


def _obstacle(_settings: object, hooks: Sequence[tuple[str, int, int]]) -> Obstacle | None:
    config = _config()
    if table(config, "features").get("hooks") is False:
        return Obstacle("`features.hooks` is off", f"Remove it from {home() / 'config.toml'}.")
    reviewed = table(table(config, "hooks"), "state")
    for event, group, handler in hooks:
        spelling = re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()
        files = (INSTALLER.hooks_file, home().resolve() / INSTALLER.hooks_name)
        states = [table(reviewed, f"{file}:{spelling}:{group}:{handler}") for file in files]
        if not any(state.get("trusted_hash") and state.get("enabled") is not False for state in states):
            return Obstacle("not trusted yet", _TRUST)
    return None


INSTALLER: Installer = Installer(
    name="codex",
    title="Codex",
    home_variable="CODEX_HOME",
    home=home,
    hooks_name="hooks.json",
    subscriptions=(
        Subscription("SessionStart", HOOK_SECONDS),
        Subscription("UserPromptSubmit", HOOK_SECONDS),
        Subscription("PreToolUse", HOOK_SECONDS, QUESTION_TOOL),
        Subscription("PermissionRequest", HOOK_SECONDS),
        Subscription("PostToolUse", HOOK_SECONDS),
        Subscription("Stop", HOOK_SECONDS),
        Subscription("Interrupt", _EXIT_SECONDS),
        Subscription("PreCompact", HOOK_SECONDS),
        Subscription("PostCompact", HOOK_SECONDS),
        Subscription("SessionEnd", _EXIT_SECONDS),
    ),
    skills_folder=lambda: Path.home() / ".agents/skills",
    obstacle=_obstacle,
    afterwards=(
        f"{_TRUST} Until then none of them runs.",
        "sess stays inside its sandbox, so a close asks for your approval each time.",
    ),
)
