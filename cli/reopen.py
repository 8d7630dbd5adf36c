"""`sess reopen`."""

import os
import shlex
import shutil
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from sess.agents.client import Session
from sess.agents.clients import client, folder_variables, in_agent_shell, live_sessions
from sess.base.errors import DecisionNeededError, SessError, UsageError
from sess.base.notices import warn
from sess.base.text import count, one_line
from sess.cli.jump import jump
from sess.cli.options import SESSION_HELP, Common, argument, flag
from sess.cli.output import hand_over_streams, show, tell
from sess.cli.past import show_session, whereabouts
from sess.cli.prompts import Choice, can_prompt, choose_many, choose_one
from sess.cli.selection import named_session
from sess.fleet import tmux
from sess.history.cut_off import CutOff, cut_off_sessions
from sess.history.index import RECENT_SECONDS
from sess.history.recent import past_sessions
from sess.ledger.resume.launch import client_environment, start
from sess.ledger.session_place import current_folder


def command(
    common: Common,
    session: Annotated[str | None, argument("[SESSION]", SESSION_HELP)] = None,
    everything: Annotated[bool, flag("--all", "Pick among those that a crash or a reboot cut off.")] = False,
    only_print: Annotated[bool, flag("--print", "Print the command, and start nothing.")] = False,
    yes: Annotated[bool, flag("--yes", "With --all, open the ticked ones without asking.", "-y")] = False,
) -> int:
    """Start a session's own client on it again, in its folder.

    For a live session, this jumps to its pane. With no name, it offers the sessions of the last seven days.
    With --all, each session gets a tmux window.

    Example: sess reopen webhook
    """
    selector = common.session if session is None else session
    if everything and selector is not None:
        raise UsageError("--all cannot be combined with a session.", "Drop either.")
    if yes and not everything:
        raise UsageError("--yes answers the pick of --all.", "Add --all.")
    live = live_sessions()
    if everything:
        return _reopen_all(common, cut_off_sessions(live), only_print=only_print, yes=yes)
    chosen = _choose_recent(common, live) if selector is None else named_session(common, selector, live)
    chosen = chosen._replace(cwd=current_folder(chosen, common.worktree))
    if only_print:
        if chosen.live:
            warn(f"{chosen.name} is still running. `sess jump` goes to it.")
        common.report(_as_json([chosen]), _shell_line(chosen))
    elif chosen.live:
        jump(common, chosen)
        common.report(_as_json([chosen]))
    else:
        program, folder = _checked_command(chosen)
        if in_agent_shell():
            hint = f"Run this in one: {_shell_line(chosen)}"
            raise DecisionNeededError("A client needs a terminal of its own.", hint, _as_json([chosen]))
        common.report(_as_json([chosen]))
        hand_over_streams(is_json=common.json)
        start(program, folder)
    return 0


def _shell_line(session: Session) -> str:
    """Return a line for a shell that reopens the session from any folder."""
    line = shlex.join(client(session.agent).reopen_command(session))
    return f"cd {shlex.quote(str(session.cwd))} && {line}" if session.cwd else line


def _checked_command(session: Session) -> tuple[list[str], Path]:
    """Return the client's command with its full path, and the folder to run it in. Both must exist."""
    if session.cwd is None or not os.path.isdir(session.cwd):
        problem = f"The folder of {session.name} ({session.cwd or 'unknown'}) is not on this machine."
        hint = f"Create it again, or read the session with `sess show --session {session.id}`."
        raise SessError(problem, hint)
    name, *arguments = client(session.agent).reopen_command(session)
    program = shutil.which(name)
    if program is None:
        raise SessError(f"`{name}` is not on PATH.", f"Install {client(session.agent).title}.")
    return [os.path.abspath(program), *arguments], session.cwd


