"""Copilot CLI asks before it runs a program by a path outside the project, so its skills use bare names."""

import os
import shutil

from sess.agents.copilot.hooks import HOOKS
from sess.agents.install.model import Installer, is_same_program


class CopilotInstaller(Installer):
    def names_in_skills(self, program: str) -> tuple[str, str]:
        beside_program = f"{os.path.realpath(program)}-read"
        if _is_on_path("sess", program) and _is_on_path("sess-read", beside_program):
            return "sess", "sess-read"
        return super().names_in_skills(program)


def _is_on_path(name: str, program: str) -> bool:
    found = shutil.which(name)
    return found is not None and is_same_program(found, program)


INSTALLER = CopilotInstaller(HOOKS)
