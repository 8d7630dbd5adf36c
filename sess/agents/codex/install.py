"""Codex runs a hook only in the form that the person has trusted, and only the person may trust one."""

import hashlib
import json
import re
import tomllib
from pathlib import Path

from sess.agents.codex.hooks import HOOKS, HOW_TO_TRUST
from sess.agents.hooks.fields import Fields, table
from sess.agents.hooks.model import Obstacle
from sess.agents.install.model import Hook, Installer
from sess.base.errors import SessError
from sess.base.files import TextFile, read_utf8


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


def _read_config(path: Path) -> Fields:
    try:
        return tomllib.loads((read_utf8(path) or TextFile()).text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SessError(f"{path} is not valid TOML: {error}.", "Correct that line.") from error


class CodexInstaller(Installer):
    def unreviewed(self, project: str) -> Obstacle | None:
        _read_config(Path(project, ".codex/config.toml"))  # Codex does not start if that is invalid.
        reviews = table(table(_read_config(Path(HOOKS.home(), "config.toml")), "hooks"), "state")
        real_path = self.path.parent.resolve() / self.path.name
        for hook in self.find(self.read().raw):
            place = f"{_snake_case(hook.event)}:{hook.group}:{hook.position}"
            review = table(reviews, f"{real_path}:{place}") or table(reviews, f"{self.path}:{place}")
            if review.get("enabled") is False:
                return f"the {hook.event} hook is switched off", "Switch it on under `/hooks` in codex."
            if not review.get("trusted_hash"):
                return "not trusted yet", HOW_TO_TRUST
            if review["trusted_hash"] != trust_hash(hook):
                return "changed since you trusted them", HOW_TO_TRUST
        return None


INSTALLER = CodexInstaller(HOOKS)