def _as_json(sessions: Sequence[Session]) -> dict[str, object]:
    rows = []
    for session in sessions:
        cwd = str(session.cwd) if session.cwd else None
        program = client(session.agent).reopen_command(session)
        rows.append({"id": session.id, "agent": session.agent, "cwd": cwd, "command": program})
    return {"sessions": rows}


def _label(session: Session) -> str:
    return f"{one_line(session.name, 60)} ({whereabouts(session)})"


def _choose_recent(common: Common, live: Sequence[Session]) -> Session:
    """Return one of the sessions that ended lately: of this repository if it has any, or else of all."""
    since = time.time() - RECENT_SECONDS
    own = past_sessions(live, since, within=common.worktree)
    recent = own or past_sessions(live, since)
    recent = [past._replace(session=past.session._replace(name=past.title)) for past in recent]
    if not recent:
        raise SessError("No session ended in the last seven days.", "`sess find WORDS` searches older ones.")
    if len(own) == 1:  # That of another repository is not started unasked.
        return recent[0].session
    if can_prompt(common):
        choices = [Choice(_label(past.session), past.session, detail=past.next_step) for past in recent]
        return choose_one("Reopen which?", choices)
    if not common.json:
        for past in recent:
            show_session(past.session, past.worktree)
    problem = f"{count(len(recent), 'session')} ended lately."
    raise DecisionNeededError(problem, "Name one by its id.", _as_json([past.session for past in recent]))


def _window_for(session: Session) -> tmux.Window:
    """Return the session's window. A running tmux server has its own environment, so some is passed on."""
    program, folder = _checked_command(session)
    variables = ("PATH", *folder_variables(session.agent))
    unset = [f"-u{name}" for name in variables if name not in os.environ]
    kept = [f"{name}={os.environ[name]}" for name in variables if name in os.environ]
    return tmux.Window(one_line(session.name, 24), str(folder), ["env", *unset, *kept, *program])


def _reopen_all(common: Common, found: Sequence[CutOff], *, only_print: bool, yes: bool) -> int:
    if not found:
        tell("No session was cut off in the last seven days. `sess list --recent` shows those that ended.")
        common.report(_as_json([]))
        return 0
    choices = []
    for session, is_proven, is_ticked in found:
        doubt = "" if is_proven else ", unless you exited it"
        choices.append(Choice(_label(session) + doubt, session, is_ticked, _shell_line(session)))
    ticked = [choice.value for choice in choices if choice.ticked]
    shows_only_ticked = yes or only_print or common.json
    if shows_only_ticked and len(ticked) < len(choices):
        left_out = count(len(choices) - len(ticked), "session")
        warn(f"Left out {left_out} that you may have exited. The pick of `sess reopen --all` has them.")
    if only_print:
        common.report(_as_json(ticked), *map(_shell_line, ticked))
        return 0
    if yes:
        return _open_windows(common, ticked)
    if can_prompt(common):
        return _open_windows(common, choose_many("These were cut off. Reopen which?", choices))
    if not common.json:
        for choice in choices:
            show(f"[{'x' if choice.ticked else ' '}] {choice.title}")
    hint = "Add --yes to open the ticked ones in tmux, or --print to see their commands."
    raise DecisionNeededError(f"{count(len(found), 'session')} can be reopened.", hint, _as_json(ticked))


def _open_windows(common: Common, picked: Sequence[Session]) -> int:
    windows = {}
    for session in picked:
        try:
            windows[session] = _window_for(session)
        except SessError as error:
            warn(f"{session.name} was not reopened: {error}")
    attach_command = tmux.open_windows(list(windows.values()), client_environment()) if windows else None
    how = f" Attach with: {shlex.join(attach_command)}" if attach_command else ""
    common.report(_as_json(list(windows)), f"Opened {count(len(windows), 'window')}.{how}")
    if attach_command and can_prompt(common):
        hand_over_streams(is_json=False)
        subprocess.call(attach_command)
    return 0 if len(windows) == len(picked) else 1
