"""Where Codex takes hooks and skills. Only the person may trust a hook or lift the sandbox."""

import hashlib
import json
import re
import tomllib
from pathlib import Path

from sess.agents.codex.hooks import HOOKS, QUESTION_TOOL, settings_files
from sess.agents.codex.storage import home
from sess.agents.hooks.model import Fields, table
from sess.agents.install.model import HOOK_SECONDS, Installer, Obstacle
from sess.agents.install.settings_hooks import Hook, SettingsHooks, Subscription
from sess.base.errors import SessError
from sess.base.files import TextFile, read_utf8

_ALWAYS = Subscription(HOOK_SECONDS)
_BRIEFLY = Subscription(3)  # The most that it allows a hook that delays an exit or an interrupt.
_SUBSCRIPTIONS = {
    "SessionStart": _ALWAYS,
    "UserPromptSubmit": _ALWAYS,
    "PreToolUse": Subscription(HOOK_SECONDS, f"{QUESTION_TOOL}|{HOOKS.shell_tool}"),
    "PermissionRequest": _ALWAYS,
    "PostToolUse": _ALWAYS,
    "Stop": _ALWAYS,
    "Interrupt": _BRIEFLY,
    "PreCompact": _ALWAYS,
    "PostCompact": _ALWAYS,
    "SessionEnd": _BRIEFLY,
}
_HOOK_FILE = SettingsHooks("codex", lambda: home() / "hooks.json", _SUBSCRIPTIONS)
_TRUST = "Start codex and trust the hooks when it shows `Hooks need review`."


def _read_config(path: Path) -> Fields:
    file = read_utf8(path) or TextFile()
    try:
        return tomllib.loads(file.text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SessError(f"{path} is not valid TOML: {error}.", "Correct that line.") from error


def _switched_off(project: Path) -> Obstacle | None:
    for path in settings_files(str(project)):
        features = table(_read_config(Path(path)), "features")
        for name in ("hooks", "codex_hooks"):
            if features.get(name) is False:
                return Obstacle(f"`features.{name}` is off", f"Remove it from {path}.")
    return None


def _snake_case(event: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()


def trust_hash(hook: Hook) -> str:
    """Return the hash that Codex stores when the person trusts this hook. Any edit of the hook changes it.

    See https://github.com/openai/codex/blob/main/codex-rs/hooks/src/engine/discovery.rs
    """
    identity = {"event_name": _snake_case(hook.event), "hooks": [{"async": False, **hook.handler}]}
    if hook.matcher:
        identity["matcher"] = hook.matcher
    canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(canonical.encode(errors='replace')).hexdigest()}"


def _unreviewed() -> Obstacle | None:
    reviews = table(table(_read_config(home() / "config.toml"), "hooks"), "state")
    path = _HOOK_FILE.path
    for hook in _HOOK_FILE.find((read_utf8(path) or TextFile()).raw):
        place = f"{_snake_case(hook.event)}:{hook.group}:{hook.position}"
        review = table(reviews, f"{home().resolve() / path.name}:{place}") or table(
            reviews, f"{path}:{place}"
        )
        if review.get("enabled") is False:
            return Obstacle(f"the {hook.event} hook is switched off", "Switch it on under `/hooks` in codex.")
        if not review.get("trusted_hash"):
            return Obstacle("not trusted yet", _TRUST)
        if review["trusted_hash"] != trust_hash(hook):
            return Obstacle("changed since you trusted them", _TRUST)
    return None


INSTALLER = Installer(
    name="codex",
    title="Codex",
    home_variable="CODEX_HOME",
    home=home,
    hooks=_HOOK_FILE,
    skills_folder=lambda: Path.home() / ".agents/skills",
    afterwards=(
        f"{_TRUST} Until then none of them runs.",
        "sess stays inside its sandbox, so a close asks for your approval each time.",
    ),
    switched_off=_switched_off,
    unreviewed=_unreviewed,
)
