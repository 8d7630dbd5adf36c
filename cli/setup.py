"""`sess setup`: hooks and skills for each client."""

from collections.abc import Sequence
from typing import Annotated

import typer

from sess.agents.clients import NAMES
from sess.agents.install.model import Installer, all_installers, own_program
from sess.agents.install.plan import Change, apply_changes, plan_install, plan_removal
from sess.base.errors import DecisionNeededError, SessError, UsageError
from sess.base.notices import warn
from sess.base.text import count, listing
from sess.cli.interrupts import finishing
from sess.cli.options import Common, flag, option
from sess.cli.output import Styled, from_home, show, show_json, tell_warnings, wrapped
from sess.cli.prompts import can_prompt, confirm
from sess.repo.quick_status import find_worktree

_INDENT = 9
_JSON_KEYS = ("agent", "kind", "action", "path")
_DONE = "Done. `sess doctor` checks it, and `sess setup --remove` takes it out."


def command(
    common: Common,
    agents: Annotated[
        list[str] | None, option("--agent", "NAME", "Only this client. The default is every one found.")
    ] = None,
    remove: Annotated[bool, flag("--remove", "Take out what set-up added.")] = False,
    dry_run: Annotated[bool, flag("--dry-run", "Show the changes and make none.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Make the changes without asking.")] = False,
) -> int:
    """Install the hooks and skills in your agent clients.

    It shows the changes and asks once. Everything else in a client's settings stays as it is.

    Example: sess setup --dry-run
    """
    known = all_installers()
    chosen = _choose(known, {name.strip().lower() for name in agents or ()}, remove=remove)
    set_up = []
    if remove:
        changes = plan_removal(chosen, staying=[installer for installer in known if installer not in chosen])
    else:
        changes = plan_install(chosen, own_program())
        set_up = [client for client in chosen if any(change.agent == client.name for change in changes)]
        for installer in chosen:
            obstacle = installer.hooks.switched_off(find_worktree(str(common.folder)) or str(common.folder))
            if obstacle:
                cause, fix = obstacle
                warn(f"{installer.title} will run no hook: {cause}. {fix}")
    if not common.json:
        _show_plan(chosen, changes, remove=remove)

    listed = [{key: str(getattr(change, key)) for key in _JSON_KEYS} for change in changes]
    applied = bool(changes) and not dry_run
    if applied and not yes:
        if not can_prompt(common):
            report = {"changes": listed, "applied": False}
            raise DecisionNeededError("Nothing was changed.", "Pass --yes to make these changes.", report)
        tell_warnings()
        applied = confirm("Make these changes?", default=True)
    if applied:
        with finishing():
            apply_changes(changes)
    if common.json:
        by_hand = {installer.name: installer.hooks.afterwards for installer in set_up}
        show_json({"changes": listed, "applied": applied, "by_hand": by_hand})
    elif applied:
        show("Removed." if remove else _DONE)
        for installer in set_up:
            show("\n".join(wrapped(f"{installer.title}: {' '.join(installer.hooks.afterwards)}")))
    elif changes:
        show("Nothing was changed.")
    return 0


def _choose(known: Sequence[Installer], wanted: set[str], *, remove: bool) -> list[Installer]:
    """Return the named clients. With no names, it is those that are found, or all of them for a removal."""
    names = [installer.name for installer in known]
    choices = ", ".join(names)
    if not wanted.issubset(names):
        unknown = min(wanted.difference(names))
        problem = "There is nothing to set up for" if unknown in NAMES else "There is no client called"
        raise UsageError(f"{problem} {unknown!r}.", f"--agent takes one of: {choices}.")
    if wanted:
        return [installer for installer in known if installer.name in wanted]
    found = [installer for installer in known if remove or installer.is_present()]
    if not found:
        raise SessError("No agent client was found.", f"Install one, or pass --agent with one of: {choices}.")
    return found


def _show_plan(chosen: Sequence[Installer], changes: Sequence[Change], *, remove: bool) -> None:
    if not changes:
        titles = listing([installer.title for installer in chosen], len(chosen))
        show("Nothing to remove." if remove else f"Already set up for {titles}.")
    for installer in chosen:
        own_changes = [change for change in changes if change.agent == installer.name]
        if not own_changes:
            continue
        show(Styled(installer.title, "bold"))
        skills: dict[tuple[str, str], list[str]] = {}  # Their names, by the action and the folder.
        for change in own_changes:
            if change.is_page:
                folder = from_home(change.path.parent.parent)
                skills.setdefault((change.action, folder), []).append(change.path.parent.name)
            else:
                _show_change(
                    change.action, from_home(change.path), _purpose(change, installer, remove=remove)
                )
        for (action, folder), names in skills.items():
            _show_change(action, f"{count(len(names), 'skill')} in {folder}", ", ".join(names))
        show()


def _purpose(change: Change, installer: Installer, *, remove: bool) -> str:
    if change.kind == "skill":
        return "A policy that lets the skills' read-only commands run unasked. Your own rules outrank it."
    if remove:
        return f"Takes out the hooks that run `sess hook {installer.name}`."
    events = f"{count(len(installer.hooks.events), 'event')}: {', '.join(installer.hooks.events)}"
    return f"Runs `{own_program()} hook {installer.name}` on {events}."


def _show_change(action: str, place: str, detail: str) -> None:
    show(f"  {action}".ljust(_INDENT), place)
    for line in wrapped(detail, _INDENT):
        show(" " * _INDENT, Styled(line, "dim"))
