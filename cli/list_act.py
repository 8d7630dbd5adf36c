"""`sess list --act`: telling the sessions that offered a next step to take it."""

from collections.abc import Iterator, Sequence

from sess.base.config import Settings
from sess.base.errors import DecisionNeededError
from sess.cli.list_formats import labels, line_json
from sess.cli.options import Common
from sess.cli.output import show, show_json, tell
from sess.cli.prompts import Choice, can_prompt, choose_many
from sess.cli.send import send_each
from sess.fleet.census import read_rows
from sess.fleet.chains import Line
from sess.fleet.delivery import Delivery, send_prompt

# It quotes nothing: a reply may repeat a web page or a PR comment, and this arrives as the person's word.
MESSAGE = "Continue with the next step you proposed."
_MOVED_ON = Delivery(False, "none", "It has moved on since the list was shown. Nothing was sent.")


def _picked(common: Common, ready: Sequence[Line], details: dict[str, object]) -> list[Line]:
    named = list(zip(labels(ready), ready, strict=True))
    if can_prompt(common):
        choices = [Choice(f"{name}: {line.step}", line, ticked=True) for name, line in named]
        show(f'\nEach is told: "{MESSAGE}"')
        return choose_many("Tell which?", choices)
    if not common.json:
        show("\n" + "\n".join(f'{name}: "{MESSAGE}"' for name, _ in named))
    raise DecisionNeededError(
        "Nothing was sent.",
        f'Pass --yes for all of them, or run `sess send "{MESSAGE}" --to SESSION`.',
        details,
    )


def _send(chosen: Sequence[Line], settings: Settings) -> Iterator[Delivery]:
    """A pick can stay open for long, and the yes was to the step that it showed."""
    rows = read_rows(settings._replace(offline=True)) if chosen else []
    offers = {row.session.id: row.ending for row in rows if row.status == "idle"}
    return (
        send_prompt(row.session, MESSAGE, settings) if offers.get(row.session.id) == row.ending else _MOVED_ON
        for row, *_ in chosen
    )


def tell_to_continue(common: Common, lines: Sequence[Line], settings: Settings, *, yes: bool) -> int:
    ready = [line for line in lines if line.bucket == "can-continue"]
    if not ready:
        (tell if common.json else show)("No session can continue on its own.")
    details: dict[str, object] = {"sessions": [line_json(line) for line in lines], "message": MESSAGE}
    chosen = ready if yes or not ready else _picked(common, ready, details)
    names = [line.row.name for line in chosen]
    sent = list(zip(chosen, send_each(common, names, _send(chosen, settings)), strict=True))
    failed = sum(not delivery.ok for _, delivery in sent)
    if common.json:
        deliveries = [
            {"id": line.row.session.id, "name": line.row.name, **each._asdict()} for line, each in sent
        ]
        error = {"error": f"{failed} of {len(sent)} failed."} if failed else {}
        show_json({**details, "deliveries": deliveries, **error})
    return 1 if failed else 0
