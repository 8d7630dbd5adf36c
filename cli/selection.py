"""From the common options to the worktree and the session that a command is about."""

from sess.agents.client import Session
from sess.agents.clients import live_sessions
from sess.cli.options import Common
from sess.cli.prompts import Choice, can_prompt, choose_one
from sess.ledger.model import Subject
from sess.ledger.select_session import SeveralSessionsError, choose_subject, own_subject
from sess.ledger.workspace import Workspace, open_workspace


def open_subject(common: Common) -> tuple[Workspace, Subject, list[Session]]:
    workspace = open_workspace(common.folder, offline=common.offline)
    live = live_sessions()
    try:
        subject = choose_subject(workspace, common.session, live)
    except SeveralSessionsError as several:
        if not can_prompt(common):
            raise
        choices = [Choice(f"{each.name} ({each.agent} {each.short_id})", each) for each in several.candidates]
        subject = choose_one(
            "Which session?", [*choices, Choice("None: my own work", own_subject(workspace))]
        )
    return workspace, subject, live
