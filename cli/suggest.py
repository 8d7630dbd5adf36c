"""`sess suggest`."""

from typing import Annotated

from sess.cli.options import Common, argument
from sess.fleet.needs import save_suggestion


def command(
    common: Common,
    key: Annotated[str, argument("KEY", "An `enrich_key` from `sess needs --json`.")],
    text: Annotated[str, argument("TEXT", "The suggested answer or next step.")],
) -> int:
    """Store a suggested answer or next step, to show with a need. It is never sent by itself.

    Example: sess suggest 9f2c1a7e5b3d8046 "Postgres: the schema needs JSONB"
    """
    suggestion = save_suggestion(key, text)
    common.report({"key": key, "suggestion": suggestion}, "Suggestion stored.")
    return 0
