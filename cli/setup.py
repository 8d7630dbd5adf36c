"""`sess setup`: hooks and skills for each client."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from sess.agents.install.model import Installer, all_installers, own_program
from sess.agents.install.plan import Change, apply_changes, plan_install, plan_removal
from sess.base.errors import DecisionNeededError, SessError, UsageError
from sess.base.notices import warn
from sess.base.text import count, listing
from sess.cli.interrupts import finishing
from sess.cli.options import Common
from sess.cli.output import Styled, from_home, show, show_json, tell_warnings, wrapped
from sess.cli.prompts import can_prompt, confirm

_INDENT = 9


def command(
    common: Common,
    agents: Annotated[
        list[str] | None,
        typer.Option("--agent", metavar="NAME", help="Only this client. The default is every one found."),
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take out what set-up added.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the changes and make none.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Make the changes without asking.")] = False,
) -> int:
    """Install the hooks and skills in your agent clients.

    It shows the changes and asks once. Everything else in a client's settings stays as it is.

    Example: sess setup --dry-run
    """
    known = all_installers()
    chosen = _choose(known, agents or [], remove=remove)
    if remove:
        changes = plan_removal(chosen, staying=[installer for installer in known if installer not in chosen])
        set_up = []
    else:
        changes = plan_install(chosen, own_program())
        set_up = [installer for installer in chosen if _changes_of(installer, changes)]
        _warn_if_switched_off(chosen, common.folder)

    report: dict[str, object] = {"changes": [_as_json(change) for change in changes], "applied": False}
    if not common.json:
        _show_plan(chosen, changes, remove=remove)
    applied = False
    if changes and not dry_run:
        applied = yes or _ask(common, report)
    if applied:
        with finishing():
            apply_changes(changes)

    if common.json:
        by_hand = {installer.name: installer.afterwards for installer in set_up}
        show_json({**report, "applied": applied, "by_hand": by_hand})
    elif changes:
        _show_outcome(set_up, applied=applied, remove=remove)
    return 0


def _choose(known: Sequence[Installer], names: Sequence[str], *, remove: bool) -> list[Installer]:
    """Return the named clients. With no names, it is those that are found, or all of them for a removal."""
    wanted = {name.strip().lower() for name in names}
    choices = ", ".join(installer.name for installer in known)
    unknown = sorted(wanted - {installer.name for installer in known})
    if unknown:
        raise UsageError(f"There is no client called {unknown[0]!r}.", f"--agent takes one of: {choices}.")
    if wanted:
        return [installer for installer in known if installer.name in wanted]
    found = [installer for installer in known if remove or installer.is_present()]
    if not found:
        raise SessError("No agent client was found.", f"Install one, or pass --agent with one of: {choices}.")
    return found


def _changes_of(installer: Installer, changes: Sequence[Change]) -> list[Change]:
    return [change for change in changes if change.agent == installer.name]


def _warn_if_switched_off(installers: Sequence[Installer], project: Path) -> None:
    for installer in installers:
        with suppress(SessError):  # An invalid file that set-up does not change is for `sess doctor`.
            obstacle = installer.switched_off(project)
            if obstacle:
                warn(f"{installer.title} will run no hook: {obstacle.what}. {obstacle.fix}")


def _ask(common: Common, report: dict[str, object]) -> bool:
    if not can_prompt(common):
        raise DecisionNeededError("Nothing was changed.", "Pass --yes to make these changes.", report)
    tell_warnings()
    return confirm("Make these changes?", default=True)


def _as_json(change: Change) -> dict[str, str]:
    return {"agent": change.agent, "kind": change.kind, "action": change.action, "path": str(change.path)}


def _show_plan(chosen: Sequence[Installer], changes: Sequence[Change], *, remove: bool) -> None:
    if not changes:
        titles = listing([installer.title for installer in chosen])
        show("Nothing to remove." if remove else f"Already set up for {titles}.")
    for installer in chosen:
        own_changes = _changes_of(installer, changes)
        if own_changes:
            _show_client(installer, own_changes, remove=remove)


def _show_client(installer: Installer, changes: Sequence[Change], *, remove: bool) -> None:
    show(Styled(installer.title, "bold"))
    skills_by_action: dict[str, list[str]] = {}
    for change in changes:
        if change.kind == "hooks":
            _show_change(change.action, from_home(change.path), _hooks_summary(installer, remove=remove))
        else:
            skills_by_action.setdefault(change.action, []).append(change.path.parent.name)
    for action, names in skills_by_action.items():
        place = f"{count(len(names), 'skill')} in {from_home(installer.skills_folder())}"
        _show_change(action, place, ", ".join(names))
    show()


def _show_change(action: str, place: str, detail: str) -> None:
    show(f"  {action}".ljust(_INDENT), place)
    for line in wrapped(detail, _INDENT):
        show(" " * _INDENT, Styled(line, "dim"))


def _hooks_summary(installer: Installer, *, remove: bool) -> str:
    if remove:
        return f"Takes out the hooks that run `sess hook {installer.name}`."
    events = installer.hooks.events
    command = f"{own_program()} hook {installer.name}"
    return f"Runs `{command}` on {count(len(events), 'event')}: {', '.join(events)}."


def _show_outcome(set_up: Sequence[Installer], *, applied: bool, remove: bool) -> None:
    if not applied:
        show("Nothing was changed.")
        return
    show("Removed." if remove else "Done. `sess doctor` checks it, and `sess setup --remove` takes it out.")
    for installer in set_up:
        show("\n".join(wrapped(f"{installer.title}: {' '.join(installer.afterwards)}")))
