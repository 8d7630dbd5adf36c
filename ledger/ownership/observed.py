"""What the hooks' view of the worktree, before and after a shell command, accounts for."""

import posixpath
from collections.abc import Sequence
from functools import partial
from math import inf

from sess.agents.hooks.observations import ObservedCommand
from sess.agents.shell.intent import QUICK_SECONDS, Intent, made_change, read_intent
from sess.agents.texts import unmasked_text_at
from sess.ledger.ownership.contents import ABSENT, Contents, is_text
from sess.ledger.ownership.dependencies import take_packages
from sess.ledger.ownership.evidence import Author
from sess.ledger.ownership.formatting import formatter_for
from sess.ledger.ownership.replay import (
    Action,
    Doubt,
    Entry,
    History,
    Overwrite,
    Restore,
    Rewrite,
    Swap,
    ToolRun,
)
from sess.repo.hunks import Lines


def _intent_of(author: Author, command: ObservedCommand) -> Intent:
    """The hooks keep only the start of a long command, so the transcript's text comes first."""
    run = author.run_of(command.call_id)
    line = unmasked_text_at(run.command_at) if run else ""
    return read_intent(line or command.command, str(command.before.root))


def _committed_before(contents: Contents, command: ObservedCommand, path: str) -> Lines:
    return contents.committed(path, command.before.head) if command.before.head else ABSENT


def _own_change(
    contents: Contents, command: ObservedCommand, path: str, result: Lines, intent: Intent
) -> Action | None:
    """Return the action for a change that the command is taken to have made."""
    before = command.before.dirty.get(path)
    if before:
        if intent.formats and command.ended - command.started > QUICK_SECONDS:
            return None  # A person may have saved the file meanwhile, so only the formatting counts.
        return Swap(contents.observed(path, before.blob), result, before.blob)
    committed = _committed_before(contents, command, path)
    if is_text(committed) and is_text(result):
        return Rewrite(committed, result)
    return Overwrite(result) if contents.may_overwrite(path, command.ended) else None


def _tool_runs(path: str, result: Lines, intent: Intent) -> list[ToolRun]:
    runs = []
    if intent.formats or intent.commits:  # A commit's hooks may reformat.
        runs.append(ToolRun(formatter_for(path), result))
    for install in intent.installs:
        if install.manifest == posixpath.basename(path):
            runs.append(ToolRun(partial(take_packages, install.packages), result))
    return runs


def add_observed(
    history: History,
    author: Author,
    contents: Contents,
    command: ObservedCommand,
    path: str,
    origins: Sequence[str],
) -> None:
    """Add what one command did to a file. `origins` are the paths that it was ever moved or copied from."""
    after = command.after.dirty.get(path)
    if after is None:  # The file was committed, or put back.
        return
    intent = _intent_of(author, command)
    result = contents.observed(path, after.blob)
    when = (command.ended, inf)
    is_new = path not in command.before.dirty and _committed_before(contents, command, path) == ABSENT
    # Content that some dirty file held before is a copy or a backup, and may be anyone's.
    was_seen = bool(after.blob and result) and author.first_seen[after.blob or ""] < command.after.at
    is_from_dirty_file = any(origin in command.before.dirty for origin in origins)
    action: Action | None = None
    if was_seen:
        action = Restore(result)
    elif not is_from_dirty_file and made_change(intent, path, is_new, command.ended - command.started):
        action = _own_change(contents, command, path, result, intent)
    if action:
        history.entries.append(Entry(when, action, is_inferred=True))
    elif intent.writers and not intent.stashes:
        history.doubts.append(Doubt(command.ended, command.command, is_named=False))
    if contents.is_recent(path, command.ended):
        history.entries.extend(Entry(when, run) for run in _tool_runs(path, result, intent))
