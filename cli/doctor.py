"""`sess doctor`: what was found, what is missing, and how to fix it."""

import os
import re
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from sess import __version__
from sess.agents import clients
from sess.agents.folders import modified
from sess.agents.hooks.log import log_paths
from sess.agents.hooks.model import Obstacle
from sess.agents.hooks.observing import FILE_COUNT_LIMIT, SECONDS_LIMIT, paused_worktree
from sess.agents.hooks.state import ENDED_KEPT_SECONDS, hook_states_of
from sess.agents.install.model import Installer, all_installers, own_program
from sess.agents.install.plan import hooks_change, skill_changes
from sess.agents.reading import read_digest
from sess.base.config import load_settings
from sess.base.errors import SessError
from sess.base.paths import state_folder
from sess.base.text import age, count, listing, safe
from sess.cli.bug_report import ERROR_LOG
from sess.cli.options import Common
from sess.cli.output import Style, Styled, show, show_json, wrapped
from sess.fleet.prompts import last_turn
from sess.repo.checkout import worktree_root
from sess.repo.git import Git
from sess.repo.github.hosts import find_token
from sess.repo.quick_status import find_worktree

_GIT_FOR_EVERYTHING = (2, 38)  # `merge-tree --write-tree`
_LOW_SPACE = 1024 * 1024
_RECENT_SECONDS = 7 * 24 * 60 * 60
_TOKEN_SECONDS = 3
_STYLES: dict[str, Style] = {"ok": "green", "absent": "dim", "missing": "yellow", "broken": "red"}
_STATUS_WIDTH = 9
_EVENT_DELAY_SECONDS = 60  # A prompt's event and its record in the transcript are never further apart.


class Finding(NamedTuple):
    """`missing` costs a feature, `broken` makes something fail, and `absent` does not apply."""

    name: str
    status: Literal["ok", "absent", "missing", "broken"]
    detail: str
    fix: str | None = None


def command(common: Common) -> int:
    """Say what was found, what is missing and how to fix it.

    It also checks that the newest session of each client has really run the hooks. It exits 1 only when
    something is broken: sess works without hooks, tmux or GitHub.

    Example: sess doctor
    """
    program = own_program()
    project = Path(find_worktree(str(common.folder)) or common.folder)
    findings = [Finding("sess", "ok", f"{__version__} at {program}"), _check_git(), _check_tmux()]
    findings += [_check_state_folder(), *_check_for_bugs(), *_check_settings(common)]
    for installer in all_installers():
        findings += check_client(installer, program, project)
    is_broken = any(finding.status == "broken" for finding in findings)
    if common.json:
        show_json({"ok": not is_broken, "checks": [finding._asdict() for finding in findings]})
    else:
        _show(findings)
    return int(is_broken)


def _check_git() -> Finding:
    try:
        version = Git(Path("/")).out("version").removeprefix("git version ")
    except SessError as error:
        return Finding("git", "broken", error.message, error.hint or "Reinstall git.")
    major_and_minor = tuple(int(part) for part in re.findall(r"\d+", version)[:2])
    if major_and_minor < _GIT_FOR_EVERYTHING:
        return Finding("git", "missing", f"{version} cannot preview a merge", "Upgrade to 2.38 or later.")
    return Finding("git", "ok", version)


def _check_tmux() -> Finding:
    version = _version_of("tmux", "-V")
    if version:
        return Finding("tmux", "ok", version)
    return Finding("tmux", "missing", "not found", "Run sessions in tmux to answer them from `sess needs`.")


def _check_state_folder() -> Finding:
    folder, log = Path(state_folder()), log_paths()[0]
    nearest = next(place for place in (folder, *folder.parents) if os.path.exists(place))
    if not nearest.is_dir():
        problem = f"{nearest} is not a folder"
    elif not os.access(nearest, os.W_OK):
        problem = f"{nearest} is not writable"
    elif os.path.exists(log) and not (os.path.isfile(log) and os.access(log, os.W_OK)):
        problem = f"{log} is not a writable file"
    elif shutil.disk_usage(nearest).free < _LOW_SPACE:
        problem = f"the disk of {folder} is full"
    else:
        return Finding("State folder", "ok", str(folder))
    return Finding("State folder", "broken", problem, "Correct that, or set SESS_STATE_DIR to another.")


def _check_for_bugs() -> list[Finding]:
    report = Path(state_folder(), ERROR_LOG)
    seconds = time.time() - modified(report)
    if seconds > _RECENT_SECONDS:
        return []
    fix = f"Please report it with {report}, then delete that."
    return [Finding("Last error", "missing", f"sess hit a bug {age(seconds)} ago", fix)]


