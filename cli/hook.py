"""`sess hook`, as `--help` shows it. A real call goes from `main` straight to `hook_entry`."""

from typing import Annotated

import typer

from sess.cli.hook_entry import run_hook
from sess.cli.options import Common


def command(
    common: Common,
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="The client that sends the event.")],
) -> int:
    """Take one event from a client on stdin.

    `sess setup` makes each client call this; you need not. It always exits 0.

    Example: sess hook AGENT < event.json
    """
    return run_hook([agent])
