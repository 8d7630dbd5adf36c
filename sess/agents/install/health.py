"""Whether each client is set up, and if not, what would fix it."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

from sess.agents.hooks.db import Key
from sess.agents.hooks.state import HookState
from sess.agents.install.hooks import our_hooks, parse_settings
from sess.agents.install.model import Installer
from sess.agents.install.plan import as_installed, installed_hooks
from sess.agents.install.skills import PAGE, is_untouched, skill_pages
from sess.base.errors import SessError
from sess.base.files import TextFile, read_bytes, read_text
from sess.base.text import age, count, listing

_VERSION_SECONDS = 10


class Finding(NamedTuple):
    """`missing` costs a feature, `broken` makes something fail, and `absent` does not apply."""

    name: str
    status: Literal["ok", "absent", "missing", "broken"]
    detail: str
    fix: str | None = None


def version_of(*command: str) -> str | None:
    """None where the program is not installed."""
    if not shutil.which(command[0]):
        return None
    with suppress(OSError, subprocess.TimeoutExpired):
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_VERSION_SECONDS
        )
        if found := re.search(rb"\d+\.\d[\w.-]*", done.stdout[:200]):
            return found[0].decode()
    return "version unknown"


def _setup(installer: Installer) -> str:
    return f"Run `sess setup --agent {installer.name}`."


def _hooks(installer: Installer, states: Mapping[Key, HookState]) -> Finding:
    name = f"{installer.title} hooks"
    settings = parse_settings(installer, (read_text(installer.hooks_file) or TextFile()).raw)
    hooks = our_hooks(installer, settings)
    if not hooks:
        return Finding(name, "missing", "not installed", _setup(installer))
    if gone := [hook.program for hook in hooks if not os.access(hook.program, os.X_OK)]:
        return Finding(name, "broken", f"they run {gone[0]}, which is gone", _setup(installer))
    events = {hook.event for hook in hooks}
    if lacking := [each.event for each in installer.subscriptions if each.event not in events]:
        return Finding(name, "missing", f"none for {listing(lacking)}", _setup(installer))
    if obstacle := installer.obstacle(settings, [(hook.event, hook.group, hook.handler) for hook in hooks]):
        return Finding(name, "missing", obstacle.what, obstacle.fix)
    last = max((state.at for (agent, _), state in states.items() if agent == installer.name), default=None)
    seen = f"last event {age(time.time() - last)} ago" if last else "no recent event"
    return Finding(name, "ok", f"installed; {seen}")


def _skills(installer: Installer, program: str) -> Finding:
    name, pages = f"{installer.title} skills", skill_pages(as_installed(program, installed_hooks(installer)))
    found = {skill: read_bytes(installer.skills_folder() / skill / PAGE) for skill in pages}
    if lacking := [skill for skill, page in found.items() if page is None]:
        detail = "not installed" if len(lacking) == len(pages) else f"no {listing(lacking)}"
        return Finding(name, "missing", detail, _setup(installer))
    edited = [skill for skill, page in found.items() if page and not is_untouched(page)]
    if any(found[skill] != page for skill, page in pages.items() if skill not in edited):
        return Finding(name, "missing", "out of date", _setup(installer))
    own = f"; your own {listing(edited)}" if edited else ""
    return Finding(name, "ok", f"{count(len(pages), 'skill')}{own}")


def check_client(installer: Installer, program: str, states: Mapping[Key, HookState]) -> Iterator[Finding]:
    if not installer.is_present():
        yield Finding(installer.title, "absent", "not found")
        return
    version = version_of(installer.name, "--version") or "not on the PATH"
    yield Finding(installer.title, "ok", f"{version}; settings in {installer.home()}")
    try:
        yield _hooks(installer, states)
        yield _skills(installer, program)
    except SessError as error:
        yield Finding(f"{installer.title} settings", "broken", error.message, error.hint)
