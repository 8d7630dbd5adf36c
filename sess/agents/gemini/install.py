"""Gemini CLI ignores a skill's `allowed-tools`, so a policy allows the commands that only read.

See https://github.com/google-gemini/gemini-cli/blob/main/docs/reference/policy-engine.md
"""

import json
import re
from pathlib import Path

from sess.agents.gemini.hooks import HOOKS
from sess.agents.install.model import Installer

# The command is matched as a JSON string, so `"` is its end. The client refuses a repeated group.
_WITH_ANY_ARGUMENTS = '(?:status|show|find|card list|card show|resume --peek|close --dry-run)[ "]'
_LISTINGS = '(?:needs|needs --json|list|list --json|list --recent|list --format markdown)"'
_POLICY = """\
# It has the lowest priority, and the file's name loses any tie, so each rule of yours outranks it.
[[rule]]
toolName = "run_shell_command"
commandRegex = {}
decision = "allow"
priority = 0
modes = ["default", "autoEdit"]
interactive = true
# """


class GeminiInstaller(Installer):
    def policies(self, sess: str) -> dict[Path, str | None]:
        path = self.path.parent / "policies/zz-sess.toml"
        if any(self.path.parent.glob("extensions/*/policies")):  # Ours would outrank their denials.
            return {path: None}
        program = re.escape(json.dumps(sess, ensure_ascii=False)[1:-1])
        regex = f"{program} (?:{_WITH_ANY_ARGUMENTS}|{_LISTINGS})"
        return {path: _POLICY.format(json.dumps(regex, ensure_ascii=False))}


INSTALLER = GeminiInstaller(HOOKS)
