"""Whether each client is set up and really runs its hooks, and if not, what would fix it."""

import os
import re
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from sess.agents import clients
from sess.agents.hooks.model import Obstacle
from sess.agents.hooks.observing import FILE_COUNT_LIMIT, SECONDS_LIMIT, paused_worktree
from sess.agents.hooks.state import ENDED_KEPT_SECONDS, hook_states
from sess.agents.install.model import Installer
from sess.agents.install.plan import hooks_change, skill_changes
from sess.agents.reading import read_digest
from sess.base.errors import SessError
from sess.base.text import age, count, listing, safe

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
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10)
        version = re.search(rb"\d+\.\d[\w.-]*", done.stdout[:200])
        if version:
            return version[0].decode().rstrip(".")
    return "version unknown"


def check_client(installer: Installer, program: str, project: Path) -> list[Finding]:
    if not installer.is_present():
        return [Finding(installer.title, "absent", "not found")]
    version = version_of(installer.name, "--version") or "not on the PATH"
    findings = [Finding(installer.title, "ok", f"{version}; settings in {installer.hooks.home()}")]
    run_setup = f"Run `sess setup --agent {installer.name}`."
    try:
        findings.append(_check_hooks(installer, project, run_setup))
        findings.append(_check_skills(installer, program, run_setup))
    except SessError as error:
        findings.append(Finding(f"{installer.title} settings", "broken", error.message, error.hint))
    return findings


def _check_hooks(installer: Installer, project: Path, run_setup: str) -> Finding:
    name = f"{installer.title} hooks"
    programs = installer.programs(installer.read().raw)
    if not programs:
        return Finding(name, "missing", "not installed", run_setup)
    for program in programs:
        if not os.access(program, os.X_OK):
            return Finding(name, "broken", f"they run {program}, which is gone", run_setup)
    change = hooks_change(installer, programs[0])
    if change.before != change.after:
        return Finding(name, "missing", "out of date", run_setup)
    obstacle = installer.hooks.switched_off(str(project)) or installer.unreviewed()
    obstacle = obstacle or _obstacle_in_practice(installer, project)
    if obstacle:
        return Finding(name, "missing", *obstacle)
    times = [state.at for (agent, _), state in hook_states().items() if agent == installer.name]
    if not times:
        return Finding(name, "ok", "installed; no recent event, so run this again after a session")
    return Finding(name, "ok", f"installed; last event {age(time.time() - max(times))} ago")


def _obstacle_in_practice(installer: Installer, project: Path) -> Obstacle | None:
    """Look at the newest session, live or in `project`, which shows a cause that no known setting does."""
    since = max(installer.path.stat().st_mtime, time.time() - ENDED_KEPT_SECONDS)
    client = clients.client(installer.name)
    sessions = [*client.live_sessions(), *client.stored_sessions(project, since)]
    for session in sorted(sessions, key=lambda session: session.updated, reverse=True):
        turns = []
        with suppress(SessError):
            turns = read_digest(session).turns
        if not turns or turns[-1].started <= since:
            continue
        state, worktree = hook_states().get(session.key), paused_worktree(*session.key)
        if state is None or state.at < turns[-1].started - _EVENT_DELAY_SECONDS:
            fix = f"Start a new session. If it sends none either, {installer.hooks.how_to_debug} to see why."
            return f"no event came from the newest session, {safe(session.id)}", fix
        if worktree:
            limits = f"takes over {SECONDS_LIMIT} s to observe, or has over {FILE_COUNT_LIMIT:,} dirty files"
            return f"{safe(worktree)} {limits}", "Add its generated folders to .gitignore."
        break
    return None


def _check_skills(installer: Installer, program: str, run_setup: str) -> Finding:
    name = f"{installer.title} skills"
    changes = skill_changes(installer, program)
    lacking = [change.path.parent.name for change in changes if change.before is None]
    edited = [change.path.parent.name for change in changes if change.is_own_skill]
    if len(lacking) == len(changes):
        return Finding(name, "missing", "not installed", run_setup)
    if any(change.before not in (None, change.after) and not change.is_own_skill for change in changes):
        return Finding(name, "missing", "out of date", run_setup)
    if lacking:
        return Finding(name, "missing", f"no {listing(lacking)}", run_setup)
    own = f"; your own {listing(edited)}" if edited else ""
    return Finding(name, "ok", f"{count(len(changes), 'skill')}{own}")
