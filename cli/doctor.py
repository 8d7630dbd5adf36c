"""`sess doctor`: what was found, what is missing, and how to fix it."""

import os
import re
import shutil
import time
from pathlib import Path

from sess import __version__
from sess.agents.folders import modified
from sess.agents.hooks.log import log_paths
from sess.agents.install.health import Finding, check_client, version_of
from sess.agents.install.model import all_installers, own_program
from sess.base.config import load_settings
from sess.base.errors import SessError
from sess.base.paths import state_folder
from sess.base.text import age
from sess.cli.bug_report import ERROR_LOG
from sess.cli.options import Common
from sess.cli.output import Style, Styled, show, show_json, wrapped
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
    version = version_of("tmux", "-V")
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
