"""Other tools on the same input. They do other jobs, so these are bearings and not targets."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.measure import Command, side_by_side
from bench.projects import cards
from bench.rows import LAST_REQUEST, card_list, cold_status, long_session
from bench.sessions.workload import MB
from bench.table import Figure
from tests.support.sandbox import Sandbox

_FOLDER = Path(__file__).with_name(".peers")
_CCUSAGE, _BACKLOG, _CODE_LOG = "ccusage@20.0.24", "backlog.md@1.52.0", "claude-code-log==1.7.0"
_NODE_PROGRAMS, _PYTHON_PROGRAMS = _FOLDER / "node_modules/.bin", _FOLDER / "venv/bin"
_INSTALLED = _FOLDER / f"{_CCUSAGE} {_BACKLOG} {_CODE_LOG}"
_TASK = """\
---
id: TASK-{number}
title: {title}
status: To Do
created_date: '2026-03-01'
---

## Description

{body}
"""


def install_peers() -> None:
    """This needs the network, which the sandbox lacks."""
    if _INSTALLED.exists():
        return
    npm = ["npm", "install", "--no-audit", "--no-fund", "--no-package-lock", "--ignore-scripts"]
    for command in (
        [*npm, "--prefix", _FOLDER, _CCUSAGE, _BACKLOG],
        [sys.executable, "-m", "venv", _PYTHON_PROGRAMS.parent],
        [_PYTHON_PROGRAMS / "pip", "install", "--quiet", _CODE_LOG],
    ):
        if not shutil.which(command[0]) or subprocess.call(command, stdout=sys.stderr):
            print(f"The peers are left out: {command[0]} could not install them.", file=sys.stderr)
            return
    _INSTALLED.touch()


def _transcript_readers(sandbox: Sandbox) -> Iterator[Figure]:
    session = long_session(sandbox, 100 * MB)
    output_tokens = 40 * session.path.read_bytes().count(b'"output_tokens":40')
    ccusage = Command(
        [_NODE_PROGRAMS / "ccusage", "claude", "session", "--offline", "--json"],
        is_right=lambda output: json.loads(output)["totals"]["outputTokens"] == output_tokens,
    )
    ours, theirs = side_by_side(sandbox, [cold_status(session), ccusage], 5)
    yield Figure(f"{_CCUSAGE}, `claude session`", "100 MB", theirs, "`status`, cold", ours.wall)
    code_log = Command(
        [_PYTHON_PROGRAMS / "claude-code-log", session.path, "--no-cache", "--format", "md", "-o", "-"],
        is_right=lambda output: LAST_REQUEST in output,
    )
    ours, theirs = side_by_side(sandbox, [cold_status(session), code_log], 1)
    yield Figure(
        f"{_CODE_LOG.replace('==', '@')}, to Markdown", "100 MB", theirs, "`status`, cold", ours.wall
    )


def _backlog(sandbox: Sandbox, total: int) -> Figure:
    repo, backlog = sandbox.repo("backlog"), _NODE_PROGRAMS / "backlog"
    sandbox.run(backlog, "init", "bench", "--defaults", "--integration-mode", "none", cwd=repo.path)
    for number, text in enumerate(cards(total).values(), 1):
        heading, _, body = text.partition("\n\n")
        task = _TASK.format(number=number, title=heading.partition(" — ")[2], body=body)
        repo.write(f"backlog/tasks/task-{number} - Card.md", task)
    repo.commit("Add the tasks")
    tasks = Command(
        [backlog, "task", "list", "--plain"],
        repo.path,
        is_right=lambda output: output.count("TASK-") == total,
    )
    ours, theirs = side_by_side(sandbox, [card_list(sandbox, total), tasks], 5)
    return Figure(f"{_BACKLOG}, `task list`", f"{total:,} cards", theirs, "`card list`", ours.wall)


def peers(sandbox: Sandbox, scale: int) -> Iterator[Figure]:
    """Measured at their one size."""
    if scale == 1 and _INSTALLED.exists():
        yield from _transcript_readers(sandbox)
        yield _backlog(sandbox, 1000)
