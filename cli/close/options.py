"""The options that `close` and `commit` share."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from sess.base.errors import UsageError
from sess.base.text import safe
from sess.cli.options import Common, flag, option
from sess.closeout.drafts import covers
from sess.closeout.plan import Wishes
from sess.ledger.workspace import CARRY_FOLDER, HANDOVER_FILE, Workspace

Repeated = list[str] | None
DryRun = Annotated[bool, flag("--dry-run", "Show the plan and stop.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Run the ticked rows without asking.")]
Pick = Annotated[Repeated, option("--pick", "ID,…", "Run these rows.")]
Skip = Annotated[Repeated, option("--skip", "ID,…", "Untick these rows.")]
SavedPlan = Annotated[str | None, option("--plan", "HASH", "Use the plan that was shown, if it still holds.")]
Message = Annotated[
    Repeated,
    typer.Option("-m", "--message", metavar="MESSAGE", help="The commit message. Repeat it for paragraphs."),
]
Include = Annotated[Repeated, option("--include", "PATH", "Commit this file or folder, whoever changed it.")]
Exclude = Annotated[Repeated, option("--exclude", "PATH", "Leave this file or folder uncommitted.")]
Wait = Annotated[bool, flag("--wait", "Wait for the session's running jobs to end.")]
Stop = Annotated[Repeated, option("--stop", "JOB", "Stop this running job first.")]
Continue = Annotated[bool, flag("--continue", "Finish a run that failed or was interrupted.")]
AllowSecrets = Annotated[bool, flag("--allow-secrets", "Commit even what looks like a secret.")]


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
    everything: bool = False

    @property
    def confirmed(self) -> bool:
        return self.yes or bool(self.pick)

    @property
    def starts_from_ticks(self) -> bool:
        """Whether the ticked moves are picked. `--pick` without `--yes` names all that is to run."""
        return self.yes or not self.pick


def check_flags(common: Common, wishes: Wishes, answers: Answers) -> None:
    for name, is_given in (("--stop", bool(answers.stop)), ("--continue", answers.resume)):
        if is_given and answers.dry_run:
            raise UsageError(f"--dry-run changes nothing, so it cannot go with {name}.", "Leave one out.")
    plans_anew = wishes != Wishes(wishes.commit_only, anyway=wishes.anyway)
    if answers.resume and any((plans_anew, answers.pick, answers.skip)):
        raise UsageError("--continue runs the rows as they were picked.", "Leave it out to change them.")
    for_one_session = {
        "--session": common.session,
        "--message": wishes.message,
        "--next": wishes.next_action,
        "--include": wishes.include,
        "--exclude": wishes.exclude,
        "--stop": answers.stop,
        "--wait": answers.wait,
    }
    for name, value in for_one_session.items():
        if value and answers.everything:
            raise UsageError(f"{name} is about one session, so it cannot go with --all.", "Leave one out.")


def joined_message(paragraphs: Sequence[str] | None) -> str | None:
    message = "\n\n".join(paragraphs or ()).strip()
    if paragraphs and not message:
        raise UsageError("The commit message is empty.", "Give -m some text, or leave it out to get a draft.")
    return safe(message) or None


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
        if os.path.lexists(workspace.root / path):  # The close may be about to write it.
            return [path]
        if matches := [file for file in dirty if fnmatchcase(file, path)]:
            return matches
        if covers([CARRY_FOLDER, HANDOVER_FILE], path):
            return [path]
    raise UsageError(f"`{name}` names no file in this repository.", "Check the path.")
