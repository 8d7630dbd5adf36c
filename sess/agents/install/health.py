"""Whether each client is set up and really runs its hooks, and if not, what would fix it."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from sess.agents import clients
from sess.agents.client import Session
from sess.agents.hooks.db import Key
from sess.agents.hooks.observing import FILE_COUNT_LIMIT, SECONDS_LIMIT, paused_worktree
from sess.agents.hooks.state import ENDED_KEPT_SECONDS, HookState
from sess.agents.install.model import Installer, Obstacle
from sess.agents.install.plan import as_installed, hooks_change, installed_programs
from sess.agents.install.skills import PAGE, is_untouched, skill_pages
from sess.agents.reading import read_digest
from sess.base.errors import SessError
from sess.base.files import read_bytes
from sess.base.text import age, count, listing, safe

_VERSION_SECONDS = 10
_EVENT_DELAY_SECONDS = 60  # A prompt's event and its record in the transcript are never further apart.


class Finding(NamedTuple):
    """`missing` costs a feature, `broken` makes something fail, and `absent` does not apply."""

    name: str
    status: Literal["ok", "absent", "missing", "broken"]
    detail: str
    fix: str | None = None


def version_of(*command: str) -> str | None:
    """Return the version that a command prints, or None if its program is not installed."""
    if not shutil.which(command[0]):
        return None
    with suppress(OSError, subprocess.TimeoutExpired):
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_VERSION_SECONDS
        )
        version = re.search(rb"\d+\.\d[\w.-]*", done.stdout[:200])
        if version:
            return version[0].decode().rstrip(".")
    return "version unknown"


def _run_setup(installer: Installer) -> str:
    return f"Run `sess setup --agent {installer.name}`."


def _newest_prompt(agent: str, project: Path, since: float) -> tuple[Session, float] | None:
    """Return the newest session, live or in `project`, that was prompted after `since`, and when."""
    client = clients.client(agent)
    sessions = [*client.live_sessions(), *client.stored_sessions(project, since)]
    for session in sorted(sessions, key=lambda session: session.updated, reverse=True):
        with suppress(SessError):
            turns = read_digest(session).turns
            if turns and turns[-1].started > since:
                return session, turns[-1].started
    return None


def _obstacle_in_practice(
    installer: Installer, project: Path, states: Mapping[Key, HookState]
) -> Obstacle | None:
    """Look at the newest session, which also shows a cause that no known setting does."""
    since = max(installer.hooks.path.stat().st_mtime, time.time() - ENDED_KEPT_SECONDS)
    newest = _newest_prompt(installer.name, project, since)
    if newest is None:
        return None
    session, prompted_at = newest
    state = states.get(session.key)
    if state is None or state.at < prompted_at - _EVENT_DELAY_SECONDS:
        return Obstacle(
            f"no event came from the newest session, {safe(session.id)}",
            "Start a new session. If it sends none either, open `/hooks` in it to see why.",
        )
    worktree = paused_worktree(*session.key)
    if worktree:
        return Obstacle(
            f"{safe(worktree)} takes over {SECONDS_LIMIT} s to observe, "
            f"or has over {FILE_COUNT_LIMIT:,} dirty files",
            "Add its generated folders to .gitignore.",
        )
    return None


def _check_hooks(installer: Installer, project: Path, states: Mapping[Key, HookState]) -> Finding:
    name = f"{installer.title} hooks"
    programs = installed_programs(installer)
    if not programs:
        return Finding(name, "missing", "not installed", _run_setup(installer))
    for program in programs:
        if not os.access(program, os.X_OK):
            return Finding(name, "broken", f"they run {program}, which is gone", _run_setup(installer))
    change = hooks_change(installer, programs[0])
    if change.before != change.after:
        return Finding(name, "missing", "out of date", _run_setup(installer))
    obstacle = installer.switched_off(project) or installer.unreviewed()
    obstacle = obstacle or _obstacle_in_practice(installer, project, states)
    if obstacle:
        return Finding(name, "missing", obstacle.what, obstacle.fix)
    times = [state.at for (agent, _), state in states.items() if agent == installer.name]
    if not times:
        return Finding(name, "ok", "installed; no recent event, so run this again after a session")
    return Finding(name, "ok", f"installed; last event {age(time.time() - max(times))} ago")


def _check_skills(installer: Installer, program: str) -> Finding:
    name = f"{installer.title} skills"
    pages = skill_pages(as_installed(installer, program))
    lacking, edited, outdated = [], [], []
    for skill, page in pages.items():
        found = read_bytes(installer.skills_folder() / skill / PAGE)
        if found is None:
            lacking.append(skill)
        elif not is_untouched(found):
            edited.append(skill)
        elif found != page:
            outdated.append(skill)
    if len(lacking) == len(pages):
        return Finding(name, "missing", "not installed", _run_setup(installer))
    if outdated or lacking:
        detail = "out of date" if outdated else f"no {listing(lacking)}"
        return Finding(name, "missing", detail, _run_setup(installer))
    own = f"; your own {listing(edited)}" if edited else ""
    return Finding(name, "ok", f"{count(len(pages), 'skill')}{own}")


def check_client(
    installer: Installer, program: str, project: Path, states: Mapping[Key, HookState]
) -> list[Finding]:
    if not installer.is_present():
        return [Finding(installer.title, "absent", "not found")]
    version = version_of(installer.name, "--version") or "not on the PATH"
    findings = [Finding(installer.title, "ok", f"{version}; settings in {installer.home()}")]
    try:
        findings.append(_check_hooks(installer, project, states))
        findings.append(_check_skills(installer, program))
    except SessError as error:
        findings.append(Finding(f"{installer.title} settings", "broken", error.message, error.hint))
    return findings
