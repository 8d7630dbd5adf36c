"""`sess setup`: hooks and skills for each client."""

from collections.abc import Sequence
from typing import Annotated

import typer

from sess.agents.install.model import Installer, all_installers, own_program
from sess.agents.install.plan import Change, apply_changes, plan_install, plan_removal
from sess.base.errors import DecisionNeededError, SessError, UsageError
from sess.base.text import count, listing
from sess.cli.interrupts import finishing
from sess.cli.options import Common
from sess.cli.output import Styled, show, show_json, tell_warnings
from sess.cli.prompts import can_prompt, confirm
from sess.cli.wrapping import from_home, wrapped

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
    chosen = _chosen(known, agents or [], remove=remove)
    staying = [each for each in known if each not in chosen]
    changes = plan_removal(chosen, staying) if remove else plan_install(chosen, own_program())
    report: dict[str, object] = {"changes": list(map(_as_json, changes)), "applied": False}
    if not common.json:
        _show_plan(chosen, changes, remove=remove)
    applied = bool(changes) and not dry_run and (yes or _agreed(common, report))
    if applied:
        with finishing():
            apply_changes(changes)
    changed = [each for each in chosen if not remove and any(one.agent == each.name for one in changes)]
    if common.json:
        show_json({**report, "applied": applied, "by_hand": {each.name: each.afterwards for each in changed}})
    elif changes:
        _show_outcome(changed, applied=applied, remove=remove)
    return 0


def _chosen(known: Sequence[Installer], names: Sequence[str], *, remove: bool) -> list[Installer]:
    wanted = {name.strip().lower() for name in names}
    choices = ", ".join(each.name for each in known)
    if unknown := sorted(wanted - {each.name for each in known}):
        raise UsageError(f"There is no client called {unknown[0]!r}.", f"--agent takes one of: {choices}.")
    chosen = [each for each in known if (each.name in wanted if wanted else remove or each.is_present())]
    if not chosen:
        raise SessError("No agent client was found.", f"Install one, or pass --agent with one of: {choices}.")
    return chosen


def _agreed(common: Common, report: dict[str, object]) -> bool:
    if not can_prompt(common):
        raise DecisionNeededError("Nothing was changed.", "Pass --yes to make these changes.", report)
    tell_warnings()
    return confirm("Make these changes?", default=True)


def _as_json(change: Change) -> dict[str, str]:
    return {"agent": change.agent, "kind": change.kind, "action": change.action, "path": str(change.path)}


def _show_plan(chosen: Sequence[Installer], changes: Sequence[Change], *, remove: bool) -> None:
    if not changes:
        titles = listing([each.title for each in chosen])
        show("Nothing to remove." if remove else f"Already set up for {titles}.")
    for installer in chosen:
        if own := [change for change in changes if change.agent == installer.name]:
            show(Styled(installer.title, "bold"))
            for change in (each for each in own if each.kind == "hooks"):
                _show_change(change.action, from_home(change.path), _hooks_summary(installer, remove=remove))
            skills = [each for each in own if each.kind == "skill"]
            for action in dict.fromkeys(each.action for each in skills):
                names = [each.path.parent.name for each in skills if each.action == action]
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
    events = [each.event for each in installer.subscriptions]
    command = f"{own_program()} hook {installer.name}"
    return f"Runs `{command}` on {count(len(events), 'event')}: {', '.join(events)}."


def _show_outcome(changed: Sequence[Installer], *, applied: bool, remove: bool) -> None:
    if not applied:
        show("Nothing was changed.")
        return
    show("Removed." if remove else "Done. `sess doctor` checks it, and `sess setup --remove` takes it out.")
    for installer in changed:
        show("\n".join(wrapped(f"{installer.title}: {' '.join(installer.afterwards)}")))
