"""OpenCode takes a plugin, in a file that holds nothing else."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from sess.agents.install.model import Installer, expanded, is_same_program
from sess.agents.opencode.hooks import HOOKS
from sess.base.errors import SessError

_TEMPLATE = Path(__file__).with_name("plugin.js")
_PROGRAM = re.compile(r'^const SESS = ("(?:[^"\\\n]|\\["\\]|\\u[0-9a-f]{4})*")', re.MULTILINE)


def _as_written(plugin: str) -> list[str]:
    """Return the path of `sess` in our plugin, or nothing for another's."""
    return [json.loads(quoted, strict=False) for quoted in _PROGRAM.findall(plugin)]


class PluginInstaller(Installer):
    def programs(self, text: str) -> list[str]:
        return [expanded(path) for path in _as_written(text)]

    def with_hooks(self, text: str, program: str, newline: str) -> str:
        installed = _as_written(text)
        if text.strip() and not installed:
            raise SessError(f"{self.path} is not from sess.", "Rename it, then run `sess setup`.")
        if installed and is_same_program(expanded(installed[0]), program):
            program = installed[0]
        return _TEMPLATE.read_text("utf-8").replace("\n", newline).replace('"{sess}"', json.dumps(program))

    def empty_parts(self, text: str) -> dict[str, str]:
        return {}

    def without_hooks(self, text: str, empty_parts: Mapping[str, str], newline: str) -> str:
        return ""


INSTALLER = PluginInstaller(HOOKS)
