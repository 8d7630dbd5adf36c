"""Where OpenCode takes a plugin and skills."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from sess.agents.install.model import Installer, Obstacle, is_same_program
from sess.agents.opencode.storage import xdg_folder
from sess.base.errors import SessError

_TEMPLATE = Path(__file__).with_name("plugin.js")
_PROGRAM = re.compile(r'^const SESS = ("(?:[^"\\\n]|\\["\\]|\\u[0-9a-f]{4})*")', re.MULTILINE)


def _home() -> Path:
    return Path(xdg_folder("XDG_CONFIG_HOME", "~/.config"))


class Plugin:
    """The `HookFile` of OpenCode, which is a file that holds nothing but our plugin."""

    @property
    def path(self) -> Path:
        return _home() / "plugins/sess.js"

    @property
    def events(self) -> list[str]:
        return ["chat.message", "tool.execute.*", "permission.*", "question.asked", "session.*"]

    def programs(self, text: str) -> list[str]:
        return [json.loads(quoted, strict=False) for quoted in _PROGRAM.findall(text)]

    def with_hooks(self, text: str, program: str, newline: str) -> str:
        installed = self.programs(text)
        if text.strip() and not installed:
            raise SessError(f"{self.path} is not from sess.", "Rename it, then run `sess setup`.")
        if installed and is_same_program(installed[0], program):
            program = installed[0]
        return _TEMPLATE.read_text("utf-8").replace("\n", newline).replace('"{sess}"', json.dumps(program))

    def empty_parts(self, text: str) -> dict[str, str]:
        return {}

    def without_hooks(self, text: str, empty_parts: Mapping[str, str], newline: str) -> str:
        return ""


def _switched_off(project: Path) -> Obstacle | None:
    if os.environ.get("OPENCODE_PURE", "").lower() in ("1", "true"):
        return Obstacle("`OPENCODE_PURE` switches plugins off", "Unset that variable.")
    return None


INSTALLER = Installer(
    name="opencode",
    title="OpenCode",
    home_variable="OPENCODE_CONFIG_DIR",
    home=_home,
    hooks=Plugin(),
    skills_folder=lambda: Path.home() / ".agents/skills",
    afterwards=("Restart OpenCode, which loads its plugins as it starts.",),
    switched_off=_switched_off,
)
