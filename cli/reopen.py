"""`sess reopen`."""

import os
import shlex
import subprocess
import time
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from sess.agents import clients
from sess.agents.client import Session
from sess.base.errors import DecisionNeededError, SessError, UsageError
from sess.base.notices import warn
from sess.base.text import count, one_line
from sess.cli.options import Common
from sess.cli.output import hand_over_streams, show, show_json, tell
from sess.cli.past import show_session, whereabouts
from sess.cli.prompts import Choice, can_prompt, choose_many, choose_one
from sess.cli.selection import named_session
from sess.fleet import tmux
from sess.fleet.state import fleet_settings, read_states
from sess.history.index import RECENT_SECONDS
from sess.history.recent import past_sessions
from sess.history.reopening import CutOff, checked_command, cut_off_sessions, reopen_command, reopen_line
from sess.ledger.resume.launch import client_environment, start
from sess.ledger.session_place import current_folder
from sess.repo.checkout import repository_name, worktree_root


def command(
    common: Common,
    session: Annotated[
        str | None, typer.Argument(metavar="[SESSION]", help="An id or its prefix, or words from a title.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Pick among those that a crash or a reboot cut off.")
    ] = False,
    only_print: Annotated[
        bool, typer.Option("--print", help="Print the command, and start nothing.")
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", help="With --all, open the ticked ones without asking.")
    ] = False,
) -> int:
    """Start a session's own client on it again, in its folder.

    For a live session, this jumps to its pane. With --all, each session gets a tmux window.

    Example: sess reopen webhook
    """
    selector = session if session is not None else common.session
    if everything and selector is not None:
        raise UsageError("--all cannot be combined with a session.", "Drop either.")
    if yes and not everything:
        raise UsageError("--yes answers the pick of --all.", "Add --all.")
    live = clients.live_sessions()
    if everything:
        return _reopen_all(common, _that_can_start(cut_off_sessions(live)), only_print=only_print, yes=yes)
    chosen = _choose_recent(common, live) if selector is None else named_session(common, selector, live)
    chosen = chosen._replace(cwd=current_folder(chosen, worktree_root(common.folder)))
    if only_print:
        if chosen.live:
            warn(f"{chosen.name} is still running. `sess jump` goes to it.")
        return _print_commands(common, [chosen])
    if chosen.live:
        return _jump(common, chosen)
    return _start(common, chosen)


def _start(common: Common, chosen: Session) -> NoReturn:
    program, folder = checked_command(chosen)
    if clients.in_agent_shell():
        hint = f"Run this in one: {reopen_line(chosen)}"
        raise DecisionNeededError("A client needs a terminal of its own.", hint, _sessions_json([chosen]))
    if common.json:
        show_json(_sessions_json([chosen]))
    hand_over_streams(is_json=common.json)
    start(program, folder)


def _sessions_json(sessions: Sequence[Session]) -> dict[str, object]:
    rows = []
    for session in sessions:
        cwd = str(session.cwd) if session.cwd else None
        rows.append(
            {"id": session.id, "agent": session.agent, "cwd": cwd, "command": reopen_command(session)}
        )
    return {"sessions": rows}


def _print_commands(common: Common, sessions: Sequence[Session]) -> int:
    if common.json:
        show_json(_sessions_json(sessions))
    else:
        for session in sessions:
            show(reopen_line(session))
    return 0


def _label(session: Session, title: str) -> str:
    return f"{one_line(title, 60)} ({whereabouts(session, repository_name(session.cwd))})"


def _choose_recent(common: Common, live: Sequence[Session]) -> Session:
    """Return one of the sessions that ended lately: of this repository if it has any, or else of all."""
    since, here = time.time() - RECENT_SECONDS, worktree_root(common.folder)
    recent = past_sessions(live, since, within=here)
    if here and not recent:
        recent = past_sessions(live, since)
    elif len(recent) == 1:
        return recent[0].session
    if not recent:
        raise SessError("No session ended in the last seven days.", "`sess find WORDS` searches older ones.")
    if can_prompt(common):
        choices = [Choice(_label(past.session, past.title), past, detail=past.next_step) for past in recent]
        return choose_one("Reopen which?", choices).session
    if not common.json:
        for past in recent:
            show_session(past.session, past.title, past.repository)
    details = _sessions_json([past.session for past in recent])
    raise DecisionNeededError(
        f"{count(len(recent), 'session')} ended lately.", "Name one by its id.", details
    )


def _jump(common: Common, session: Session) -> int:
    from sess.cli.jump import jump, select_pane

    (state,) = read_states(fleet_settings(common.folder), [session])
    if not common.json:
        return jump(common, state)
    tmux.switch_client(select_pane(state))
    show_json(_sessions_json([session]))
    return 0


def _that_can_start(found: Sequence[CutOff]) -> list[CutOff]:
    kept = []
    for cut_off in found:
        if cut_off.session.cwd and os.path.isdir(cut_off.session.cwd):
            kept.append(cut_off)
        else:
            warn(f"{cut_off.title} is left out: its folder, {cut_off.session.cwd or 'unknown'}, is gone.")
    return kept


def _pick(common: Common, found: Sequence[CutOff]) -> list[CutOff]:
    choices = []
    for cut_off in found:
        doubt = "" if cut_off.is_proven else ", unless you exited it"
        title = _label(cut_off.session, cut_off.title) + doubt
        choices.append(Choice(title, cut_off, cut_off.ticked, reopen_line(cut_off.session)))
    if can_prompt(common):
        return choose_many("These were cut off. Reopen which?", choices)
    if not common.json:
        for choice in choices:
            show(f"[{'x' if choice.ticked else ' '}] {choice.title}")
    raise DecisionNeededError(
        f"{count(len(found), 'session')} can be reopened.",
        "Add --yes to open the ticked ones in tmux, or --print to see the commands.",
        _sessions_json([cut_off.session for cut_off in found]),
    )


def _window_for(cut_off: CutOff) -> tmux.Window:
    """Return the session's window. A running tmux server has its own environment, so some is passed on."""
    program, folder = checked_command(cut_off.session)
    variables = ("PATH", *clients.client(cut_off.session.agent).folder_variables)
    unset = [f"-u{name}" for name in variables if name not in os.environ]
    kept = [f"{name}={os.environ[name]}" for name in variables if name in os.environ]
    return tmux.Window(one_line(cut_off.title, 24), str(folder), ["env", *unset, *kept, *program])


def _reopen_all(common: Common, found: Sequence[CutOff], *, only_print: bool, yes: bool) -> int:
    if not found:
        tell("No session was cut off in the last seven days. `sess list --recent` shows those that ended.")
    if only_print or not found:
        return _print_commands(common, [cut_off.session for cut_off in found])
    picked = [cut_off for cut_off in found if cut_off.ticked] if yes else _pick(common, found)
    windows, opened = [], []
    for cut_off in picked:
        try:
            windows.append(_window_for(cut_off))
            opened.append(cut_off.session)
        except SessError as error:
            warn(f"{cut_off.title} was not reopened: {error}")
    attach_command = tmux.open_windows(windows, client_environment()) if windows else None
    code = 0 if len(opened) == len(picked) else 1
    if common.json:
        show_json(_sessions_json(opened))
    elif attach_command is None:
        show(f"Opened {count(len(opened), 'window')}.")
    else:
        show(f"Opened {count(len(opened), 'window')}. Attach with: {shlex.join(attach_command)}")
        if can_prompt(common):
            hand_over_streams(is_json=False)
            subprocess.call(attach_command)
    return code