def _check_settings(common: Common) -> list[Finding]:
    try:
        settings = load_settings(worktree_root(common.folder), offline=common.offline)
    except SessError as error:
        return [Finding("Settings", "broken", error.message, error.hint)]
    findings = [Finding("Settings", "ok", "valid")]
    if settings.offline:
        return [*findings, Finding("GitHub", "absent", "offline")]
    for host in dict.fromkeys(("github.com", *settings.github_hosts)):
        token = find_token(host, settings.github_hosts, _TOKEN_SECONDS)
        if token is None:
            fix = "Unlock your keychain, or put the token in the environment."
            finding = Finding("GitHub", "missing", f"`gh auth token` did not answer in time for {host}", fix)
        elif token:
            finding = Finding("GitHub", "ok", f"a token for {host}")
        else:
            fix = f"To see pull requests, run `gh auth login --hostname {host}`."
            finding = Finding("GitHub", "missing", f"no token for {host}", fix)
        findings.append(finding)
    return findings


def _version_of(*command: str) -> str | None:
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
    version = _version_of(installer.name, "--version") or "not on the PATH"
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
    programs = installer.installed_programs()
    if not programs:
        return Finding(name, "missing", "not installed", run_setup)
    for program in programs:
        if not os.access(program, os.X_OK):
            return Finding(name, "broken", f"they run {program}, which is gone", run_setup)
    change = hooks_change(installer, programs[0])
    if change.before != change.after:
        return Finding(name, "missing", "out of date", run_setup)
    obstacle = installer.hooks.switched_off(str(project)) or installer.unreviewed(str(project))
    obstacle = obstacle or _obstacle_in_practice(installer, project)
    if obstacle:
        return Finding(name, "missing", *obstacle)
    times = [state.at for state in hook_states_of(installer.name).values()]
    if not times:
        return Finding(name, "ok", "installed; no recent event, so run this again after a session")
    return Finding(name, "ok", f"installed; last event {age(time.time() - max(times))} ago")


def _obstacle_in_practice(installer: Installer, project: Path) -> Obstacle | None:
    """Look at the newest session, live or in `project`, which shows a cause that no known setting does."""
    since = max(installer.path.stat().st_mtime, time.time() - ENDED_KEPT_SECONDS)
    client = clients.client(installer.name)
    sessions = [*client.live_sessions(), *client.stored_sessions(project, since)]
    for session in sorted(sessions, key=lambda session: session.updated, reverse=True):
        if client.config_folder_of(session.transcript) not in (None, installer.hooks.home()):
            continue  # It is another account's, which has settings of its own.
        prompted_at = 0.0
        with suppress(SessError):
            prompted_at = last_turn(read_digest(session)).started
        if prompted_at <= since:
            continue
        state = hook_states_of(installer.name).get(session.id)
        if state is None or state.at < prompted_at - _EVENT_DELAY_SECONDS:
            fix = f"Start a new session. If it sends none either, {installer.hooks.how_to_debug} to see why."
            return f"no event came from the newest session, {safe(session.id)}", fix
        worktree = paused_worktree(*session.key)
        if worktree:
            limits = f"takes over {SECONDS_LIMIT} s to observe, or has over {FILE_COUNT_LIMIT:,} dirty files"
            return f"{safe(worktree)} {limits}", "Add its generated folders to .gitignore."
        break
    return None


def _check_skills(installer: Installer, program: str, run_setup: str) -> Finding:
    name = f"{installer.title} skills"
    changes = skill_changes(installer, program)
    pages = [change for change in changes if change.is_page]
    if all(page.before is None for page in pages):
        return Finding(name, "missing", "not installed", run_setup)
    if any(change.before != change.after and not change.is_own_skill for change in changes):
        return Finding(name, "missing", "out of date", run_setup)
    edited = [page.path.parent.name for page in pages if page.is_own_skill]
    own = f"; your own {listing(edited)}" if edited else ""
    return Finding(name, "ok", f"{count(len(pages), 'skill')}{own}")


def _show(findings: list[Finding]) -> None:
    name_width = max(len(finding.name) for finding in findings) + 2
    indent = _STATUS_WIDTH + name_width
    for finding in findings:
        lines = wrapped(finding.detail, indent)
        if finding.fix:
            lines += wrapped(finding.fix, indent)
        status = Styled(finding.status.ljust(_STATUS_WIDTH), _STYLES[finding.status])
        show(status, finding.name.ljust(name_width), lines[0])
        for line in lines[1:]:
            show(" " * indent, line)
