"""Copilot CLI asks before it runs a program by a path outside the project, so its skills use bare names."""

import os
import shutil

from sess.agents.copilot.hooks import HOOKS
from sess.agents.install.model import Installer, all_installers


class CopilotInstaller(Installer):
    def names_in_skills(self, program: str) -> tuple[str, str]:
        folders = [os.path.realpath(installer.skills_folders[0]) for installer in all_installers()]
        is_own_folder = folders.count(os.path.realpath(self.skills_folders[0])) == 1  # It may be a link.
        found = [os.path.realpath(shutil.which(name) or "/") for name in ("sess", "sess-read")]
        if is_own_folder and found == [os.path.realpath(program), f"{os.path.realpath(program)}-read"]:
            return "sess", "sess-read"
        return super().names_in_skills(program)


INSTALLER = CopilotInstaller(HOOKS)
