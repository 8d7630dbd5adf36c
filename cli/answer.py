"""`sess answer`."""

from typing import Annotated

import typer

from sess.base.errors import UsageError
from sess.cli.addressing import SESSION_HELP, identity_json, live_state
from sess.cli.interrupts import if_interrupted
from sess.cli.options import Common
from sess.cli.output import show, show_json
from sess.cli.send import may_have_arrived
from sess.fleet.answering import Response, answer
from sess.fleet.state import fleet_settings


def command(
    common: Common,
    session: Annotated[str, typer.Argument(metavar="SESSION", help=SESSION_HELP)],
    labels: Annotated[
        list[str] | None,
        typer.Option("--option", metavar="LABEL", help="Choose this option. Repeat it for several."),
    ] = None,
    texts: Annotated[
        list[str] | None,
        typer.Option("--text", metavar="TEXT", help="Your own words: an answer, or the reason for --deny."),
    ] = None,
    approve: Annotated[
        bool, typer.Option("--approve", help="Allow the call or the plan, once. Needs --key.")
    ] = False,
    deny: Annotated[bool, typer.Option("--deny", help="Refuse the call, the plan or the question.")] = False,
    key: Annotated[
        str | None,
        typer.Option(
            metavar="ENRICH_KEY", help="Answer only the prompt that `sess needs --json` gave this key."
        ),
    ] = None,
) -> int:
    """Answer a session's open question, plan or permission prompt.

    Example: sess answer api-3f --option Postgres
    """
    if approve and (deny or labels or texts):
        raise UsageError("--approve stands alone.", "Drop it, or drop --deny, --option and --text.")
    if deny and labels:
        raise UsageError("--deny cannot be combined with --option.", "Drop either.")
    if approve and not key:
        raise UsageError("--approve needs --key.", "Pass the prompt's `enrich_key` from `sess needs --json`.")
    if not (labels or texts or approve or deny):
        raise UsageError("There is no answer to give.", "Pass --option, --text, --approve or --deny.")
    response = Response(labels or (), texts or ())
    if approve or deny:
        response = response._replace(decision="approve" if approve else "deny")
    settings = fleet_settings(common.folder)
    state = live_state(common, session, settings)
    with if_interrupted(lambda: may_have_arrived(state.name)):
        delivery = answer(state.session, response, key, settings)
    if common.json:
        show_json({"session": identity_json(state), **delivery._asdict()})
    else:
        show(f"{state.name}: {delivery.detail}")
    return 0
