"""`sess doctor`: what was found, what is missing, and how to fix it."""

import os
import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from sess import __version__
from sess.agents.hooks.log import log_paths
from sess.agents.hooks.state import hook_states
from sess.agents.install.health import Finding, check_client, version_of
from sess.agents.install.model import all_installers, own_program
from sess.base.config import load_settings
from sess.base.errors import SessError
from sess.base.paths import state_folder
from sess.base.text import age
from sess.cli.options import Common
from sess.cli.output import Style, Styled, show, show_json
from sess.cli.wrapping import wrapped
from sess.repo.checkout import worktree_root
from sess.repo.git import Git
from sess.repo.github.hosts import find_token

_GIT_FOR_EVERYTHING = (2, 38)  # `merge-tree --write-tree`
_LOW_SPACE = 1024 * 1024
_RECENT_SECONDS = 7 * 24 * 60 * 60
_TOKEN_SECONDS = 3
_STYLES: dict[str, Style] = {"ok": "green", "absent": "dim", "missing": "yellow", "broken": "red"}
_STATUS_WIDTH = 9


def command(common: Common) -> int:
    """Say what was found, what is missing and how to fix it.

    It exits 1 only when something is broken: sess works without hooks, tmux or GitHub.

    Example: sess doctor
    """
    program, states = own_program(), hook_states()
    findings = [Finding("sess", "ok", f"{__version__} at {program}"), _git(), _tmux()]
    findings += [*_state(), *_settings(common)]
    for installer in all_installers():
        findings += check_client(installer, program, states)
    broken = any(each.status == "broken" for each in findings)
    if common.json:
        show_json({"ok": not broken, "checks": [each._asdict() for each in findings]})
    else:
        _show(findings)
    return int(broken)


def _git() -> Finding:
    try:
        version = Git(Path("/")).out("version").removeprefix("git version ")
    except SessError as error:
        return Finding("git", "broken", error.message, error.hint or "Reinstall git.")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _GIT_FOR_EVERYTHING:
        return Finding("git", "missing", f"{version} cannot preview a merge", "Upgrade to 2.38 or later.")
    return Finding("git", "ok", version)


def _tmux() -> Finding:
    if version := version_of("tmux", "-V"):
        return Finding("tmux", "ok", version)
    return Finding("tmux", "missing", "not found", "Run sessions in tmux to answer them from `sess needs`.")


def _state_problem(folder: Path) -> str | None:
    nearest = next(each for each in (folder, *folder.parents) if os.path.exists(each))
    log = log_paths()[0]
    if not nearest.is_dir():
        return f"{nearest} is not a folder"
    if not os.access(nearest, os.W_OK):
        return f"{nearest} is not writable"
    if os.path.exists(log) and not (os.path.isfile(log) and os.access(log, os.W_OK)):
        return f"{log} is not a writable file"
    return f"the disk of {folder} is full" if shutil.disk_usage(nearest).free < _LOW_SPACE else None


def _state() -> Iterator[Finding]:
    folder = Path(state_folder())
    if problem := _state_problem(folder):
        yield Finding("State folder", "broken", problem, "Correct that, or set SESS_STATE_DIR to another.")
    else:
        yield Finding("State folder", "ok", str(folder))
    report = folder / "error.log"
    if os.path.isfile(report) and (since := time.time() - report.stat().st_mtime) < _RECENT_SECONDS:
        fix = f"Please report it with {report}, then delete that."
        yield Finding("Last error", "missing", f"sess hit a bug {age(since)} ago", fix)


def _settings(common: Common) -> Iterator[Finding]:
    try:
        settings = load_settings(worktree_root(common.folder), offline=common.offline)
    except SessError as error:
        yield Finding("Settings", "broken", error.message, error.hint)
        return
    yield Finding("Settings", "ok", "valid")
    if settings.offline:
        yield Finding("GitHub", "absent", "offline")
        return
    for host in dict.fromkeys(("github.com", *settings.github_hosts)):
        if find_token(host, settings.github_hosts, _TOKEN_SECONDS):
            yield Finding("GitHub", "ok", f"a token for {host}")
        else:
            fix = f"To see pull requests, run `gh auth login --hostname {host}`."
            yield Finding("GitHub", "missing", f"no token for {host}", fix)


def _show(findings: list[Finding]) -> None:
    name_width = max(len(each.name) for each in findings) + 2
    indent = _STATUS_WIDTH + name_width
    for each in findings:
        first, *rest = wrapped(each.detail, indent)
        status = Styled(each.status.ljust(_STATUS_WIDTH), _STYLES[each.status])
        show(status, each.name.ljust(name_width), first)
        for line in rest + (wrapped(each.fix, indent) if each.fix else []):
            show(" " * indent, line)
