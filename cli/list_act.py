"""`sess list --act`: telling the sessions that offered a next step to take it."""

from collections.abc import Sequence

from sess.base.config import Settings
from sess.base.errors import DecisionNeededError
from sess.cli.list_formats import labels, line_json
from sess.cli.options import Common
from sess.cli.output import show, tell
from sess.cli.prompts import Choice, can_prompt, choose_many
from sess.cli.send import report_deliveries, send_each
from sess.fleet.continuing import CONTINUE_MESSAGE, continue_session
from sess.fleet.groups import Line


def tell_to_continue(common: Common, lines: Sequence[Line], settings: Settings, *, yes: bool) -> int:
    details: dict[str, object] = {"sessions": list(map(line_json, lines)), "message": CONTINUE_MESSAGE}
    chosen = [line for line in lines if line.bucket == "can-continue"]
    if not chosen:
        say = tell if common.json else show
        say("No session can continue on its own.")
    elif not yes:
        chosen = _pick(common, chosen, details)
    rows = [line.row for line in chosen]
    deliveries = send_each(
        common, [row.name for row in rows], (continue_session(row, settings) for row in rows)
    )
    recipients = [{"id": row.session.id, "name": row.name} for row in rows]
    return report_deliveries(common, recipients, deliveries, details)


def _pick(common: Common, ready: Sequence[Line], details: dict[str, object]) -> list[Line]:
    names = labels(ready)
    if can_prompt(common):
        show(f'\nEach is told: "{CONTINUE_MESSAGE}"')
        choices = [
            Choice(f"{name}: {line.step}", line, ticked=True) for name, line in zip(names, ready, strict=True)
        ]
        return choose_many("Tell which?", choices)
    if not common.json:
        show()
        for name in names:
            show(f'{name}: "{CONTINUE_MESSAGE}"')
    hint = f'Pass --yes for all of them, or run `sess send "{CONTINUE_MESSAGE}" --to SESSION`.'
    raise DecisionNeededError("Nothing was sent.", hint, details)
