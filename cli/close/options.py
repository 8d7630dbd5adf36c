"""The options that `close` and `commit` share."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from sess.base.errors import UsageError
from sess.closeout.paths import covers
from sess.ledger.workspace import CARRY_FOLDER, HANDOVER_FILE, Workspace

DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the plan and stop.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Run the ticked rows without asking.")]
Pick = Annotated[list[str] | None, typer.Option("--pick", metavar="ID,…", help="Run these rows.")]
Skip = Annotated[list[str] | None, typer.Option("--skip", metavar="ID,…", help="Untick these rows.")]
SavedPlan = Annotated[
    str | None, typer.Option("--plan", metavar="HASH", help="Use the plan that was shown, if it still holds.")
]
Message = Annotated[
    list[str] | None,
    typer.Option("-m", "--message", metavar="MESSAGE", help="The commit message. Repeat it for paragraphs."),
]
Include = Annotated[
    list[str] | None,
    typer.Option("--include", metavar="PATH", help="Commit this file or folder, whoever changed it."),
]
Exclude = Annotated[
    list[str] | None, typer.Option("--exclude", metavar="PATH", help="Leave this file or folder uncommitted.")
]
Wait = Annotated[bool, typer.Option("--wait", help="Wait for the session's running jobs to end.")]
Stop = Annotated[list[str] | None, typer.Option("--stop", metavar="JOB", help="Stop this running job first.")]
Continue = Annotated[bool, typer.Option("--continue", help="Finish a run that failed or was interrupted.")]
AllowSecrets = Annotated[bool, typer.Option("--allow-secrets", help="Commit even what looks like a secret.")]


class Answers(NamedTuple):
    """The flags that answer what a terminal would ask."""

    dry_run: bool
    yes: bool
    pick: Sequence[str]
    skip: Sequence[str]
    plan: str | None
    wait: bool
    stop: Sequence[str]
    resume: bool
    allow_secrets: bool
    anyway: bool = False

    @property
    def confirmed(self) -> bool:
        return not self.dry_run and (self.yes or bool(self.pick))

    @property
    def starts_from_ticks(self) -> bool:
        """Whether the ticked moves are picked. `--pick` without `--yes` names all that is to run."""
        return self.yes or not self.pick


def joined_message(paragraphs: Sequence[str] | None) -> str | None:
    message = "\n\n".join(paragraphs or ()).strip()
    if paragraphs and not message:
        raise UsageError("The commit message is empty.", "Give -m some text, or leave it out to get a draft.")
    return message or None


def repository_paths(workspace: Workspace, folder: Path, typed: Sequence[str]) -> tuple[str, ...]:
    """Return typed paths relative to the root. A person starts from `folder`, and a plan from the root."""
    if not typed:
        return ()
    dirty = [file.path for file in workspace.checkout().dirty]
    return tuple(path for name in typed for path in _paths_meant(workspace, folder, name, dirty))


def _paths_meant(workspace: Workspace, folder: Path, name: str, dirty: Sequence[str]) -> list[str]:
    readings = []
    for base in (folder, workspace.root):
        absolute = os.path.normpath(base / name)
        path = "." if os.path.realpath(absolute) == str(workspace.root) else workspace.relative(absolute)
        if path and name:
            readings.append(path)
    for path in readings:
        if any(covers([path], file) for file in dirty):
            return [path]
    for path in readings:
        if os.path.lexists(workspace.root / path):
            return [path]
        if matches := [file for file in dirty if fnmatchcase(file, path)]:
            return matches
    if covers([CARRY_FOLDER, HANDOVER_FILE], name):
        return [name]  # The close may be about to create it.
    raise UsageError(f"`{name}` names no file in this repository.", "Check the path.")
